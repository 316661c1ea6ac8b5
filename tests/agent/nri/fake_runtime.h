#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "lib/rpc/cri.pb.h"
#include "lib/rpc/cri_client.h"
#include "lib/rpc/grpc_server.h"
#include "lib/rpc/nri_plugin.h"
#include "lib/rpc/ttrpc.h"
#include "lib/rpc/ttrpc.pb.h"
#include "lib/rpc/unix_socket.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {

// A runtime's side of NRI, and CRI's call to change a cpuset, on sockets inside a tree. It is for what a real runtime
// cannot be made to do on demand, and for counts that an emulated node is too slow for. Failures are thrown.
class FakeRuntime {
 public:
  // Where discovery does not look, since it serves nothing else of CRI.
  static constexpr const char* kCriSocket = "/run/fake/cri.sock";

  explicit FakeRuntime(const Tree& root) {
    root.MakeDirectory("var/run/nri");
    root.MakeDirectory("run/fake");
    listener_ = Must(rpc::ListenUnix(root.Path("var/run/nri/nri.sock")));
    cri_ = Must(rpc::GrpcServer::Start(
        {root.Path(kCriSocket)},
        {{fmt::format("{}UpdateContainerResources", rpc::kCriService),
          rpc::UnaryMethod<cri::UpdateContainerResourcesRequest>([this](const auto& it) { return Update(it); })}}));
  }

  static nri::PodSandbox Pod(const std::string& uid, const StringMap& annotations = {}) {
    nri::PodSandbox pod;
    pod.set_id("sandbox-" + uid);
    pod.set_uid(uid);
    pod.set_name(uid);
    pod.set_in_namespace("default");
    for (const auto& [key, value] : annotations) {
      nri::KeyValue& annotation = *pod.add_annotations();
      annotation.set_key(key);
      annotation.set_value(value);
    }
    return pod;
  }

  // Whether Accept would not have to wait.
  bool HasCaller() const {
    pollfd waiting{listener_.get(), POLLIN, 0};
    return poll(&waiting, 1, 0) == 1;
  }

  // Waits for the plugin, and lists the containers to it in so many parts. Gives its reply to each.
  std::vector<nri::Updates> Accept(size_t parts = 1) {
    pollfd waiting{listener_.get(), POLLIN, 0};
    if (poll(&waiting, 1, 60'000) != 1) throw std::runtime_error("no plugin connects");
    const std::scoped_lock lock(mutex_);
    plugin_.emplace(Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)), never_);
    const rpc::TtrpcMessage registration = Must(plugin_->Receive(ReplyDeadline()));
    // As a real runtime may, it calls before it answers.
    Must(Call<nri::ConfigureResponse>("Configure", nri::ConfigureRequest()));
    Must(plugin_->Send({registration.channel, registration.stream, rpc::TtrpcMessage::Type::kResponse}));

    std::vector<nri::SynchronizeRequest> requests(parts);
    size_t index = 0;
    for (const auto& [uid, subject] : subjects_) {
      *requests[index++ % parts].add_containers() = subject.container();
      *requests[index % parts].add_pods() = subject.pod();
    }
    std::vector<nri::Updates> replies;
    for (nri::SynchronizeRequest& request : requests) {
      request.set_more(replies.size() + 1 < parts);
      replies.push_back(Must(Call<nri::Updates>("Synchronize", request)));
      Apply(replies.back());
    }
    return replies;
  }

  void HangUp() {
    const std::scoped_lock lock(mutex_);
    plugin_.reset();
  }

  // Each pod has one container, "app", which requests 8 CPUs and has the pod's UID as its id.
  Result<nri::CreateContainerResponse> Create(const nri::PodSandbox& pod, const std::string& variable = "A=b") {
    nri::Container given;
    given.add_env(variable);
    return Create(pod, given);
  }

  // The same with what `given` has of a name, CPU shares, variables, devices and annotations.
  Result<nri::CreateContainerResponse> Create(const nri::PodSandbox& pod, const nri::Container& given) {
    const std::scoped_lock lock(mutex_);
    nri::Subject subject;
    *subject.mutable_pod() = pod;
    nri::Container& container = *subject.mutable_container() = given;
    container.set_id(pod.uid());
    container.set_pod_sandbox_id(pod.id());
    if (container.name().empty()) container.set_name("app");
    container.mutable_os()->set_cgroups_path("kubepods-burstable.slice:cri-containerd:" + pod.uid());
    if (!Cpu(subject).has_shares()) Cpu(subject).mutable_shares()->set_value(8192);
    nri::CreateContainerResponse response;
    if (plugin_) {
      const auto asked = SteadyClock::now();
      ASSAY_ASSIGN(response, Call<nri::CreateContainerResponse>("CreateContainer", subject));
      last_creation_ = SteadyClock::now() - asked;
      Apply(response);
      Cpu(subject).MergeFrom(response.adjust().os().resources().cpu());
      for (const auto& added : response.adjust().env()) SetVariable(added, container);
      container.mutable_annotations()->MergeFrom(response.adjust().annotations());
      if (auto started = Call<nri::Updates>("StartContainer", subject); !started) {
        Apply(Must(Call<nri::Updates>("StopContainer", subject)));
        return Failure(started.error());
      }
      Must(Call<nri::Updates>("PostStartContainer", subject));
    }
    container.set_state(nri::CONTAINER_RUNNING);
    subjects_[pod.uid()] = std::move(subject);
    return response;
  }

