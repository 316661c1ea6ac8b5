#include "tests/soak/soak.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/deadline.h"
#include "lib/base/log.h"
#include "lib/base/mutex.h"
#include "lib/kube/api/node.h"
#include "tests/lab/running_webhook.h"
#include "tests/soak/churn.h"
#include "tests/soak/footprint.h"
#include "tests/support/paths.h"
#include "tests/support/running_extender.h"

namespace assay::soak {
namespace {

using std::chrono::seconds;
using test::Must;

constexpr int kNodes = 3;
// Of the labels that come and go with a fault.
constexpr std::string_view kPassingPrefix = "passing.example.com/";

// Sees every version of every Node, and remembers the first that lacks what an earlier one had.
class LabelGuard {
 public:
  explicit LabelGuard(kube::Client& client)
      : nodes_(client, kube::Nodes(), [this](const Value& object) { return See(kube::ParseNode(object)); }, [] {}) {}

  void Check() const {
    const MutexLock lock(mutex_);
    if (!fault_.empty()) throw std::runtime_error(fault_);
  }

 private:
  bool See(const kube::Node& node) {
    StringMap now = node.labels;
    std::erase_if(now, [](const auto& label) { return label.first.starts_with(kPassingPrefix); });
    now.insert(node.status.allocatable.begin(), node.status.allocatable.end());
    const MutexLock lock(mutex_);
    for (const auto& [key, value] : std::exchange(last_[node.name], now)) {
      if (fault_.empty() && (!now.contains(key) || now.at(key) != value))
        fault_ = fmt::format("{} lost {}={}", node.name, key, value);
    }
    return true;
  }

  mutable Mutex mutex_;
  std::map<std::string, StringMap> last_ ASSAY_GUARDED_BY(mutex_);
  std::string fault_ ASSAY_GUARDED_BY(mutex_);
  kube::Informer<bool> nodes_;
};

test::ControlPlane& Installed(test::ControlPlane& cluster) {
  cluster.InstallCrds();
  cluster.StartControllers();
  cluster.Helm(
      {"install", "assay", test::SourcePath("daemonset/chart"), "--namespace=assay", "--create-namespace",
       "--set=deviceClasses.kinds={gpu},gate.replicas=0",
       "--set=extender.enabled=true,extender.replicas=1,nodeSelector.none=none,extender.nodeSelector.none=none"});
  cluster.AwaitPolicy("assay", "assay");
  for (int i = 0; i < kNodes; ++i) cluster.CreateNode(fmt::format("node-{}", i));
  cluster.Create("/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates",
                 test::Yaml("{metadata: {name: gpu}, spec: {spec: {devices: {requests: "
                            "[{name: gpu, exactly: {deviceClassName: gpu.assay.node}}]}}}}"));
  return cluster;
}

class Soak {
 public:
  explicit Soak(const SoakPlan& plan) : plan_(plan), random_(plan.seed) {
    extender_.AwaitServing();
    cluster_.StartScheduler(extender_.SchedulerConfiguration());
    for (int i = 0; i < kNodes; ++i) {
      nodes_.push_back(std::make_unique<SoakNode>(cluster_, proxy_, client_, fmt::format("node-{}", i)));
    }
  }

  std::string Run() {
    started_ = SteadyClock::now();
    while (Progress() < 1) {
      Work(seconds(1 + random_() % 4));
      if (deck_.empty()) Shuffle();
      const Fault fault = deck_.back();
      deck_.pop_back();
      if ((this->*fault.inflict)()) ++inflicted_[fault.name];
    }
    const auto all_empty = [this] {
      Tick(false);
      return churn_.empty() && std::ranges::all_of(nodes_, &SoakNode::IsEmpty);
    };
    if (!test::Eventually(all_empty, std::chrono::minutes(4))) throw std::runtime_error("a grant outlives its pod");

    std::vector<std::string> faults;
    faults.reserve(inflicted_.size());
    for (const auto& [name, count] : inflicted_) faults.push_back(fmt::format("{} {}", name, count));
    return fmt::format("{}\nfaults: {}\n{}\n{}\n", churn_.Summary(), Join(faults, ", "), daemon_log_.Judge("assayd"),
                       extender_log_.Judge("assay-extender"));
  }

 private:
  struct Fault {
    const char* name;
    // False if it is not the time for it.
    bool (Soak::*inflict)();
  };

  // Every fault comes once before any comes again. Those that take long come last, so that a short run has them all.
  void Shuffle() {
    deck_ = {{"cut watches", &Soak::CutWatches},   {"rotated tokens", &Soak::RotateTokens},
             {"full disks", &Soak::FillADisk},     {"slow lists", &Soak::DelayLists},
             {"daemon kills", &Soak::KillADaemon}, {"scheduler kills", &Soak::KillScheduler}};
    std::ranges::shuffle(deck_, random_);
    deck_.insert(deck_.begin(), {"API server kills", &Soak::KillApiServer});
    // A full Node sets the heaps' high-water marks, so it comes before they are first measured.
    deck_.push_back({"full annotations", &Soak::FillAnnotations});
    deck_.push_back({"extender kills", &Soak::KillExtender});
  }

  double Progress() const { return std::chrono::duration<double>(SteadyClock::now() - started_) / plan_.duration; }

