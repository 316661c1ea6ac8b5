#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "allocator/cores/handler_sandboxes.h"
#include "allocator/cores/node_allocator.h"
#include "allocator/devices/claim_grant.h"
#include "allocator/isolation/host_record.h"

namespace assay {

// Whether a cpu request has a whole CPU for each of these threads.
inline bool CoversThreads(int64_t cpu_millis, const CpuSet& cpus) { return cpu_millis >= int64_t{1000} * cpus.size(); }

// The runtime is told no more of a cpu request than that it is 256 CPUs or above.
constexpr int64_t kUnknownLargeCpuMillis = INT32_MAX;

// An empty set says nothing: in a container it is no restriction, and in a change it leaves that part alone.
struct CpusetLimits {
  CpuSet cpus;
  CpuSet memory_nodes;

  bool empty() const { return cpus.empty() && memory_nodes.empty(); }
  bool operator==(const CpusetLimits&) const = default;
};

// A pod sandbox, as the container runtime reports it.
struct RuntimeSandbox {
  std::string id;
  PodName pod;
  // Only assay's.
  StringMap annotations;
  // From a file on the node, so the API server does not know it by this UID.
  bool is_static = false;
  // The runtime handler's name; empty for the default one.
  std::string handler;
};

// What a container's environment holds of the latch; see latch.h.
enum class LatchState : uint8_t {
  kNone,
  // The latch does not stop the container, as when it was sized for smaller pages.
  kIneffective,
  // The container's program cannot be executed.
  kClosed,
};

// A container, as the runtime reports it.
struct RuntimeContainer {
  std::string id;
  std::string sandbox_id;
  std::string name;
  CpusetLimits cpuset;
  int64_t cpu_millis = 0;
  // Its kReservedCpusVariable. A pod can set that too, so it counts only where the cpuset agrees.
  CpuSet env_cpus;
  // The container asked at best effort, and was created on the shared CPUs.
  bool fell_back = false;
  std::string cgroup;
  bool has_cpu_limit = false;
  LatchState latch = LatchState::kNone;
  // Its pod's QoS class, by the place of its cgroup.
  bool guaranteed = false;
};

// The NUMA nodes that a pod's cores should be near, as far as only the node can tell.
struct PodNearness {
  // By its kNearAnnotation, and what in that could not be found.
  CpuSet named;
  std::optional<std::string> problem;
  // By container, those of its devices.
  std::map<std::string, CpuSet, std::less<>> devices;
};

// The part of a Pod object that bears on cores and devices.
struct ApiPod {
  bool finished = false;
  PodRequest request;
  PodClaims claims;
  // For a mirror pod, the UID under which the runtime knows the static pod.
  std::string mirror_of;
  // Its required containers that the kubelet reports as running, and then its name.
  StringSet running_required;
  PodName name;
  StringSet privileged_containers;
  // The containers whose spec has a latch that holds on this node.
  StringSet latched;
  // Whether its own `spec.resources` has a cpu limit.
  bool has_cpu_limit = false;
  // Without sidecars, and only for a pod with claims.
  StringSet init_containers;

  bool operator==(const ApiPod&) const = default;
};
using ApiPods = std::map<std::string, ApiPod, std::less<>>;

// A change to a running container's cpuset.
struct CpusetMove {
  std::string container_id;
  CpusetLimits to;
};

// The counterpart of the kubelet's CPU manager. It takes the events of the runtime and the API server, has its
// NodeAllocator grant and release cores, and answers with the cpusets to set. It does no I/O and is not thread-safe.
class CpusetManager {
 public:
  // The answer to the creation of a container.
  struct Creation {
    CpusetLimits cpuset;
    // Whether the cpuset is a grant.
    bool reserved = false;
    bool fell_back = false;
    // For other containers.
    std::vector<CpusetMove> moves;
  };

  // A running container whose cpuset is assay's to check.
  struct Expectation {
    std::string container_id;
    std::string cgroup;
    CpuSet cpus;
  };

