#include "agent/nri/nri_handler.h"

#include <algorithm>
#include <array>

#include "agent/nri/core_metrics.h"
#include "agent/nri/locked_memory.h"
#include "allocator/cores/latch.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::agent {
namespace {

// On a container, in the runtime alone: it asked at best effort and was created shared.
constexpr std::string_view kFellBackAnnotation = "assay.node/cores-shared";

constexpr std::array kLatchNames = {kReservedCpusVariable, kClaimLatchVariable};

// Records how long a call from the runtime takes.
class Stopwatch {
 public:
  Stopwatch(metrics::Registry& registry, const char* method) : registry_(registry), method_(method) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    const std::chrono::duration<double> taken = SteadyClock::now() - start_;
    registry_.Observe(kNriSeconds, {{"method", method_}}, taken.count());
  }

 private:
  metrics::Registry& registry_;
  const char* method_;
  const SteadyClock::time_point start_ = SteadyClock::now();
};

RuntimeSandbox ToSandbox(const nri::PodSandbox& pod) {
  RuntimeSandbox sandbox{
      .id = pod.id(), .pod = {pod.uid(), pod.in_namespace(), pod.name()}, .handler = pod.runtime_handler()};
  // The kubelet did not make one without a UID, so no API server knows it either.
  if (pod.uid().empty()) sandbox.pod.uid = pod.id();
  sandbox.is_static = pod.uid().empty();
  for (const nri::KeyValue& annotation : pod.annotations()) {
    if (InDomain(KeyPrefix(annotation.key()), kDomain)) sandbox.annotations[annotation.key()] = annotation.value();
    if (annotation.key() == "kubernetes.io/config.source") sandbox.is_static = annotation.value() != "api";
  }
  return sandbox;
}

CpusetLimits ToCpusetLimits(const nri::LinuxResources& resources) {
  return {CpuSet::Parse(resources.cpu().cpus()).value_or(CpuSet()),
          CpuSet::Parse(resources.cpu().mems()).value_or(CpuSet())};
}

// CDI appends to the environment, so a name can be there twice. The last value is the one that counts.
std::vector<std::string_view> EnvValues(const nri::Container& container, std::string_view name) {
  std::vector<std::string_view> values;
  for (const std::string_view variable : container.env()) {
    if (const auto parts = Cut(variable, '='); parts && parts->first == name) values.push_back(parts->second);
  }
  return values;
}

