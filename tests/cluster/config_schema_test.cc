#include <gmock/gmock.h>

#include "agent/config/config.h"
#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/lab/control_plane.h"
#include "tests/schema/key_table.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

ProcessResult RenderWith(const std::string& values) {
  return Must(RunProcess({.arguments = {"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"},
                          .input = values,
                          .deadline = std::chrono::minutes(2)}));
}

// Between them they give every key of every map, but `pools` and `instance`.
constexpr std::string_view kFullConfigurations = R"(
{rescanInterval: 1m, startupTaint: a.io/b, kubeletDir: /k, slices: {publish: "on"}}
--- {labels: {include: ["assay.node/*"], exclude: [a]}, nri: {socket: /s, nodeLabels: [a]}}
--- {nvml: {enabled: "on", driverRoots: [/], timeout: 1s}, devices: {offer: {gpu: never}}}
--- {vendorLabels: "on", devices: {share: {gpu: 2}, migStrategy: single}}
--- {devices: {declared: [{name: a, count: 2, path: /dev/a, containerPath: /dev/b}]}}
--- {devices: {declared: [{name: a, pci: {vendor: "10de", device: ["20b0"], class: "03", address: "*", driver: a}}]}}
--- {devices: {declared: [{name: a, usb: {vendor: "10de", product: "20b0", serial: a}}]}}
--- {runtimes: {enabled: "on", socket: /s, configFile: /c, searchPath: [/p], timeout: 1s}}
--- {runtimes: {handlers: {kata: {state: ready, version: "1", shim: /s, binary: /b, needs: [/n]}}}}
--- {runtimes: {classes: [{name: a, handler: b, version: "1", overhead: {cpu: "1"}, nodeSelector: {a: b}}]}}
--- {runtimes: {classes: [{name: a, tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 1}]}]}}
--- {cores: {enabled: "on", keepShared: 1, systemCpus: "0", confineOthers: "on", namespaces: [a], offerAs: claims}}
--- {nfd: {labels: "on", adopt: "on", instance: a, rules: "on", nodeFeatures: "on", featuresDir: /f, rulesDir: /r, gracePeriod: 1s}}
--- {nfd: {worker: {core: {labelSources: [pci], labelWhiteList: a}, sources: {pci: {deviceLabelFields: [vendor]}}}}}
--- {nfd: {master: {extraLabelNs: [a], denyLabelNs: [a], labelWhiteList: a, enableTaints: "on", autoDefaultNs: "on", noPublish: "on"}}}
--- {nfd: {master: {restrictions: {disableLabels: "on", disableAnnotations: "on", disableExtendedResources: "on",
                                   denyNodeFeatureLabels: "on", allowOverwrite: "on"}}}}
--- {nfd: {master: {restrictions: {nodeFeatureNamespaceSelector: {matchLabels: {a: b},
                                   matchExpressions: [{key: a, operator: In, values: [b]}]}}}}}
)";

constexpr std::string_view kOtherValues = R"([null, true, 0, 3, 70000, -1, 1.5, [], {}, [[]], {a: []},
  "", a, A, "a b", a.b, "*", "(", /a, /dev/.., "/dev/*", "/dev/*/a", "yes", Exists, "1e60", "0-3,8", assay.node, a.io/b,
  assay.node/cpu, "assay.node/c*", "0s", 50ms, 100ms, 0.5s, 60s, 61s, 11m, 1m30s, 9000h])";

// `value` with each of its parts in turn replaced by each of `others`, and each map given an unknown key.
std::vector<Value> Mutations(const Value& value, const Value& others) {
  std::vector<Value> mutations = others.items();
  if (value.is_map()) mutations.emplace_back(value).At("unKnown") = "a";
  for (const auto& [key, member] : value.members()) {
    for (Value& changed : Mutations(member, others)) mutations.emplace_back(value).At(key) = std::move(changed);
  }
  if (value.is_list()) {
    for (Value& changed : Mutations(value.items().at(0), others))
      mutations.push_back(Value::List({std::move(changed)}));
  }
  return mutations;
}

// Where the daemon takes these for text, Helm may have changed what was written.
bool HasWhatHelmRespells(const Value& value) {
  const auto in_member = [](const Value::Member& member) { return HasWhatHelmRespells(member.value); };
  if (std::ranges::any_of(value.members(), in_member) || std::ranges::any_of(value.items(), HasWhatHelmRespells))
    return true;
  return value.kind() == Value::Kind::kNumber || value.kind() == Value::Kind::kBool || value.is_null();
}

// The daemon gets by without a family whose setting is invalid, but Helm can tell the admin in time.
Status ReadWithFamilySettings(const Value& document, Config& config) {
  ASSAY_TRY(ReadConfig(Field(document, "config"), config));
  for (const auto& [family, mode] : config.offer) ASSAY_TRY(mode);
  for (const auto& [family, count] : config.share) ASSAY_TRY(count);
  if (!config.invalid_declared.empty()) return Invalid("{}", config.invalid_declared[0].reason);
  return {};
}

// Helm names each place that is wrong, so one run judges them all, as the pools of one configuration.
std::set<size_t> RefusedByHelm(const std::vector<Value>& configurations) {
  Value values;
  for (const Value& config : configurations) {
    values.At("config").At("pools").Append(
        Value::Map({{"name", "p"}, {"nodeSelector", Value::Map()}, {"config", config}}));
  }
  std::string errors = RenderWith(ToJson(values)).errors;
  // Helm 3 writes paths with dots.
  std::ranges::replace(errors, '.', '/');
  constexpr std::string_view kPools = "config/pools/";
  std::set<size_t> refused;
  for (size_t at = errors.find(kPools); at != std::string::npos; at = errors.find(kPools, at + 1)) {
    refused.insert(std::stoul(errors.substr(at + kPools.size(), 8)));
  }
  return refused;
}