  // What a container on reserved cores is to get of the host.
  struct Isolation {
    std::string container_id;
    // Its cgroup is spelled as the runtime does.
    IsolatedContainer holder;
    // By its pod's annotation.
    std::optional<IsolationLevel> asked;
    // Why its level is lower than it should be.
    std::string shortfall;
    // The pod's spec is unknown, so its limit is kept only to be safe.
    bool pod_limit_unknown = false;

    bool operator==(const Isolation&) const = default;
  };

  explicit CpusetManager(NodeAllocator::Save save) : allocator_(std::move(save)) {}

  // Comes before the first Synchronize.
  void Restore(Ledger ledger);
  void SetPolicy(CorePolicy policy);
  void SetHandlers(HandlerSandboxes handlers);
  // All of the node's pods, by UID.
  void SetPods(ApiPods pods);
  // After SetPods: one has come or changed, or with nothing, has gone.
  void SetPod(const std::string& uid, std::optional<ApiPod> pod);
  const std::optional<ApiPods>& api_pods() const { return api_pods_; }
  // Null until the watch or a fetch has brought the pod.
  const ApiPod* SpecOf(std::string_view pod_uid) const;
  bool HasSpec(std::string_view pod_uid) const { return SpecOf(pod_uid) != nullptr; }

  // For a pod that the runtime has and the watch has yet to bring. It is among PodsToFetch until it is known, has
  // ended, or SetFetchedPod has said, with nothing, that the API server has no such pod.
  void RequestFetch(const RuntimeSandbox& sandbox);
  std::vector<PodName> PodsToFetch() const;
  void SetFetchedPod(const std::string& uid, std::optional<ApiPod> spec);
  bool IsDeleted(std::string_view pod_uid) const;

  // The runtime's events. The moves that they return are taken as made.
  // Synchronize replaces all that was known of the runtime. Its sandboxes may include stopped ones.
  std::vector<CpusetMove> Synchronize(const std::vector<RuntimeSandbox>& sandboxes,
                                      std::vector<RuntimeContainer> containers);
  // Until the next Synchronize, nothing is released or moved.
  void Disconnected() { synchronized_ = false; }
  void SandboxStarted(const RuntimeSandbox& sandbox);
  void SandboxStopped(const RuntimeSandbox& sandbox);
  // Whether AddContainer would wait for the pod's spec, if it could: only that says who requires or claims cores.
  bool NeedsSpec(const RuntimeSandbox& sandbox, const RuntimeContainer& container) const;
  // An error means that the container must not start. Otherwise the caller must release its latch.
  Result<Creation> AddContainer(const RuntimeSandbox& sandbox, RuntimeContainer container);
  // Its cgroup is made, and its program has yet to run.
  void ContainerStarting(const std::string& container_id);
  void ContainerStarted(const RuntimeSandbox& sandbox, RuntimeContainer container);
  // Someone is changing the container's resources. Gives what to put in place of the `requested` cpuset.
  CpusetLimits UpdateContainer(const std::string& container_id, const CpusetLimits& requested);
  // The container's cpu request is being changed. An error means that it must not be.
  Status ResizeContainer(const std::string& container_id, int64_t cpu_millis);
  void RemoveContainer(const std::string& container_id);
  std::vector<CpusetMove> TakeMoves();

  // The kubelet's calls; see NodeAllocator.
  Status PrepareClaim(const std::string& uid, ClaimGrant claim);
  Status UnprepareClaim(const std::string& uid) { return allocator_.Unprepare(uid); }
  void RelocateDevice(std::string_view device, const std::vector<std::string>& hardware_paths) {
    allocator_.Relocate(device, hardware_paths);
  }

  // The devices of the prepared claims that the pod's spec gives to this container.
  std::vector<const DeviceGrant*> DevicesOf(const std::string& pod_uid, std::string_view container) const;

  // Whether the container has no cores and may be given some, so that AddNearness is worth its cost.
  bool MayGetCores(const RuntimeSandbox& sandbox, const RuntimeContainer& container) const;
  // These two come before the event at which cores are placed.
  void AddNearness(const RuntimeSandbox& sandbox, const PodNearness& found);
  void SetHugePagePools(std::vector<HugePagePool> pools) { huge_page_pools_ = std::move(pools); }
  // One for each pod, without an id.
  std::vector<RuntimeSandbox> Sandboxes() const;

