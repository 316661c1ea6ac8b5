#include <gmock/gmock.h>

#include <filesystem>

#include "agent/config/config_file.h"
#include "extender/core/images/settings.h"
#include "labels/rules/compatibility.h"
#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/lab/control_plane.h"
#include "tests/schema/key_table.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

namespace fs = std::filesystem;

// By path.
StringMap ManualPages() {
  StringMap pages = {{SourcePath("README.md"), ""}, {SourcePath("CHANGELOG.md"), ""}};
  for (const auto& entry : fs::recursive_directory_iterator(SourcePath("docs"))) {
    if (entry.path().extension() == ".md") pages[entry.path()];
  }
  for (auto& [path, text] : pages) text = Must(ReadFile(path, kMiB));
  return pages;
}

std::vector<std::string> TextsBetween(std::string_view text, std::string_view before, std::string_view after) {
  std::vector<std::string> found;
  for (size_t start = text.find(before); start != std::string_view::npos; start = text.find(before, start)) {
    start += before.size();
    found.emplace_back(text.substr(start, text.find(after, start) - start));
  }
  return found;
}

StringSet AnchorsOf(std::string_view page) {
  StringSet anchors;
  for (const std::string_view line : Lines(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor = Lower(Trim(line, "# "));
    std::ranges::replace(anchor, ' ', '-');
    std::erase_if(anchor, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Manual, HasNoBrokenLink) {
  const StringMap pages = ManualPages();
  for (const auto& [path, text] : pages) {
    for (const std::string& link : TextsBetween(text, "](", ")")) {
      if (link.starts_with("https://")) continue;
      const auto [file, anchor] = Cut(link, '#').value_or(std::pair<std::string_view, std::string_view>(link, ""));
      const std::string target =
          file.empty() ? path : (fs::path(path).parent_path() / file).lexically_normal().string();
      EXPECT_TRUE(fs::exists(target) && (anchor.empty() || AnchorsOf(pages.at(target)).contains(anchor)))
          << path << ": " << link;
    }
  }
}

// Gives the example to whatever it is meant for, which throws if it is wrong.
void TryExample(const ControlPlane& cluster, Value example) {
  const Tree files;
  if (example.is_list()) {
    Value jobs = Value::List();
    for (const Value& job : example.items()) {
      Value checked = Value::Map();
      for (const auto& member : job.members()) {
        // Debian builds Prometheus without this kind of discovery.
        if (member.key != "kubernetes_sd_configs") checked.At(member.key) = member.value;
      }
      jobs.Append(checked);
    }
    const std::string file = files.Write("prometheus.yaml", ToYaml(Value::Map({{"scrape_configs", jobs}})));
    MustRun({"promtool", "check", "config", file});
    return;
  }
  const std::string key = example.members().at(0).key;
  if (key == "affinity" || key == "nodeSelector") {
    example.At("containers") = Yaml("[{name: app, image: app}]");
    example =
        Value::Map({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", Yaml("name: example")}, {"spec", example}});
  }
  const auto is_section = [&key](const ConfigKey& it) { return Split(it.path, '.').front() == key; };
  if (example.Has("kind")) {
    cluster.Kubectl({"create", "--dry-run=server", "--validate=strict", "--filename=-"}, ToJson(example));
  } else if (example.Has("compatibilities")) {
    for (const CompatibilitySet& set : Must(ParseCompatibility(ToYaml(example), "example"))) {
      EXPECT_THAT(set.rules.Errors(), testing::IsEmpty());
    }
  } else if (example.Has("deadline")) {
    files.Write("ca.pem", Must(ReadFile(cluster.ca_path(), kMiB)));
    Must(images::LoadSettings(files.Write("images.yaml", ToYaml(example))));
  } else if (std::ranges::any_of(ConfigKeys(), is_section)) {
    Must(LoadConfig({.config = files.Write("config.yaml", ToYaml(example))}));
    MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"},
            ToJson(Value::Map({{"config", example}})));
  } else {
    MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"}, ToJson(example));
    if (example.Has("config")) Must(LoadConfig({.config = files.Write("config.yaml", ToYaml(example["config"]))}));
  }
}

TEST(Manual, HasOnlyExamplesThatTheApiServerHelmAndTheDaemonAccept) {
  REQUIRE_CLUSTER();
  ControlPlane& cluster = ControlPlane::Shared();
  cluster.InstallCrds();
  cluster.InstallManifests();
  int examples = 0;
  for (const auto& [path, text] : ManualPages()) {
    // Those of the guides are applied by tests/guides.
    if (path.starts_with(SourcePath("docs/guides")) || path == SourcePath("docs/getting-started.md")) continue;
    for (const std::string& block : TextsBetween(text, "```yaml\n", "```")) {
      for (const Value& example : Must(ParseYaml(block, path))) {
        EXPECT_NO_THROW(TryExample(cluster, example)) << path << ":\n" << block;
        ++examples;
      }
    }
  }
  EXPECT_GT(examples, 10);
}

}  // namespace
}  // namespace assay::test