  // As for a resize in place. An error of the plugin fails it.
  Status Resize(const std::string& uid, int64_t cpu_millis) {
    const std::scoped_lock lock(mutex_);
    nri::Subject subject = subjects_.at(uid);
    subject.mutable_resources()->mutable_cpu()->mutable_shares()->set_value(cpu_millis * 1024 / 1000);
    if (plugin_) ASSAY_TRY(Call<nri::Updates>("UpdateContainer", subject));
    Cpu(subjects_.at(uid)).MergeFrom(subject.resources().cpu());
    return {};
  }

  // The sandbox's end is told as older runtimes tell it.
  void StopPod(const std::string& uid) {
    const std::scoped_lock lock(mutex_);
    const nri::Subject subject = subjects_.extract(uid).mapped();
    if (!plugin_) return;
    Apply(Must(Call<nri::Updates>("StopContainer", subject)));
    nri::StateChangeEvent event;
    event.set_event(nri::STOP_POD_SANDBOX);
    *event.mutable_pod() = subject.pod();
    Must(Call<nri::Updates>("StateChange", event));
  }

  std::string Cpus(const std::string& uid) {
    const std::scoped_lock lock(mutex_);
    return Cpu(subjects_.at(uid)).cpus();
  }

  Result<std::string> CallBytes(const std::string& method, std::string payload, int64_t timeout_nano = 0) {
    const std::scoped_lock lock(mutex_);
    ttrpc::Request request;
    request.set_service(std::string(rpc::kNriPluginService));
    request.set_method(method);
    request.set_timeout_nano(timeout_nano);
    request.set_payload(std::move(payload));
    stream_ += 2;
    ASSAY_TRY(plugin_->Send({.stream = stream_, .data = request.SerializeAsString()}));
    ASSAY_ASSIGN(const rpc::TtrpcMessage reply, plugin_->Receive(ReplyDeadline()));
    ttrpc::Response response;
    if (reply.type != rpc::TtrpcMessage::Type::kResponse || reply.stream != stream_ ||
        !response.ParseFromString(reply.data)) {
      throw std::runtime_error("the plugin sends what it was not asked for");
    }
    if (response.status().code() != 0) return Invalid("{}: {}", response.status().code(), response.status().message());
    return response.payload();
  }

  void SetCriFailing(bool failing) {
    const std::scoped_lock lock(mutex_);
    cri_failing_ = failing;
  }
  // How long the plugin took over the last container, the way there and back included.
  std::chrono::duration<double, std::milli> last_creation() const { return last_creation_; }
  int cri_calls() {
    const std::scoped_lock lock(mutex_);
    return cri_calls_;
  }

 private:
  static SteadyClock::time_point ReplyDeadline() { return SteadyClock::now() + std::chrono::minutes(1); }
  static nri::LinuxCpu& Cpu(nri::Subject& subject) {
    return *subject.mutable_container()->mutable_os()->mutable_resources()->mutable_cpu();
  }

  static void SetVariable(const nri::KeyValue& variable, nri::Container& container) {
    const std::string prefix = variable.key() + "=";
    auto& env = *container.mutable_env();
    const auto first = std::ranges::find_if(env, [&](const auto& it) { return it.starts_with(prefix); });
    (first == env.end() ? *container.add_env() : *first) = prefix + variable.value();
  }

  template <class Response, class Request>
  Result<Response> Call(const std::string& method, const Request& request) {
    ASSAY_ASSIGN(const std::string bytes, CallBytes(method, request.SerializeAsString()));
    Response response;
    if (!response.ParseFromString(bytes)) throw std::runtime_error("the plugin's reply is malformed");
    return response;
  }

  template <class Response>
  void Apply(const Response& response) {
    for (const nri::ContainerUpdate& update : response.update()) {
      if (update.os().resources().cpu().cpus().empty()) throw std::runtime_error("an update has no CPUs");
      Cpu(subjects_.at(update.container_id())).MergeFrom(update.os().resources().cpu());
    }
  }

  Result<cri::UpdateContainerResourcesResponse> Update(const cri::UpdateContainerResourcesRequest& request) {
    const std::scoped_lock lock(mutex_);
    ++cri_calls_;
    if (cri_failing_ || !plugin_ || !subjects_.contains(request.container_id())) return Unavailable("not now");
    nri::Subject subject = subjects_.at(request.container_id());
    subject.mutable_resources()->mutable_cpu()->set_cpus(request.resources().cpuset_cpus());
    ASSAY_ASSIGN(const nri::Updates instead, Call<nri::Updates>("UpdateContainer", subject));
    Cpu(subjects_.at(request.container_id())).set_cpus(request.resources().cpuset_cpus());
    Apply(instead);
    return {};
  }

  std::recursive_mutex mutex_;
  const Wakeup never_;
  Descriptor listener_;
  std::optional<rpc::TtrpcConnection> plugin_;
  uint32_t stream_ = 1;
  std::map<std::string, nri::Subject> subjects_;
  bool cri_failing_ = false;
  int cri_calls_ = 0;
  SteadyClock::duration last_creation_{};
  std::unique_ptr<rpc::GrpcServer> cri_;
};

}  // namespace assay::test
