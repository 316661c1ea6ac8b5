#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>
#include <utility>

#include "lib/base/flags.h"
#include "lib/kube/client.h"
#include "lib/kube/kubeconfig.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_cluster.h"
#include "tests/lab/control_plane.h"
#include "tests/support/run.h"
#include "tests/support/running_extender.h"

namespace assay::bench {
namespace {

// More than any other made-up node has in one cache, and fewer than each has in all.
constexpr int kRareCores = 30;

// For a fast machine, on which a few turns would otherwise empty the queue.
constexpr int64_t kMostPodsInTurn = 100;

kube::Collection BenchPods() { return kube::Pods().InNamespace("default"); }

double CpuSecondsOf(const Process& process) {
  const std::string stat = test::Must(ReadFile(fmt::format("/proc/{}/stat", process.pid()), kMiB));
  const auto fields = Words(std::string_view(stat).substr(stat.rfind(')') + 1));
  const int64_t ticks = ParseInteger<int64_t>(fields.at(11)).value() + ParseInteger<int64_t>(fields.at(12)).value();
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// Counts the bound pods of one scheduler, which have its name as a label.
class BindingCounter {
 public:
  BindingCounter(kube::Client& client, const std::string& scheduler)
      : thread_([this, &client, scheduler] { Watch(client, scheduler); }) {}
  ~BindingCounter() { stop_.Raise(); }

  int64_t count() const { return count_; }

 private:
  // A busy API server ends a watch that falls behind. The next begins with all that are bound.
  void Watch(kube::Client& client, const std::string& scheduler) {
    do {
      int64_t seen = 0;
      std::ignore = client.Call({.verb = kube::Verb::kWatch,
                                 .collection = BenchPods().WithFields("spec.nodeName!=").WithLabels("for=" + scheduler),
                                 .query = {{"watch", "true"}},
                                 .timeout = std::chrono::minutes(10),
                                 .on_data =
                                     [&](std::string_view bytes) {
                                       seen += std::ranges::count(bytes, '\n');
                                       count_ = std::max<int64_t>(count_, seen);
                                       return true;
                                     },
                                 .cancel = &stop_});
    } while (!stop_.Wait(Milliseconds(10)));
  }

  std::atomic<int64_t> count_ = 0;
  Wakeup stop_;
  std::jthread thread_;
};

class SchedulerBench {
 public:
  explicit SchedulerBench(int nodes) : client_(test::Must(kube::LoadKubeconfig({kubeconfig_}))) {
    CreateMany(kube::Nodes(), nodes, [nodes](int i) {
      test::NodeSketch node = MadeUpNode(i, 0);
      if (i == nodes / 2) node.report = test::VacantReport({kRareCores});
      return test::NodeObject(node);
    });
    extender_.emplace(kubeconfig_);
    extender_->AwaitServing();
  }

  kube::Client& client() { return client_; }
  const test::RunningExtender& extender() const { return *extender_; }

  static Value PodFor(const std::string& scheduler, const test::PodSketch& sketch) {
    Value pod = test::PodObject(sketch);
    pod.At("metadata").At("uid") = Value();
    pod.At("metadata").At("labels").At("for") = scheduler;
    pod.At("spec").At("schedulerName") = scheduler;
    return pod;
  }

  void QueuePods(const std::string& scheduler, int count, int cores) {
    CreateMany(BenchPods(), count, [&](int i) {
      return PodFor(scheduler, {fmt::format("{}-{}", scheduler, i), cores, cores > 0 ? "numa" : ""});
    });
  }

  // With every default but its name and its limit on requests, which alone would hold it to 50 pods a second.
  test::Service StartScheduler(const std::string& name, bool with_extender) const {
    constexpr std::string_view kFormat = R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {{leaderElect: false}}
clientConnection: {{kubeconfig: "{}", qps: 5000, burst: 5000}}
profiles: [{{schedulerName: {}}}]
{})";
    const std::string entries = with_extender ? extender_->SchedulerConfiguration() : "";
    const std::string file = files_.Write(name + ".yaml", fmt::format(kFormat, kubeconfig_, name, entries));
    return {{"kube-scheduler", "--secure-port=0", "--config=" + file}, files_.Path(name + ".log")};
  }

 private:
  void CreateMany(const kube::Collection& collection, int count, const std::function<Value(int)>& make) {
    std::array<std::future<void>, 4> writers;
    for (int writer = 0; writer < std::ssize(writers); ++writer) {
      writers.at(writer) = std::async(std::launch::async, [&, writer] {
        for (int i = writer; i < count; i += std::ssize(writers)) test::Must(client_.Create(collection, make(i)));
      });
    }
    for (auto& writer : writers) writer.get();
  }

  test::Tree files_;
  test::ControlPlane cluster_;
  // That user's requests are not audited.
  const std::string kubeconfig_ = cluster_.CertificateKubeconfig("lab");
  kube::Client client_;
  std::optional<test::RunningExtender> extender_;
};

// A real scheduler with a full queue, which is stopped except during its turns.
class TimedScheduler {
 public:
  TimedScheduler(SchedulerBench& bench, const std::string& name, bool with_extender)
      : counter_(bench.client(), name), service_(bench.StartScheduler(name, with_extender)) {
    // The first pods are slowed by its start.
    const auto deadline = SteadyClock::now() + std::chrono::minutes(2);
    while (bound() < kMostPodsInTurn / 2) {
      if (SteadyClock::now() > deadline) throw std::runtime_error("the scheduler binds no pods: " + service_.LogTail());
      TakeTurn();
    }
  }