  // One for each container that runs on its cores, or is starting there.
  std::vector<Isolation> Isolations() const;

  // The containers that require cores and run without them.
  std::set<Owner> Unpinned() const;
  // Tries again to pin those containers, and emits one event for each that stays unpinned.
  void RetryUnpinned();

  // For moves outside a reply, which race with replies: one that was overtaken stays to be made.
  std::vector<std::string> Misplaced() const;
  std::optional<CpusetMove> BeginMove(const std::string& container_id);
  void EndMove(const CpusetMove& move, bool succeeded);

  // Leaves out containers that were moved since the last call, as the runtime may still be at it.
  std::vector<Expectation> TakeExpectations();
  // The container's cgroup was found with other CPUs. If they are `set_right` there, a parent cgroup withholds some.
  void Drifted(const Expectation& expected, const CpuSet& found, bool set_right);

  // For a fault in a running pod's annotations that is not about cores. Each message gives one event.
  void ReportIgnoredAnnotation(const std::string& pod_uid, std::string message);

  bool synchronized() const { return synchronized_; }
  const NodeAllocator& allocator() const { return allocator_; }
  CoreReport Report() const;
  // Saves what could not be saved before.
  Status Flush() { return allocator_.Flush(); }
  std::vector<CoreEvent> TakeEvents() { return std::exchange(events_, {}); }

 private:
  enum class Fetch : uint8_t { kNotNeeded, kWanted, kNotFound };

  struct Pod {
    PodName name;
    StringMap annotations;
    bool is_static = false;
    std::string handler;
    StringSet live_sandboxes;
    // Listed at Synchronize with no running container: they may have stopped.
    StringSet doubtful_sandboxes;
    // The pod was there at a Synchronize, so the runtime may never report its end.
    bool listed = false;
    // One of its containers has asked for cores and had an answer.
    bool decided = false;
    // Messages that need no second event.
    StringSet emitted;
    Fetch fetch = Fetch::kNotNeeded;
    // Stands in until the watch brings the pod.
    std::optional<ApiPod> fetched;
    PodNearness nearness;
    // By container, the NUMA nodes that had its huge pages when it was last created.
    std::map<std::string, CpuSet, std::less<>> huge_page_nodes;
  };

  enum class Phase : uint8_t {
    kCreated,
    // The reply that created the container also updated others.
    kCreatedWithUpdates,
    kStarted,
  };
  // How far a container's recorded cpuset can be trusted.
  enum class CpusetState : uint8_t {
    kApplied,
    // An update may have been lost or overtaken, so the cpuset is to be set again.
    kUnknown,
    // A CRI update is under way.
    kUpdating,
  };

  struct Container {
    RuntimeContainer runtime;
    std::string pod_uid;
    Phase phase = Phase::kStarted;
    CpusetState cpuset_state = CpusetState::kApplied;
    // Whether the container has all the cores that it will get, so that Reconcile can skip it.
    bool settled = false;
    bool was_pinned = false;
    // Since the last drift check.
    bool moved_lately = false;
    // At its creation, its NUMA nodes had the huge pages that it asks for.
    bool has_huge_pages = false;
    bool starting = false;
    // A later container of its pod has its cores.
    bool superseded = false;

    Owner owner() const { return {pod_uid, runtime.name}; }
    bool started() const { return phase == Phase::kStarted; }
    // The runtime created it without assay. It counts as running for a moment, but its program never runs.
    bool blocked() const { return runtime.latch == LatchState::kClosed; }
    void DistrustCpuset() {
      if (cpuset_state == CpusetState::kApplied) cpuset_state = CpusetState::kUnknown;
    }
  };

