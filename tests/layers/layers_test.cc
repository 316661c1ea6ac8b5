// The architecture, checked against the product's includes.
#include <gmock/gmock.h>

#include <filesystem>

#include "lib/base/file.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

// What each layer may include besides itself and lib/base. A file is in the layer of its innermost folder here.
const std::map<std::string, StringSet, std::less<>> kLayers = {
    {"lib/base", {}},
    {"lib/http", {}},
    {"lib/http/server", {}},
    {"lib/kube/api", {}},
    {"lib/kube", {"lib/kube/api", "lib/http"}},
    {"lib/oci", {"lib/http"}},
    {"lib/rpc", {}},
    {"names", {}},
    {"metrics", {"lib/http/server"}},
    {"probes", {"names", "lib/rpc"}},
    {"labels", {"names", "probes", "lib/kube/api"}},
    {"allocator", {"lib/kube/api"}},
    {"publisher", {"labels", "lib/kube", "lib/kube/api"}},
    {"agent/config", {"names", "probes", "labels", "allocator"}},
    {"agent/plan", {"agent/config", "probes", "labels", "allocator", "publisher", "lib/kube", "lib/kube/api"}},
    {"agent/inventory", {"agent/config", "agent/plan", "probes", "labels", "allocator", "lib/kube", "lib/kube/api"}},
    {"agent/isolation", {"allocator", "lib/rpc"}},
    {"agent",
     {"agent/config", "agent/inventory", "agent/isolation", "agent/plan", "names", "probes", "labels", "allocator",
      "publisher", "metrics", "lib/http", "lib/http/server", "lib/kube", "lib/kube/api", "lib/oci", "lib/rpc"}},
    {"extender/core", {"names", "allocator", "lib/kube", "lib/kube/api", "lib/oci"}},
    {"extender/view",
     {"extender/core", "names", "allocator", "metrics", "lib/http", "lib/kube", "lib/kube/api", "lib/oci"}},
    {"extender/certificates", {"metrics", "lib/http", "lib/kube", "lib/kube/api", "lib/oci"}},
    {"extender/scheduler",
     {"extender/certificates", "extender/core", "extender/view", "allocator", "metrics", "lib/http/server", "lib/kube",
      "lib/kube/api"}},
    {"extender/admission",
     {"extender/certificates", "extender/core", "extender/view", "names", "allocator", "metrics", "lib/http",
      "lib/http/server", "lib/kube", "lib/kube/api", "lib/oci"}},
    {"extender/claims", {"extender/core", "names", "metrics", "lib/kube", "lib/kube/api"}},
    {"extender", {"extender/scheduler", "extender/admission", "extender/claims"}},
    {"cli",
     {"agent/config", "agent/inventory", "agent/isolation", "agent/plan", "extender/core", "names", "probes", "labels",
      "allocator", "publisher", "lib/kube", "lib/kube/api", "lib/oci"}},
};

// The files that may include a library's headers, by the beginning of the header's and of the file's path.
const std::vector<std::pair<std::string_view, std::string_view>> kLibraryOwners = {
    {"hwloc", "probes/topology/"},
    {"pci/", "probes/pci/"},
    {"libudev", "probes/"},
    {"prometheus/", "metrics/"},
    {"httplib", "lib/http/server/"},
    {"curl/", "lib/http/"},
    {"CLI/", "lib/base/flags.cc"},
    {"nlohmann/", "lib/base/json.cc"},
    {"yaml-cpp/", "lib/base/yaml.cc"},
    {"xxhash", "agent/resource_topology/"},
    {"nghttp2/", "lib/rpc/"},
    {"mutex", "lib/base/mutex.h"},
    {"shared_mutex", "lib/base/mutex.h"},
};

// Empty for a path outside every layer.
std::string LayerOf(std::string_view path) {
  for (std::string_view folder = DirName(path); folder != "."; folder = DirName(folder)) {
    if (kLayers.contains(folder)) return std::string(folder);
  }
  return "";
}

// What is wrong with the includes in this text.
std::vector<std::string> ViolationsIn(const std::string& path, std::string_view text) {
  const std::string layer = LayerOf(path);
  if (layer.empty()) return {path + " is in no layer"};
  std::vector<std::string> violations;
  for (const std::string_view line : Lines(text)) {
    if (!line.starts_with("#include ")) continue;
    const std::string_view written = Words(line).at(1);
    const std::string_view header = Trim(written, "\"<>");
    bool allowed = true;
    if (written.starts_with('"')) {
      const std::string used = LayerOf(header);
      allowed = used == layer || used == "lib/base" || kLayers.at(layer).contains(used);
    }
    for (const auto& [library, owner] : kLibraryOwners) {
      if (written.starts_with('<') && header.starts_with(library) && !path.starts_with(owner)) allowed = false;
    }
    if (!allowed) violations.push_back(fmt::format("{} may not include {}", path, written));
  }
  return violations;
}

// Every C++ file outside the tests and the build directories, relative to the checkout.
std::vector<std::string> ProductSources() {
  namespace fs = std::filesystem;
  const fs::path root = SourcePath("");
  std::vector<std::string> paths;
  for (auto entry = fs::recursive_directory_iterator(root); entry != fs::recursive_directory_iterator(); ++entry) {
    const std::string path = entry->path().lexically_relative(root);
    const bool build_directory = path == "build" || fs::exists(entry->path() / "CMakeCache.txt");
    if (path == "tests" || path.starts_with('.') || build_directory) entry.disable_recursion_pending();
    if (path.ends_with(".cc") || path.ends_with(".h")) paths.push_back(path);
  }
  return paths;
}

StringSet ReachableFrom(const std::string& layer) {
  StringSet reached = kLayers.at(layer);
  for (const std::string& used : kLayers.at(layer)) reached.merge(ReachableFrom(used));
  return reached;
}

TEST(Layers, EveryProductFileIncludesOnlyWhatItsLayerMay) {
  const std::vector<std::string> paths = ProductSources();
  ASSERT_THAT(paths, testing::Contains("agent/main.cc"));
  for (const std::string& path : paths) {
    EXPECT_THAT(ViolationsIn(path, Must(ReadFile(SourcePath(path), kMiB))), testing::IsEmpty());
  }
}

TEST(Layers, TheExtenderReachesNothingThatProbesAndLibKnowsNothingOfAssay) {
  EXPECT_THAT(ReachableFrom("extender"), testing::Each(testing::Not(testing::AnyOf("probes", "labels", "lib/rpc"))));
  for (const auto& [layer, used] : kLayers) {
    if (!layer.starts_with("lib/")) continue;
    EXPECT_THAT(used, testing::Each(testing::StartsWith("lib/"))) << layer;
  }
}

TEST(Layers, AnIncludeAcrossThemIsFound) {
  EXPECT_THAT(ViolationsIn("extender/core/images/a.cc",
                           "#include <mutex>\n#include \"probes/machine.h\"\n#include \"lib/kube/api/pod.h\"\n"),
              testing::ElementsAre("extender/core/images/a.cc may not include <mutex>",
                                   "extender/core/images/a.cc may not include \"probes/machine.h\""));
  EXPECT_THAT(ViolationsIn("daemonset/a.cc", ""), testing::ElementsAre("daemonset/a.cc is in no layer"));
}

}  // namespace
}  // namespace assay::test