  void BeginMeasuring() {
    milliseconds_ = 0;
    bound_before_ = counter_.count();
    cpu_seconds_before_ = CpuSecondsOf(service_.process());
  }
  // It lasts until the bindings that were on their way have landed, or those would slow the other scheduler's turn.
  void TakeTurn() {
    const auto start = SteadyClock::now();
    const int64_t enough = bound() + kMostPodsInTurn;
    service_.process().Signal(SIGCONT);
    while (bound() < enough && SteadyClock::now() < start + kLongestTurn) std::this_thread::sleep_for(Milliseconds(10));
    service_.process().Signal(SIGSTOP);
    auto end = SteadyClock::now();
    for (int64_t seen = bound(); SteadyClock::now() < end + Milliseconds(50);) {
      std::this_thread::sleep_for(Milliseconds(2));
      const int64_t landed = bound();
      if (std::exchange(seen, landed) != landed) end = SteadyClock::now();
    }
    milliseconds_ += std::chrono::duration<double, std::milli>(end - start).count();
  }

  int64_t bound() const { return counter_.count(); }
  double PodsPerSecond() const { return 1000 * measured_pods() / milliseconds_; }
  double CpuMillisecondsPerPod() const {
    return 1000 * (CpuSecondsOf(service_.process()) - cpu_seconds_before_) / measured_pods();
  }

 private:
  static constexpr Milliseconds kLongestTurn{500};

  double measured_pods() const { return static_cast<double>(counter_.count() - bound_before_); }