  void Tick(bool refill) {
    const SeenPods pods = churn_.Pods();
    for (const auto& node : nodes_) {
      node->Sync(pods);
      node->CheckExclusive();
    }
    churn_.Step(nodes_, refill);
    labels_.Check();
    daemon_log_.Sample(nodes_.front()->daemon()->process().pid());
    if (extender_alive_) extender_log_.Sample(extender_.process().pid());
  }

  void Work(Milliseconds time) {
    for (const auto end = agent::After(time); !agent::IsDue(end); std::this_thread::sleep_for(Milliseconds(100)))
      Tick(true);
  }
  void WorkAWhile() { Work(Milliseconds(300 + random_() % 3000)); }

  bool CutWatches() { return proxy_.CutWatches() > 0; }

  bool RotateTokens() {
    extender_token_.Rotate();
    for (const auto& node : nodes_) node->token().Rotate();
    return true;
  }

  bool FillADisk() {
    SoakNode& node = *nodes_[random_() % kNodes];
    node.SetDiskFull(true);
    WorkAWhile();
    node.SetDiskFull(false);
    return true;
  }

  // Others take most of the room, and two files ask for more than is left. All else must still be published.
  bool FillAnnotations() {
    const SoakNode& node = *nodes_[random_() % kNodes];
    const std::string path = "/api/v1/nodes/" + node.name();
    const auto annotate = [&](Value text) {
      Value patch;
      patch.At("metadata").At("annotations").At("example.com/filler") = std::move(text);
      cluster_.MergePatch(path, patch);
    };
    annotate(std::string(150'000 + random_() % 90'000, 'x'));
    for (const char* file : {"flood-a", "flood-b"}) {
      std::string keys;
      for (int i = 0; i < 750; ++i) keys += fmt::format("{}{}-{}-{}\n", kPassingPrefix, file, std::string(40, 'k'), i);
      node.WriteFeatures(file, keys);
    }
    const std::string mark = std::to_string(random_());
    node.WriteFeatures("mark", fmt::format("{}mark={}", kPassingPrefix, mark));
    const bool published = test::Eventually([&] {
      Tick(true);
      return cluster_.Get(path)["metadata"]["labels"][fmt::format("{}mark", kPassingPrefix)].text() == mark;
    });
    if (!published) throw std::runtime_error(node.name() + " publishes nothing while its annotations are full");
    WorkAWhile();
    for (const char* file : {"flood-a", "flood-b"}) node.WriteFeatures(file, "");
    annotate(Value());
    return true;
  }

  // Every watch expires, and each list that replaces one takes seconds. A question for one pod is answered at once.
  bool DelayLists() {
    const auto slow_until = agent::After(seconds(4));
    const auto expire_until = agent::After(seconds(1));
    proxy_.SetFault([=](const std::string& request) -> std::optional<int> {
      const auto has = [&request](std::string_view part) { return request.find(part) != std::string::npos; };
      if (has("watch=true") && !agent::IsDue(expire_until)) return 410;
      if (has("limit=")) std::this_thread::sleep_until(*slow_until);
      return std::nullopt;
    });
    proxy_.CutWatches();
    Work(seconds(4));
    proxy_.SetFault(nullptr);
    return true;
  }

  // The first node's is spared, so that a leak would show.
  bool KillADaemon() {
    SoakNode& node = *nodes_[1 + random_() % (kNodes - 1)];
    node.Kill();
    WorkAWhile();
    node.Start();
    return true;
  }

  // For the same reason, it is spared in the second half.
  bool KillExtender() {
    if (Progress() > 0.5) return false;
    extender_.Stop(SIGKILL);
    extender_alive_ = false;
    WorkAWhile();
    extender_.Start();
    extender_alive_ = true;
    extender_log_ = {};
    return true;
  }

  bool KillScheduler() {
    cluster_.StopScheduler();
    WorkAWhile();
    cluster_.StartScheduler(extender_.SchedulerConfiguration());
    return true;
  }

  // Kubernetes' own components take up to half a minute to notice its return, so it gets that long.
  bool KillApiServer() {
    cluster_.StopApiServer();
    WorkAWhile();
    cluster_.StartApiServer();
    Work(std::min<Milliseconds>(seconds(30), plan_.duration / 10));
    return true;
  }

  const SoakPlan plan_;
  std::mt19937 random_;
  SteadyClock::time_point started_;
  std::vector<Fault> deck_;
  std::map<std::string, int> inflicted_;
  test::ControlPlane cluster_;
  test::FaultProxy proxy_{Installed(cluster_)};
  test::RunningWebhook webhook_{cluster_};
  kube::Client client_{Must(kube::LoadKubeconfig({cluster_.kubeconfig()}))};
  LabelGuard labels_{client_};
  RotatingToken extender_token_{cluster_, proxy_, "assay-extender", "node-0"};
  test::RunningExtender extender_{extender_token_.kubeconfig(), {"--lease=assay/assay-extender"}};
  bool extender_alive_ = true;
  std::vector<std::unique_ptr<SoakNode>> nodes_;
  Churn churn_{client_, plan_.seed};
  FootprintLog daemon_log_;
  FootprintLog extender_log_;
};

}  // namespace

std::string RunSoak(const SoakPlan& plan) { return Soak(plan).Run(); }

}  // namespace assay::soak
