#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/runtimes/containerd_plugins.h"
#include "probes/runtimes/runtime.h"

namespace assay::runtimes {

using HandlerSpecs = std::map<std::string, HandlerSpec, std::less<>>;

// A runtime's handlers and switches, from its files or from the running runtime itself.
struct RuntimeConfig {
  std::vector<std::string> files;
  HandlerSpecs handlers;
  // Handlers that are written where the runtime does not look, with the reason.
  StringMap ignored;
  std::string default_handler;
  std::optional<bool> cdi;
  std::optional<std::vector<std::string>> cdi_directories;
  std::optional<bool> nri;
  std::string default_snapshotter;
  PluginSettings plugins;
};

// Major and minor version.
using Release = std::pair<int, int>;

// From "1.7.24~ds1"; nothing if it does not begin like that.
inline std::optional<Release> ReleaseOf(std::string_view version) {
  const auto parts = Cut(version, '.');
  if (!parts) return std::nullopt;
  const auto major = ParseInteger<int>(parts->first);
  const auto minor = ParseInteger<int>(parts->second.substr(0, parts->second.find_first_not_of("0123456789")));
  return major && minor ? std::optional(Release{*major, *minor}) : std::nullopt;
}

// A runtime's configuration is made of no more files than this.
constexpr size_t kMaxConfigFiles = 256;

}  // namespace assay::runtimes
