#include "tests/demo/demo_node.h"

#include <algorithm>
#include <csignal>

#include "allocator/cores/pod_request.h"
#include "allocator/devices/claim_grant.h"
#include "lib/base/quantity.h"
#include "lib/http/client.h"
#include "tests/support/paths.h"

namespace assay::demo {
namespace {

using test::Must;

bool IsDaemonPod(const kube::Pod& pod) { return pod.in_namespace == "assay" && pod.FindOwner("DaemonSet") != nullptr; }

bool NeedsDaemon(const kube::Pod& pod) {
  return !ReadPodRequest(pod).containers.empty() || !ReadPodClaims(pod).uses.empty();
}

Value RunningStatus(const kube::Pod& pod) {
  Value status = test::Yaml("{phase: Running, conditions: [{type: Ready, status: 'True'}]}");
  for (const kube::Container& container : pod.spec.containers) {
    Value running = test::Yaml("{ready: true, restartCount: 0, imageID: ''}");
    running.At("name") = container.name;
    running.At("image") = container.image;
    running.At("state").At("running").At("startedAt") = FormatTimestamp(WallClock::now());
    status.At("containerStatuses").Append(std::move(running));
  }
  return Value::Map({{"status", std::move(status)}});
}

// The stand-in runtime has one container for each pod, so that is the first that asks for cores.
nri::Container MainContainerOf(const kube::Pod& pod) {
  const PodRequest request = ReadPodRequest(pod);
  const auto asks = [&request](const kube::Container& it) { return request.Find(it.name) != nullptr; };
  const auto found = std::ranges::find_if(pod.spec.containers, asks);
  const kube::Container& spec = found != pod.spec.containers.end() ? *found : pod.spec.containers.front();
  const int64_t cpu_millis = ParseMilliQuantity(kube::ValueOf(spec.resources.requests, "cpu")).value_or(0);
  nri::Container container;
  container.set_name(spec.name);
  container.mutable_os()->mutable_resources()->mutable_cpu()->mutable_shares()->set_value(cpu_millis * 1024 / 1000);
  return container;
}

}  // namespace

DemoNode::DemoNode(Machine machine, test::ControlPlane& cluster, kube::Client& client,
                   std::vector<std::string> config_flags)
    : machine_(std::move(machine)), cluster_(cluster), client_(client), config_flags_(std::move(config_flags)) {
  if (machine_.made_up()) {
    runtime_.emplace(*machine_.files);
    kubelet_.emplace(*machine_.files);
  }
  Register();
}

void DemoNode::Register() const {
  const Value found = test::AssayJson({"labels", "--root", machine_.files->root()});
  const auto fact = [&found](std::string_view name, std::string_view otherwise) {
    const std::string& value = found[fmt::format("assay.node/{}", name)].text();
    return value.empty() ? std::string(otherwise) : value;
  };
  StringMap labels = {{"kubernetes.io/hostname", machine_.name},
                      {"kubernetes.io/os", "linux"},
                      {"kubernetes.io/arch", fact("cpu.arch", "unknown")}};
  if (machine_.made_up()) labels["node.kubernetes.io/instance-type"] = machine_.instance_type;
  const StringMap resources = {
      {"cpu", fact("cpu.threads", "1")}, {"memory", fact("memory.gib", "1") + "Gi"}, {"pods", "110"}};
  Value node = test::Yaml("status: {conditions: [{type: Ready, status: 'True', reason: KubeletReady}]}");
  node.At("metadata") = Value::Map({{"name", machine_.name}, {"labels", labels}});
  node.At("status").At("capacity") = resources;
  node.At("status").At("allocatable") = resources;
  Must(client_.Create(kube::Nodes(), node));
}

// With a token that is bound to its pod, so the chart's admission policy holds it to this Node.
void DemoNode::StartDaemon(const kube::Pod& pod) {
  Value request = test::Yaml("spec: {expirationSeconds: 2592000, boundObjectRef: {apiVersion: v1, kind: Pod}}");
  request.At("spec").At("boundObjectRef").At("name") = pod.name;
  const Value grant = cluster_.Create("/api/v1/namespaces/assay/serviceaccounts/assay/token", request);
  const std::string kubeconfig = cluster_.WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}}));
  std::vector<std::string> command = {test::BuildPath("bin/assayd"), "--node-name=" + machine_.name,
                                      "--root=" + machine_.files->root(), "--kubeconfig=" + kubeconfig,
                                      "--listen=" + daemon_port_.address()};
  command.insert(command.end(), config_flags_.begin(), config_flags_.end());
  daemon_.emplace(std::move(command), logs_.Path("assayd"), test::IsolatedEnvironment());
  daemon_pod_uid_ = pod.uid;
}

bool DemoNode::IsDaemonReady() const {
  const auto response = http::Client().Send({.url = fmt::format("http://{}/readyz", daemon_port_.address())});
  return response && response->status == 200;
}

