#pragma once

#include <functional>
#include <string>

namespace assay::extender {

// In OCI's spelling. What the node does not say is empty.
struct Platform {
  std::string os;
  std::string architecture;
  std::string variant;

  bool operator==(const Platform&) const = default;
};

struct PlatformVerdict {
  // Why the pod can never run there; empty if it can. Nodes are grouped by this text, so it names none.
  std::string refusal;
  // From 0 to 10.
  int score = 0;
};

// What a pod's images ask of a node. The default asks nothing.
struct PlatformRule {
  // While this is not empty, every node is refused with it. Whoever gave the rule must wake the pod later.
  std::string wait;
  // Called under the view's lock, once for each kind of machine, and again later for a pod that waits.
  std::function<PlatformVerdict(const Platform&)> judge;
};

}  // namespace assay::extender