  BindingCounter counter_;
  test::Service service_;
  int64_t bound_before_ = 0;
  double cpu_seconds_before_ = 0;
  double milliseconds_ = 0;
};

struct Comparison {
  std::string title;
  int cores = 0;
  // For each of the two schedulers.
  int queued_pods = 0;
  double target_share = 0;
};

// A stock scheduler and one with the chart's entries take short turns on the same cluster, in the order ABBA. So a
// drift in the machine's speed, or in the cluster's size, hits both alike.
void CompareSchedulers(SchedulerBench& bench, const Comparison& comparison, Figures& figures) {
  const std::string stock_name = fmt::format("stock-{}", comparison.cores);
  const std::string extended_name = fmt::format("extended-{}", comparison.cores);
  bench.QueuePods(stock_name, comparison.queued_pods, comparison.cores);
  bench.QueuePods(extended_name, comparison.queued_pods, comparison.cores);
  const auto calls = [&bench](std::string_view verb) {
    return bench.extender().Metric("assay_extender_calls_total", verb);
  };
  const double calls_before = calls("");
  const double filter_calls_before = calls("filter");
  TimedScheduler stock(bench, stock_name, false);
  TimedScheduler extended(bench, extended_name, true);
  // Each has yet to catch up with what the other has bound.
  stock.TakeTurn();
  extended.TakeTurn();
  stock.BeginMeasuring();
  extended.BeginMeasuring();

  // Neither queue may run dry. A round has two turns for each, and a turn can overrun.
  const auto deadline = SteadyClock::now() + std::chrono::seconds(60);
  const auto pods_left = [&] { return comparison.queued_pods - std::max(stock.bound(), extended.bound()); };
  do {
    for (TimedScheduler* scheduler : {&stock, &extended, &extended, &stock}) scheduler->TakeTurn();
  } while (pods_left() > 4 * kMostPodsInTurn && SteadyClock::now() < deadline);
  if (pods_left() == 0)
    throw std::runtime_error("a scheduler ran out of pods while it was timed; raise $ASSAY_BENCH_PODS");

  const std::string& title = comparison.title;
  figures.push_back({title + ", stock", stock.PodsPerSecond(), "pods/s"});
  figures.push_back({title + ", with the extender", extended.PodsPerSecond(), "pods/s"});
  const double share = 100 * extended.PodsPerSecond() / stock.PodsPerSecond();
  figures.push_back({title + ", share kept", share, "%", comparison.target_share, true});
  figures.push_back({title + ", scheduler's CPU time a pod, stock", stock.CpuMillisecondsPerPod(), "ms"});
  figures.push_back(
      {title + ", scheduler's CPU time a pod, with the extender", extended.CpuMillisecondsPerPod(), "ms"});
  if (comparison.cores == 0) {
    figures.push_back({title + ", calls to the extender", calls("") - calls_before, "calls", 0});
  } else {
    const double filter_calls = calls("filter") - filter_calls_before;
    figures.push_back({title + ", filter calls a pod", filter_calls / static_cast<double>(extended.bound()), "calls"});
  }
}

// From a pod's creation until a watch shows it bound.
void MeasureRareNode(SchedulerBench& bench, const std::string& title, Figures& figures) {
  constexpr int kTrials = 20;
  const std::string name = "rare";
  test::Service scheduler = bench.StartScheduler(name, true);
  const auto place = [&](const test::PodSketch& sketch) {
    Value pod = SchedulerBench::PodFor(name, sketch);
    pod.At("spec").At("terminationGracePeriodSeconds") = 0;
    const double milliseconds = MillisecondsOf([&] {
      test::Must(bench.client().Create(BenchPods(), pod));
      test::Must(bench.client().Call({.verb = kube::Verb::kWatch,
                                      .collection = BenchPods().Named(sketch.name).WithFields("spec.nodeName!="),
                                      .query = {{"watch", "true"}},
                                      .timeout = std::chrono::minutes(2),
                                      .on_data = [](std::string_view /*bytes*/) { return false; }}));
    });
    test::Must(bench.client().Call({.verb = kube::Verb::kDelete, .collection = BenchPods(), .name = sketch.name}));
    return milliseconds / 1000;
  };
  place({"warm-up"});
  std::vector<double> seconds(kTrials);
  for (int i = 0; i < kTrials; ++i) seconds[i] = place({fmt::format("rare-{}", i), kRareCores, "cache"});
  figures.push_back({title + ", p50", Percentile(seconds, 0.5), "s"});
  figures.push_back({fmt::format("{}, slowest of {}", title, kTrials), std::ranges::max(seconds), "s", 5});
}

int SizeFromEnvironment(const char* variable, int usual) {
  return ParseInteger<int>(Environment(variable).value_or("")).value_or(usual);
}

}  // namespace

Figures MeasureSchedulerThroughput() {
  if (const std::string missing = test::ControlPlane::MissingPrograms(); !missing.empty()) {
    throw std::runtime_error(missing);
  }
  const int nodes = SizeFromEnvironment("ASSAY_BENCH_NODES", 5000);
  const int pods = SizeFromEnvironment("ASSAY_BENCH_PODS", 4000);
  SchedulerBench bench(nodes);
  const std::string title = fmt::format("scheduler, {} nodes", nodes);
  Figures figures;
  // First, since the other pods could take that node's cores.
  MeasureRareNode(bench, title + ", one suitable node", figures);
  CompareSchedulers(bench, {title + ", aligned cores", 2, pods / 2, 50}, figures);
  CompareSchedulers(bench, {title + ", ordinary pods", 0, pods, 98}, figures);
  return figures;
}

}  // namespace assay::bench