void DemoNode::AnswerDaemon() {
  if (!daemon_ || !machine_.made_up()) return;
  if (runtime_->HasCaller()) {
    runtime_->Accept();
    runtime_connected_ = true;
  }
  if (!driver_registered_ && kubelet_->HasDriver()) {
    kubelet_->Register();
    driver_registered_ = true;
  }
}

Status DemoNode::PrepareClaims(const kube::Pod& pod, Workload& workload) {
  StringSet names;
  for (const ClaimUse& use : ReadPodClaims(pod).uses) names.insert(use.claim);
  for (const Value& claim : workload.prepared_claims) names.erase(claim["metadata"]["name"].text());
  for (const std::string& name : names) {
    if (!driver_registered_) return Unavailable("the DRA driver has not registered");
    ASSAY_ASSIGN(Value claim, client_.Get(kube::ResourceClaims().InNamespace(pod.in_namespace), name));
    const dra::Prepared prepared = kubelet_->Prepare(claim);
    if (!prepared.error().empty()) return Unavailable("{}", prepared.error());
    workload.prepared_claims.push_back(std::move(claim));
  }
  return {};
}

Status DemoNode::CreateContainer(const kube::Pod& pod, Workload& workload) {
  if (!runtime_connected_) return Unavailable("the daemon has not connected to NRI");
  nri::PodSandbox sandbox = test::FakeRuntime::Pod(pod.uid, pod.annotations);
  sandbox.set_name(pod.name);
  sandbox.set_in_namespace(pod.in_namespace);
  ASSAY_TRY(runtime_->Create(sandbox, MainContainerOf(pod)));
  workload.has_container = true;
  return {};
}

Status DemoNode::Start(const kube::Pod& pod, Workload& workload) {
  if (IsDaemonPod(pod)) {
    if (!daemon_) StartDaemon(pod);
    if (!IsDaemonReady()) return Unavailable("the daemon is not ready");
  } else if (machine_.made_up() && !workload.has_container && (daemon_ || NeedsDaemon(pod))) {
    ASSAY_TRY(PrepareClaims(pod, workload));
    ASSAY_TRY(CreateContainer(pod, workload));
  }
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kPatch,
                          .collection = kube::Pods().InNamespace(pod.in_namespace),
                          .name = pod.name,
                          .subresource = "status",
                          .body = RunningStatus(pod)}));
  workload.running = true;
  return {};
}

// False while a claim cannot be released.
bool DemoNode::End(const std::string& uid, Workload& workload) {
  if (uid == daemon_pod_uid_) {
    daemon_.reset();
    if (runtime_) runtime_->HangUp();
    runtime_connected_ = false;
    driver_registered_ = false;
  }
  if (std::exchange(workload.has_container, false)) runtime_->StopPod(uid);
  std::erase_if(workload.prepared_claims,
                [this](const Value& claim) { return driver_registered_ && kubelet_->Unprepare(claim).empty(); });
  return workload.prepared_claims.empty();
}

void DemoNode::Sync(const PodsByKey& pods) {
  AnswerDaemon();
  std::map<std::string, const kube::Pod*> wanted;
  std::vector<const kube::Pod*> terminating;
  for (const auto& [key, pod] : pods) {
    if (pod->spec.node_name != machine_.name) continue;
    if (pod->terminating) {
      terminating.push_back(pod.get());
    } else {
      wanted[pod->uid] = pod.get();
    }
  }
  for (auto entry = workloads_.begin(); entry != workloads_.end();) {
    const bool has_ended = !wanted.contains(entry->first) && End(entry->first, entry->second);
    entry = has_ended ? workloads_.erase(entry) : std::next(entry);
  }
  for (const kube::Pod* pod : terminating) {
    if (workloads_.contains(pod->uid)) continue;
    Value options = Value::Map({{"gracePeriodSeconds", 0}});
    options.At("preconditions").At("uid") = pod->uid;
    std::ignore = client_.Call({.verb = kube::Verb::kDelete,
                                .collection = kube::Pods().InNamespace(pod->in_namespace),
                                .name = pod->name,
                                .body = options});
  }
  for (const auto& [uid, pod] : wanted) {
    Workload& workload = workloads_[uid];
    if (workload.running) continue;
    const Status started = Start(*pod, workload);
    workload.obstacle = started ? "" : fmt::format("pod {}: {}\n", pod->key(), started.error().message);
  }
}

void DemoNode::Rescan() const {
  if (daemon_) daemon_->process().Signal(SIGHUP);
}

std::string DemoNode::Diagnose() const {
  std::string text = fmt::format("== {}\n", machine_.name);
  for (const auto& [uid, workload] : workloads_) text += workload.obstacle;
  return text + (daemon_ ? daemon_->LogTail() : "its daemon's pod has not been scheduled\n");
}

}  // namespace assay::demo