  Pod& UpsertPod(const RuntimeSandbox& sandbox);
  PodRequest RequestOf(const Pod& pod, const RuntimeContainer& container) const;
  bool AwaitsSpec(const Pod& pod) const { return !pod.is_static && !HasSpec(pod.name.uid); }
  bool HasRequiredGrant(const Owner& owner) const;
  bool IsProvisional(const Pod& pod) const;
  bool IsFinal(const Container& container) const;
  bool IsActive(const Pod& pod) const;
  void EmitEvent(Pod& pod, CoreEvent::Kind kind, std::string message);
  void WarnIfIsolated(Pod& pod, const std::string& container, const CpuSet& cpus);
  bool IsRunning(const Owner& owner) const;
  Status Allocate(Pod& pod, const PodRequest& request, const ContainerRequest& requested);
  void AnnounceGrant(Pod& pod, const ContainerRequest& container, const CoreGrant& grant);

  PodRequest Localize(const Pod& pod, PodRequest request) const;
  void AddDeviceNodes(const Pod& pod, PodRequest& request) const;
  void AddHugePageNodes(const Pod& pod, PodRequest& request) const;
  void ImproveHint(const Pod& pod, PodRequest& request) const;
  void WarnIfDistant(Pod& pod, const ContainerRequest& container, const CpuSet& cpus);
  const HugePages* HugePagesOf(const Owner& owner) const;
  HugePageRoom HugePageRoomFor(const std::set<Owner>& owners) const;
  void CheckHugePages(Container& created);
  bool MayBindMemory(const Container& container) const;

  std::optional<PodRequest> GuaranteedRequest(const Pod& pod, const RuntimeContainer& container) const;
  bool WantsGuaranteedCpus(const Container& container) const;
  bool FitsThreadGrant(const Container& container, const CoreGrant& grant) const;
  void DropOutdatedThreadGrants(const Container* created = nullptr);
  void AdoptGuaranteed(Container& container);
  void PinGuaranteed(const Container& container);

  Status DropIfUnusable(const Container& created, bool can_be_served);
  void DropIfFinishedInit(const Owner& owner);
  void DropInitGrantsBefore(const Container& later);

  bool IsCoveredBySpec(const Owner& owner, const CoreGrant& grant) const;
  void RevokeUncovered(const Owner& owner);
  void CheckCpuRequests();

  bool IsSandboxed(const Pod& pod) const;
  Status CheckHandlerPins(const Pod& pod, std::string_view container) const;
  CpuSet WithoutInflating(const Container& container, CpuSet shared) const;

  void FindIneffectiveLatches();
  bool IsUnpinned(const Container& container) const;
  bool IsBeingPinned(const Owner& owner) const;
  std::string WhyUnpinned(const Owner& owner) const;
  void EmitUnpinnedEvent(Pod& pod, const std::string& container, std::string_view reason);

  CpuSet CpusOfClaims(const Container& container) const;
  bool CoversClaims(const Container& container) const;
  CpuSet ClaimedCpus(const Container& container) const;
  Status CheckClaimedCores(const Container& created);
  bool HoldsCores(const Container& container) const;

  std::optional<IsolationLevel> AskedLevel(const Container& container) const;
  std::vector<const Container*> SharersOf(const Container& container) const;
  bool SharesCores(const Container& container) const;
  const ApiPod* MirrorOf(std::string_view static_pod_uid) const;
  Isolation IsolationOf(const Container& container) const;
  Status AdmitIsolation(const Container& created);

  void Reconcile();
  void DropSupersededGrants();
  void AdoptIfPinned(Container& container);
  void AllocateLate(Container& container, bool required);
  CpuSet PossiblyReservedCpus() const;

  CpusetLimits DesiredCpuset(const Container& container) const;
  std::optional<CpusetLimits> NextCpuset(const Container& container) const;
  static void RecordCpuset(Container& container, const CpusetLimits& change);

  NodeAllocator allocator_;
  HandlerSandboxes handlers_;
  std::optional<ApiPods> api_pods_;
  bool restored_ = false;
  bool synchronized_ = false;
  std::map<std::string, Pod, std::less<>> pods_;
  // By id; only those that have not stopped.
  std::map<std::string, Container, std::less<>> containers_;
  std::vector<CoreEvent> events_;
  std::vector<HugePagePool> huge_page_pools_;
  // The members of Unpinned() whose pods have had an event.
  std::set<Owner> reported_unpinned_;
};

}  // namespace assay
