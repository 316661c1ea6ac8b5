#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/sandbox_kind.h"
#include "probes/runtimes/containerd_plugins.h"
#include "probes/runtimes/cri_answer.h"
#include "probes/runtimes/runtime.h"
#include "probes/runtimes/runtime_config.h"

namespace assay::runtimes {

// Where a runtime looks for programs, and which it can run.
struct HandlerEnvironment {
  HostFs host;
  // As OCI images spell it.
  std::string architecture;
  std::vector<std::string> search_path;
  // containerd also looks for shims beside its own program. May be empty.
  std::string runtime_directory;
  // A snapshot holds a handler's programs, but not the shell or the loader that they name.
  bool has_interpreters = false;
  ContainerdPlugins plugins;
};

// Looks for all that `handler.spec` needs, and for `needs`. Adds to the evidence and sets the version; the error is why
// the handler cannot run a pod, and kUnavailable if that could not be found out.
Status CheckHandler(const HandlerEnvironment& environment, const std::vector<std::string>& needs,
                    RuntimeHandler& handler);

// Nothing if the spec does not say how the handler is started.
std::optional<SandboxKind> SandboxKindOf(const HandlerSpec& spec);

// Joins the files, the running runtime's answer and the admin's overrides, and checks each handler. Sorted by name.
std::vector<RuntimeHandler> ResolveHandlers(const HandlerEnvironment& environment, const RuntimeConfig& files,
                                            const std::optional<CriAnswer>& answer, const RuntimeSettings& settings,
                                            ReadErrors& read_errors);

}  // namespace assay::runtimes
