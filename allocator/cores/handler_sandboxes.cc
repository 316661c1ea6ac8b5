#include "allocator/cores/handler_sandboxes.h"

#include <array>
#include <utility>

#include "lib/base/text.h"

namespace assay {
namespace {

// The names that installers give to handlers.
constexpr auto kUsualHandlerNames = std::to_array<std::pair<std::string_view, SandboxKind>>({
    {"*kata*", SandboxKind::kVirtualMachine},
    {"*firecracker*", SandboxKind::kVirtualMachine},
    {"*gvisor*", SandboxKind::kUserSpaceKernel},
    {"*runsc*", SandboxKind::kUserSpaceKernel},
    {"", SandboxKind::kNone},
    {"runc", SandboxKind::kNone},
    {"crun", SandboxKind::kNone},
    {"nvidia*", SandboxKind::kNone},
});

}  // namespace

std::optional<SandboxKind> HandlerSandboxes::KindOf(std::string_view handler) const {
  if (const auto known = found.find(handler); known != found.end()) return known->second;
  for (const auto& [pattern, kind] : kUsualHandlerNames) {
    if (MatchesWildcard(pattern, handler)) return kind;
  }
  return probed ? std::optional(SandboxKind::kNone) : std::nullopt;
}

std::vector<std::string> HandlerSandboxes::Sandboxed() const {
  std::vector<std::string> names;
  for (const auto& [name, kind] : found) {
    if (kind != SandboxKind::kNone) names.push_back(name);
  }
  return names;
}

}  // namespace assay
