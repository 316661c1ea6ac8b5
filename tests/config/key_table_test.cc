#include "tests/schema/key_table.h"

#include <gmock/gmock.h>

#include "agent/config/config.h"
#include "lib/base/json.h"
#include "names/device_kinds.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

Result<Config> WithKey(std::string_view path, const Value& value) {
  Value document;
  Value* place = &document;
  for (const std::string_view name : Split(path, '.')) place = &place->At(name);
  *place = value;
  Config config;
  ASSAY_TRY(ReadConfig(Field(document, "assay.yaml"), config));
  return config;
}

auto Comparable(const Config& config) {
  const Config::Nfd& nfd = config.nfd;
  return std::tuple(config.RescanInterval(), config.publish_slices, config.offer, config.share, config.mig_strategy,
                    config.vendor_labels, config.ForProbes("", {}), config.cores, config.nri, config.labels.filter,
                    config.labels.nfd_default_labels, config.labels.policy, nfd.rules, nfd.node_features, nfd.adopt,
                    nfd.features_directory, nfd.rules_directory, nfd.grace_period, nfd.resource_topology,
                    nfd.topology_updater);
}

TEST(ConfigKeys, StateTheRealDefaults) {
  for (const ConfigKey& key : ConfigKeys()) {
    if (key.default_value.empty()) continue;
    const Config stated = Must(WithKey(key.path, Yaml(fmt::format("value: {}", key.default_value))["value"]));
    EXPECT_TRUE(Comparable(stated) == Comparable(Config())) << key.path;
  }
}

// The error for an unknown key lists the known ones.
TEST(ConfigKeys, AreExactlyThoseThatAreRead) {
  std::map<std::string, StringSet> by_section;
  for (const ConfigKey& key : ConfigKeys()) {
    std::string section;
    for (const std::string_view name : Split(key.path, '.')) {
      by_section[section].emplace(name);
      section += fmt::format("{}.", name);
    }
  }
  for (const auto& [section, documented] : by_section) {
    const std::string error = ErrorOf(WithKey(section + "unknown", 1));
    StringSet known;
    for (const std::string_view name : Split(std::string_view(error).substr(error.rfind(" are ") + 5), ',')) {
      known.emplace(Trim(name));
    }
    EXPECT_EQ(documented, known) << section;
  }
  ExpectGenerated("docs/reference/settings.md", ConfigReference());
}

// Declared devices always have their classes.
std::vector<std::string> KindsWithOptionalClass() {
  std::vector<std::string> kinds(kDeviceKindNames.begin(), kDeviceKindNames.end());
  std::erase(kinds, ToString(DeviceKind::kDeclared));
  return kinds;
}

TEST(DeviceKinds, AreThoseOfTheChart) {
  EXPECT_THAT(Must(ReadFile(SourcePath("daemonset/chart/templates/_devices.tpl"), kMiB)),
              testing::HasSubstr("\"assay.vendorKinds\" -}}\n" + Join(KindsWithOptionalClass(), " ") + "\n"));
}

// The last of the file's definitions and the list of device kinds are generated; the rest is written by hand.
TEST(ConfigKeys, MakeTheChartsSchema) {
  const std::string path = "daemonset/chart/values.schema.json";
  std::string text = Must(ReadFile(SourcePath(path), kMiB));
  text.resize(text.rfind("\n    \"config\": {"));
  const size_t kinds = text.find("[\"", text.find("\"enum\"", text.find("\"kinds\": {")));
  text.replace(kinds, text.find(']', kinds) - kinds, fmt::format("[\"{}\"", Join(KindsWithOptionalClass(), "\", \"")));
  const Value schema = ConfigSchema();
  std::vector<std::string> lines = {
      R"(      "$comment": "./dev generate writes this from tests/schema/key_table.cc.")"};
  for (const auto& [keyword, value] : schema.members()) {
    if (keyword != "properties") lines.push_back(fmt::format("      {}: {}", ToJson(keyword), ToJson(value)));
  }
  std::vector<std::string> properties;
  for (const auto& [key, value] : schema["properties"].members()) {
    properties.push_back(fmt::format("        {}: {}", ToJson(key), ToJson(value)));
  }
  lines.push_back(fmt::format("      \"properties\": {{\n{}\n      }}", Join(properties, ",\n")));
  ExpectGenerated(path, fmt::format("{}\n    \"config\": {{\n{}\n    }}\n  }}\n}}\n", text, Join(lines, ",\n")));
}

}  // namespace
}  // namespace assay::test
