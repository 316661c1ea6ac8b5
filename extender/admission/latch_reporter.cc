#include "extender/admission/latch_reporter.h"

#include <algorithm>

#include "allocator/cores/latch.h"
#include "lib/kube/api/resource_claim.h"
#include "names/keys.h"

namespace assay::admission {
namespace {

// A pod's status lists only the last two runs of the daemon, so nothing can be said of an older failure.
constexpr std::chrono::minutes kOldestFailure(2);
constexpr std::chrono::seconds kLongestFailedStart(10);
// The kubelet may report the container's end before the daemon's.
constexpr std::chrono::seconds kDaemonStatusLag(5);
constexpr Milliseconds kReporterTimeout = std::chrono::seconds(10);

// Times are in whole seconds, and a tie counts for the daemon, so that an ordinary crash is never blamed on the latch.
bool WasRunningAt(const kube::Pod& daemon, WallClock::time_point moment) {
  for (const kube::ContainerStatus& container : daemon.status.container_statuses) {
    if (container.name != "assayd") continue;
    for (const kube::ContainerRun& run : container.runs) {
      if (run.started && *run.started <= moment && run.finished.value_or(moment) >= moment) return true;
    }
  }
  return false;
}

// Only where the runtime reports the error itself, or the pod's terminationMessagePolicy shows the log.
bool SaysExecFailed(const kube::ContainerRun& run) {
  const std::string message = Lower(Trim(run.message));
  return Lines(message).size() == 1 && message.find("exec ") != std::string::npos &&
         message.find("argument list too long") != std::string::npos;
}

}  // namespace

bool FailedAtOnce(const kube::ContainerStatus& container, WallClock::time_point now) {
  if (container.runs.empty()) return false;
  const kube::ContainerRun& run = container.runs.front();
  if (!run.finished || run.exit_code == 0 || *run.finished < now - kOldestFailure) return false;
  // Runtimes exit with 1, 126 to 128, or 255. The codes between are those of signals.
  if (run.exit_code > 128 && run.exit_code < 255) return false;
  return SaysExecFailed(run) || (run.started && *run.started >= std::min(*run.finished, now) - kLongestFailedStart);
}

bool StoppedAtLatch(const kube::ContainerRun& run, const std::vector<kube::Pod>& daemons) {
  if (SaysExecFailed(run)) return true;
  return run.started &&
         std::ranges::none_of(daemons, [&run](const kube::Pod& daemon) { return WasRunningAt(daemon, *run.started); });
}

LatchReporter::LatchReporter(kube::Client& client, kube::EventRecorder& events, kube::Collection daemons)
    : client_(client),
      events_(events),
      daemons_(std::move(daemons)),
      pods_(client, kube::Pods().WithLabels(std::string(kLatchedLabel)),
            {.transform = ParseFailedStarts, .on_upsert = [this](const std::shared_ptr<const FailedStarts>& starts) {
               for (const FailedStart& start : *starts) Enqueue(start, true);
             }}) {}

std::optional<LatchReporter::FailedStarts> LatchReporter::ParseFailedStarts(const Value& object) {
  const kube::Pod pod = kube::ParsePod(object);
  FailedStarts starts;
  const auto collect = [&](const std::vector<kube::Container>& containers,
                           const std::vector<kube::ContainerStatus>& statuses) {
    for (const kube::ContainerStatus& status : statuses) {
      if (!FailedAtOnce(status, WallClock::now())) continue;
      const auto container = std::ranges::find(containers, status.name, &kube::Container::name);
      if (container == containers.end()) continue;
      FailedStart start{{"Pod", pod.in_namespace, pod.name, pod.uid}, pod.spec.node_name, status.name, status.runs[0]};
      if (LatchBytesIn(*container) == 0) {
        for (const kube::ContainerClaim& claim : container->resources.claims) {
          const std::string name = pod.ResourceClaimName(claim.name);
          if (!name.empty()) start.claims.push_back({name, claim.request});
        }
        if (start.claims.empty()) continue;
      }
      starts.push_back(std::move(start));
    }
  };
  collect(pod.spec.init_containers, pod.status.init_container_statuses);
  collect(pod.spec.containers, pod.status.container_statuses);
  if (starts.empty()) return std::nullopt;
  return starts;
}

void LatchReporter::Enqueue(const FailedStart& start, bool first_try) {
  const std::string key = fmt::format("{} {} {}", start.pod.uid, start.container, first_try);
  const auto due = SteadyClock::now() + (first_try ? std::chrono::seconds(0) : kDaemonStatusLag);
  queue_.AddAt(key, due, [this, start, first_try](const Wakeup& stop) {
    if (!Report(start, stop).value_or(false) && first_try) Enqueue(start, false);
    return WorkQueue::Outcome::kDone;
  });
}

Result<bool> LatchReporter::Report(const FailedStart& start, const Wakeup& stop) {
  const kube::Request list{.verb = kube::Verb::kList,
                           .collection = daemons_.OnNode(start.node),
                           .timeout = kReporterTimeout,
                           .cancel = &stop};
  ASSAY_ASSIGN(const std::vector<kube::Pod> daemons, client_.ListPage(list, kube::ParsePod));
  if (!StoppedAtLatch(start.run, daemons)) return false;
  if (!start.claims.empty()) {
    ASSAY_ASSIGN(const bool holds_cores, HoldsClaimedCores(start, stop));
    if (!holds_cores) return false;
  }
  // The text has no time or count, so all tries of one container make one event.
  events_.Record(
      {start.pod, kube::EventType::kWarning, std::string(kLatchEventReason),
       fmt::format("container {0} requires reserved cores and did not start, since assayd was not there to pin it on "
                   "the node {1}. It starts by itself when the daemon is back, unless its restart policy is Never. "
                   "Fix: get the daemon running; see assay doctor, or kubectl -n {2} get pods --field-selector "
                   "spec.nodeName={1}",
                   start.container, start.node, daemons_.in_namespace)});
  return true;
}

Result<bool> LatchReporter::HoldsClaimedCores(const FailedStart& start, const Wakeup& stop) {
  for (const kube::ContainerClaim& used : start.claims) {
    ASSAY_ASSIGN(const Value object,
                 client_.Call({.collection = kube::ResourceClaims().InNamespace(start.pod.in_namespace),
                               .name = used.name,
                               .timeout = kReporterTimeout,
                               .cancel = &stop}));
    const kube::ResourceClaim claim = kube::ParseResourceClaim(object);
    const auto gives_cores = [&used](const kube::DeviceAllocationResult& result) {
      return result.driver == kDomain && result.device.starts_with(kCoresDevicePrefix) && !result.admin_access &&
             (used.request.empty() || used.request == result.main_request());
    };
    if (claim.allocation && std::ranges::any_of(claim.allocation->results, gives_cores)) return true;
  }
  return false;
}

}  // namespace assay::admission
