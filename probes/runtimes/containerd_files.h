#pragma once

#include <string>
#include <vector>

#include "probes/runtimes/runtime_config.h"

namespace assay::runtimes {

constexpr int kNewestContainerdFormat = 4;

// One file's part of the CRI plugin's settings. What is empty is not set there.
struct CriSection {
  // The `version` to which the table's name belongs: 1, 2 or 3.
  int format = 0;
  std::string default_handler;
  std::string default_snapshotter;
  std::optional<HandlerSpecs> handlers;
  // From containerd 1's default_runtime and untrusted_workload_runtime.
  HandlerSpecs legacy;
  std::optional<bool> cdi;
  std::optional<std::vector<std::string>> cdi_directories;
};

struct ContainerdFile {
  std::string path;
  // The file's `version`; 0 if it has none.
  int format = 0;
  std::string socket;
  bool disables_cri = false;
  std::optional<bool> nri;
  std::vector<CriSection> sections;
  // From the table of containerd 2's image service: its default, and those by handler.
  std::string default_snapshotter;
  StringMap snapshotters;
  // Only the last file has these, for all of them.
  PluginSettings plugins;
};

// A file and all that it imports, in containerd's order. A missing one is kInvalid, since containerd would not start.
Result<std::vector<ContainerdFile>> ReadContainerdFiles(const HostFs& host, const std::string& path,
                                                        ReadErrors& read_errors);

// A handler's `options`, which are alike in the files and in the running runtime's answer.
void ReadContainerdOptions(const Value& options, HandlerSpec& spec);

// What that release of containerd makes of the files. Where it is unknown, the files' own versions tell what they can.
RuntimeConfig MergeContainerdFiles(const std::vector<ContainerdFile>& files, std::optional<Release> release);

}  // namespace assay::runtimes
