#include "agent/nri/locked_memory.h"

#include <algorithm>
#include <limits>

namespace assay::agent {
namespace {

constexpr const char* kLockedMemoryLimit = "RLIMIT_MEMLOCK";

bool PinsMemory(const nri::LinuxDevice& node) {
  return node.path().starts_with("/dev/infiniband/uverbs") || node.path().starts_with("/dev/vfio/");
}

// While its pod is unknown, any prepared claim may be the container's.
bool MayUseAClaim(const CpusetManager& manager, const std::string& pod_uid, const std::string& container) {
  const ApiPod* spec = manager.SpecOf(pod_uid);
  if (spec == nullptr) return !manager.allocator().ledger().claims.empty();
  return std::ranges::count(spec->claims.uses, container, &ClaimUse::container) > 0;
}

// A runtime in a user namespace may not raise a hard limit, and would fail the container.
bool IsRootlessNode(const HostFs& host) {
  const auto map = host.Attribute("/proc/1/uid_map");
  return map && Words(*map) != std::vector<std::string_view>{"0", "0", "4294967295"};
}

}  // namespace

void LiftLockedMemoryLimit(const HostFs& host, const AllocationStore& store, const std::string& pod_uid,
                           const nri::Container& container, nri::ContainerAdjustment& adjust) {
  if (std::ranges::none_of(container.os().devices(), PinsMemory)) return;
  // Limits are appended and not merged, and the runtime fails a container for which two plugins set the same one.
  const auto is_locked_memory = [](const nri::Rlimit& limit) { return limit.type() == kLockedMemoryLimit; };
  if (std::ranges::any_of(container.rlimits(), is_locked_memory)) return;
  const auto claims = [&](const CpusetManager& manager) { return MayUseAClaim(manager, pod_uid, container.name()); };
  if (!store.Read(claims) || IsRootlessNode(host)) return;
  nri::Rlimit& limit = *adjust.add_rlimits();
  limit.set_type(kLockedMemoryLimit);
  limit.set_hard(std::numeric_limits<uint64_t>::max());
  limit.set_soft(std::numeric_limits<uint64_t>::max());
}

}  // namespace assay::agent