std::optional<std::string_view> Variable(const nri::Container& container, std::string_view name) {
  const std::vector<std::string_view> values = EnvValues(container, name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

bool HasLatch(const nri::Container& container, std::string_view name) {
  return IsLatch(name, Variable(container, name).value_or(""));
}

LatchState LatchOf(const nri::Container& container) {
  LatchState state = LatchState::kNone;
  for (const std::string_view name : kLatchNames) {
    if (!HasLatch(container, name)) continue;
    if (Variable(container, name).value_or("").size() >= LocalLatchBytes()) return LatchState::kClosed;
    state = LatchState::kIneffective;
  }
  return state;
}

// A reply replaces only the first value of a name.
Status CheckReleasable(const nri::Container& container) {
  for (const std::string_view name : kLatchNames) {
    if (!HasLatch(container, name) || EnvValues(container, name).size() == 1) continue;
    return Invalid("container {} or its image sets {}, which is assay's; remove that", container.name(), name);
  }
  return {};
}

CpuSet CpusInEnvironment(const nri::Container& container) {
  if (HasLatch(container, kReservedCpusVariable)) return {};
  return CpuSet::Parse(Variable(container, kReservedCpusVariable).value_or("")).value_or(CpuSet());
}

// The kubelet gives 1,024 shares for each CPU requested, rounded down. Its most stands for any request from 256 CPUs
// up.
int64_t CpuMillis(const nri::LinuxResources& resources) {
  constexpr uint64_t kMaxShares = 262'144;
  const uint64_t shares = resources.cpu().shares().value();
  return shares >= kMaxShares ? kUnknownLargeCpuMillis : static_cast<int64_t>((shares * 1000 + 1023) / 1024);
}

// The kubelet keeps the other QoS classes in cgroups of their own.
bool IsInGuaranteedPod(std::string_view cgroups_path) {
  return MatchesWildcard("*kubepods/pod*", cgroups_path) || MatchesWildcard("*kubepods-pod*", cgroups_path);
}

RuntimeContainer ToContainer(const nri::Container& container) {
  return {.id = container.id(),
          .sandbox_id = container.pod_sandbox_id(),
          .name = container.name(),
          .cpuset = ToCpusetLimits(container.os().resources()),
          .cpu_millis = CpuMillis(container.os().resources()),
          .env_cpus = CpusInEnvironment(container),
          .fell_back = std::ranges::any_of(container.annotations(),
                                           [](const nri::KeyValue& it) { return it.key() == kFellBackAnnotation; }),
          .cgroup = container.os().cgroups_path(),
          .has_cpu_limit = container.os().resources().cpu().quota().value() > 0,
          .latch = LatchOf(container),
          .guaranteed = IsInGuaranteedPod(container.os().cgroups_path())};
}

void Write(const CpusetLimits& cpuset, nri::LinuxResources& resources) {
  resources.mutable_cpu()->set_cpus(cpuset.cpus.ToString());
  resources.mutable_cpu()->set_mems(cpuset.memory_nodes.ToString());
}

void Write(std::string_view key, std::string value, nri::KeyValue& pair) {
  pair.set_key(std::string(key));
  pair.set_value(std::move(value));
}

// Tells the container its CPUs, and releases its latch. Variables are emptied, since NRI 0.6 ignores removals.
void WriteCpusAndRelease(const nri::Container& container, const CpusetManager::Creation& creation,
                         nri::ContainerAdjustment& adjust) {
  if (creation.reserved || HasLatch(container, kReservedCpusVariable)) {
    Write(kReservedCpusVariable, creation.reserved ? creation.cpuset.cpus.ToString() : "", *adjust.add_env());
  }
  if (HasLatch(container, kClaimLatchVariable)) Write(kClaimLatchVariable, "", *adjust.add_env());
  for (const std::string_view helper : {kLatchTextVariable, kLatchBlockVariable}) {
    if (Variable(container, helper)) Write(helper, "", *adjust.add_env());
  }
}

template <class Response>
Response WithMoves(const std::vector<CpusetMove>& moves) {
  Response response;
  for (const CpusetMove& move : moves) {
    nri::ContainerUpdate& update = *response.add_update();
    update.set_container_id(move.container_id);
    // A neighbour that has just exited is no reason to fail this call.
    update.set_ignore_failure(true);
    Write(move.to, *update.mutable_os()->mutable_resources());
  }
  return response;
}

}  // namespace

void NriHandler::Configure(const nri::ConfigureRequest& runtime) {
  if (runtime.request_timeout() > 0) timeout_ = std::min(timeout_, Milliseconds(runtime.request_timeout() / 2));
  LogInfo("connected to {} {} over NRI", runtime.runtime_name(), runtime.runtime_version());
}

nri::Updates NriHandler::Synchronize(const nri::SynchronizeRequest& part) {
  const Stopwatch stopwatch(registry_, "Synchronize");
  for (const nri::PodSandbox& pod : part.pods()) sandboxes_.push_back(ToSandbox(pod));
  for (const nri::Container& container : part.containers()) {
    if (container.state() != nri::CONTAINER_STOPPED) containers_.push_back(ToContainer(container));
  }
  if (part.more()) return {};
  locator_.BeforeSynchronize(sandboxes_, containers_);
  const auto moves = store_.Update([this](CpusetManager& manager) {
    return manager.Synchronize(std::exchange(sandboxes_, {}), std::exchange(containers_, {}));
  });
  isolator_.Sync();
  on_synchronized_();
  return WithMoves<nri::Updates>(moves);
}

// The kubelet can be quicker than our watch.
void NriHandler::AwaitPod(const RuntimeSandbox& sandbox, const RuntimeContainer& container) {
  const std::string& uid = sandbox.pod.uid;
  const auto enough_known = [&](const CpusetManager& manager) { return !manager.NeedsSpec(sandbox, container); };
  const Milliseconds timeout = timed_out_pods_.contains(uid) ? Milliseconds(0) : timeout_;
  if (store_.Await(enough_known, timeout / 4)) return;
  store_.Update([&](CpusetManager& manager) { manager.RequestFetch(sandbox); });
  on_unknown_pod_();
  if (!store_.Await(enough_known, timeout * 3 / 4)) timed_out_pods_.insert(uid);
}

void NriHandler::AddNodeLabels(const RuntimeSandbox& sandbox, const nri::Container& container,
                               nri::ContainerAdjustment& adjust) {
  const auto annotation = sandbox.annotations.find(kNodeLabelsAnnotation);
  if (annotation == sandbox.annotations.end()) return;
  const LabelEnvironment environment = EnvironmentFor(annotation->second, labels_());
  for (const auto& [name, value] : environment.variables) {
    if (!Variable(container, name)) Write(name, value, *adjust.add_env());
  }
  if (!environment.problem) return;
  store_.Update([&](CpusetManager& manager) {
    manager.ReportIgnoredAnnotation(
        sandbox.pod.uid, fmt::format("in the annotation {}, {}", kNodeLabelsAnnotation, environment.problem->message));
  });
}

Result<nri::CreateContainerResponse> NriHandler::CreateContainer(const nri::Subject& subject) {
  const Stopwatch stopwatch(registry_, "CreateContainer");
  const RuntimeSandbox sandbox = ToSandbox(subject.pod());
  const RuntimeContainer container = ToContainer(subject.container());
  ASSAY_TRY(CheckReleasable(subject.container()));
  // The waits for the pod and for the kubelet together leave time to write the ledger.
  const auto last_wait_ends = SteadyClock::now() + timeout_ * 5 / 4;
  AwaitPod(sandbox, container);
  ASSAY_TRY(devices_.Admit(sandbox.pod, subject.container()));
  locator_.BeforeCreate(sandbox, container, subject.container(),
                        std::min(SteadyClock::now() + timeout_ / 2, last_wait_ends));
  ASSAY_ASSIGN(const CpusetManager::Creation creation,
               store_.Update([&](CpusetManager& manager) { return manager.AddContainer(sandbox, container); }));
  isolator_.Sync();
  auto response = WithMoves<nri::CreateContainerResponse>(creation.moves);
  nri::ContainerAdjustment& adjust = *response.mutable_adjust();
  if (!creation.cpuset.empty()) Write(creation.cpuset, *adjust.mutable_os()->mutable_resources());
  WriteCpusAndRelease(subject.container(), creation, adjust);
  if (creation.fell_back) Write(kFellBackAnnotation, "true", *adjust.add_annotations());
  AddNodeLabels(sandbox, subject.container(), adjust);
  LiftLockedMemoryLimit(host_, store_, sandbox.pod.uid, subject.container(), adjust);
  return response;
}

Status NriHandler::StartContainer(const nri::Container& container) {
  const Stopwatch stopwatch(registry_, "StartContainer");
  store_.Update([&](CpusetManager& manager) { manager.ContainerStarting(container.id()); });
  return isolator_.Start(container.id());
}

Result<nri::Updates> NriHandler::UpdateContainer(const nri::Subject& subject) {
  const Stopwatch stopwatch(registry_, "UpdateContainer");
  const std::string& id = subject.container().id();
  // No shares mean no change.
  if (const int64_t cpu_millis = CpuMillis(subject.resources()); cpu_millis > 0) {
    ASSAY_TRY(store_.Update([&](CpusetManager& manager) { return manager.ResizeContainer(id, cpu_millis); }));
  }
  const CpusetLimits instead = store_.Update(
      [&](CpusetManager& manager) { return manager.UpdateContainer(id, ToCpusetLimits(subject.resources())); });
  isolator_.Sync();
  return instead.empty() ? nri::Updates() : WithMoves<nri::Updates>({{id, instead}});
}

nri::Updates NriHandler::StopContainer(const nri::Subject& subject) {
  const Stopwatch stopwatch(registry_, "StopContainer");
  const auto moves = store_.Update([&](CpusetManager& manager) {
    manager.RemoveContainer(subject.container().id());
    return manager.TakeMoves();
  });
  isolator_.Sync();
  return WithMoves<nri::Updates>(moves);
}

void NriHandler::Notify(nri::Event event, const nri::PodSandbox& pod, const nri::Container& container) {
  const Stopwatch stopwatch(registry_, "StateChange");
  store_.Update([&](CpusetManager& manager) {
    if (event == nri::RUN_POD_SANDBOX) manager.SandboxStarted(ToSandbox(pod));
    if (event == nri::POST_START_CONTAINER && container.state() != nri::CONTAINER_STOPPED) {
      manager.ContainerStarted(ToSandbox(pod), ToContainer(container));
    }
    if (event == nri::REMOVE_CONTAINER) manager.RemoveContainer(container.id());
    if (event == nri::STOP_POD_SANDBOX || event == nri::REMOVE_POD_SANDBOX) {
      manager.SandboxStopped(ToSandbox(pod));
      timed_out_pods_.erase(pod.uid());
    }
  });
}

}  // namespace assay::agent