TEST(ConfigSchema, HelmRefusesWhatTheDaemonWouldAndTakesTheRestUnlessItsSpellingIsLost) {
  REQUIRE_CLUSTER();
  const std::vector<Value> samples = Must(ParseYaml(kFullConfigurations, "the samples"));
  std::vector<Value> configurations = samples;
  for (const Value& sample : samples)
    std::ranges::move(Mutations(sample, Yaml(kOtherValues)), std::back_inserter(configurations));
  const std::set<size_t> refused = RefusedByHelm(configurations);
  for (size_t i = 0; i < configurations.size(); ++i) {
    Config config;
    const Status read = ReadWithFamilySettings(configurations[i], config);
    EXPECT_TRUE(read || refused.contains(i)) << ToJson(configurations[i]) << "\n" << ErrorOf(read);
    EXPECT_TRUE(i >= samples.size() || (read && !refused.contains(i))) << ToJson(configurations[i]);
    // These prefixes become part of the admission policy's expressions, so the chart takes only real ones.
    const bool goes_into_policy =
        !config.labels.policy.extra_label_namespaces.empty() && config.labels.policy.extra_label_namespaces[0] != "a";
    EXPECT_TRUE(!read || !refused.contains(i) || HasWhatHelmRespells(configurations[i]) || goes_into_policy)
        << ToJson(configurations[i]);
  }
}

TEST(ConfigSchema, MistakesThatWouldStopEveryNewDaemonAreNamed) {
  REQUIRE_CLUSTER();
  const StringMap mistakes = {
      {"config: {nfd: {master: {enableTaint: true}}}", "enableTaint"},
      {"config: {devices: {offer: {nvidia: never}}}", "nvidia"},
      {"config: {runtimes: {handlers: {kata: {stat: ready}}}}", "stat"},
      {"config: {labels: {include: [assay.node]}}", "include"},
      {"config: {devices: {declared: [{name: twin, path: /dev/a}, {name: twin, path: /dev/b}]}}", "twin"},
      {"config: {pools: [{name: a, nodeSelector: {}, config: {runtimes: {classes: [{name: twin}, {name: twin}]}}}]}",
       "twin"}};
  for (const auto& [values, name] : mistakes) {
    const ProcessResult result = RenderWith(values);
    EXPECT_EQ(result.exit_code, 1) << values;
    EXPECT_THAT(result.errors, HasSubstr(name));
  }
  EXPECT_EQ(RenderWith("config: {labels: {include: [bare]}, nfd: {master: {autoDefaultNs: false}}}").errors, "");
  EXPECT_EQ(RenderWith("config: {labels: {include: [bare]}, nfd: {master: {autoDefaultNs: 'No'}}}").errors, "");
  EXPECT_THAT(RenderWith("config: {labels: {include: [bare]}, nfd: {master: {autoDefaultNs: null}}}").errors,
              HasSubstr("include"));
}

TEST(ConfigSchema, AMappedResourceHasControlNodesWhereItsPluginOrTheAdminGivesThem) {
  REQUIRE_CLUSTER();
  const auto render = [](std::string_view control_nodes) {
    return RenderWith(
        fmt::format("deviceClasses: {{controlNodes: [{}], extendedResources: {{amd.com/gpu: gpu, "
                    "gpu.intel.com/xe: gpu, nvidia.com/gpu: gpu}}}}",
                    control_nodes));
  };
  EXPECT_THAT(render("").output, AllOf(HasSubstr("controlNodes: true, deviceClassName: gpu.amd-com-gpu.assay.node"),
                                       HasSubstr("controlNodes: true, deviceClassName: gpu.gpu-intel-com-xe."),
                                       testing::Not(HasSubstr("deviceClassName: gpu.nvidia"))));
  EXPECT_THAT(render("gpu").output, HasSubstr("controlNodes: true, deviceClassName: gpu.nvidia-com-gpu.assay.node"));
  EXPECT_THAT(render("npu").errors, HasSubstr("there is no class npu"));
}

TEST(ConfigSchema, ANumberInTheWorkersConfigurationThatHasLostItsSpellingIsRefused) {
  REQUIRE_CLUSTER();
  EXPECT_THAT(RenderWith("nfdWorkerConfig: {sources: {pci: {deviceClassWhitelist: ['03', 0200]}}}").errors,
              AllOf(HasSubstr("nfdWorkerConfig.sources.pci.deviceClassWhitelist[1]"), HasSubstr("quotes")));
  const auto with_expression = [](std::string_view expression) {
    return RenderWith(fmt::format("nfdWorkerConfig: {{sources: {{custom: [{{name: a, matchFeatures: [{{feature: f, "
                                  "matchExpressions: {{{}}}}}]}}]}}}}",
                                  expression))
        .errors;
  };
  EXPECT_THAT(with_expression("class: {op: In, value: [0200]}"), HasSubstr("class.value[0]"));
  EXPECT_THAT(with_expression("full: {op: Ge, type: version, value: [5.10]}"), HasSubstr("full.value[0]"));
  EXPECT_EQ(with_expression("major: {op: Gt, value: [5]}"), "");
}

}  // namespace
}  // namespace assay::test
