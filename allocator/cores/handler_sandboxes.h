#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/sandbox_kind.h"

namespace assay {

// Which of the node's runtime handlers are sandboxes. NRI gives only a handler's name, and does not wait for the probe
// that reads the runtime's configuration.
struct HandlerSandboxes {
  // Whether that probe has answered, even if with nothing.
  bool probed = false;
  // What it found, by name. The default handler is also here under the empty name.
  std::map<std::string, SandboxKind, std::less<>> found;

  // A handler that the probe has not found is judged by its name. Nothing if that says nothing and the probe is
  // pending.
  std::optional<SandboxKind> KindOf(std::string_view handler) const;
  // Those that were found to be sandboxes.
  std::vector<std::string> Sandboxed() const;

  bool operator==(const HandlerSandboxes&) const = default;
};

}  // namespace assay
