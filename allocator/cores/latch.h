#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lib/kube/api/pod.h"

// The latch keeps a container that requires cores from starting unpinned. It is an environment variable that is longer
// than execve accepts, so the container's program cannot be executed until the NRI reply that sets the cpuset replaces
// the variable. A pod can set any variable itself, so a latch never earns a container anything but a wait.
namespace assay {

// In a container: the CPUs that were reserved for it when it was created. In a pod's spec: the latch. Every release of
// the daemon sets this variable when it pins, so a rollback strands no pod.
constexpr std::string_view kReservedCpusVariable = "ASSAY_RESERVED_CPUS";
// The kubelet expands the latch from these two, which keeps the pod's spec small.
constexpr std::string_view kLatchTextVariable = "ASSAY_LATCH";
constexpr std::string_view kLatchBlockVariable = "ASSAY_LATCH_BLOCK";
// The latch in a claim's CDI file. It has a name of its own, since CDI appends to a variable that the image or the pod
// sets too, and NRI replaces only the first of two.
constexpr std::string_view kClaimLatchVariable = "ASSAY_CLAIM_LATCH";

// Of the events that say why a latched container does not start.
constexpr std::string_view kLatchEventReason = "CoresLatched";

// The page sizes that Kubernetes nodes have.
constexpr size_t kMinPageBytes = 4096;
constexpr size_t kMaxPageBytes = 65536;

// The length of a value that execve refuses on a kernel with such pages: its MAX_ARG_STRLEN.
constexpr size_t LatchBytes(size_t page_bytes) { return 32 * page_bytes; }
// The same for the kernel that this process runs on.
size_t LocalLatchBytes();

// For the end of a container's `env`, in this order. The latch holds on nodes whose pages are no larger.
std::vector<kube::EnvVar> LatchVariables(size_t page_bytes);
// The length to which the kubelet expands the latch in this container's spec, or 0 if it has none.
size_t LatchBytesIn(const kube::Container& container);

// The value of kClaimLatchVariable, for the kernel that this process runs on.
std::string ClaimLatch();

// Whether a variable, as the runtime has it, is a latch for any page size.
bool IsLatch(std::string_view name, std::string_view value);

}  // namespace assay
