#pragma once

#include <cstdint>

namespace assay {

// What a runtime handler puts between a container and the host's kernel. A sandbox ignores the container's cpuset.
enum class SandboxKind : uint8_t {
  kNone,
  // As gVisor.
  kUserSpaceKernel,
  // As Kata Containers.
  kVirtualMachine,
};

}  // namespace assay
