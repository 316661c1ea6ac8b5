#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

// What NFD v0.19 makes of the same files.
namespace assay::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::Pair;

class NfdFiles : public testing::Test {
 protected:
  NfdFiles() { machine_.AddNvidiaGpu("0000:01:00.0", 0); }

  // All but assay's own.
  StringMap LabelsWith(const std::string& worker_configuration) const {
    StringMap labels = AssayJson({"labels", "--root", machine_.root(), "--nfd-config",
                                  files_.Write("worker.conf", worker_configuration)})
                           .ToStringMap();
    std::erase_if(labels, [](const auto& label) { return label.first.starts_with("assay.node/"); });
    return labels;
  }

  StringMap LabelsOfRules(const std::string& text) const {
    const ProcessResult result =
        RunAssay({"rules", "test", "--root", machine_.root(), "-o", "json", "-f", files_.Write("rules.yaml", text)});
    return Yaml(result.output)["labels"].ToStringMap();
  }

  static std::string Object(const std::string& name, const std::string& rules) {
    return "---\nkind: NodeFeatureRule\nmetadata: {name: " + name + "}\nspec:\n  rules:\n" + rules + "\n";
  }

  FakeMachine machine_;
  Tree files_;
};

TEST_F(NfdFiles, ARuleThatFailsAndNeverGaveAnythingWithholdsNothingOfOthers) {
  const std::string others = Object("b", R"(
  - {name: seed, vars: {gpu: "true"}}
  - {name: general, labels: {x.io/general: "true"}, matchFeatures: [{feature: rule.matched, matchExpressions: {storage: {op: DoesNotExist}}}]}
  - {name: count, labelsTemplate: "x.io/count={{ len .rule.matched }}", matchFeatures: [{feature: rule.matched, matchName: {op: Exists}}]})");
  for (const char* failing :
       {"  - {name: f, labelsTemplate: '{{ range .pci.device }}a={{ .sriov_totalvfs }}{{ end }}', matchFeatures: "
        "[{feature: pci.device, matchExpressions: {}}]}",
        "  - {name: f, vars: {storage: x}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: Gt, "
        "value: ['1']}}}]}",
        "  - {name: f, varsTemplate: 'storage={{ now }}'}", "  - {labels: {storage: x}}", "    not a list"}) {
    EXPECT_THAT(LabelsOfRules(Object("a", failing) + others),
                ElementsAre(Pair("x.io/count", "2"), Pair("x.io/general", "true")))
        << failing;
  }
  machine_.Write("/etc/kubernetes/node-feature-discovery/custom.d/broken.yaml", "[");
  EXPECT_THAT(LabelsWith("sources: {custom: [{name: r, labels: {x.io/r: x}, matchFeatures: [{feature: rule.matched, "
                         "matchExpressions: {a: {op: DoesNotExist}}}]}]}"),
              Contains(Key("x.io/r")));
}

TEST_F(NfdFiles, AListKeyWithNoItemsIsAnEmptyList) {
  EXPECT_THAT(LabelsWith("sources:\n  pci:\n"), Contains(Key("feature.node.kubernetes.io/pci-0302_10de.present")));
  EXPECT_THAT(LabelsWith("sources:\n  pci:\n    deviceClassWhitelist:\n    # - '03'\n"),
              Not(Contains(Key(testing::HasSubstr("pci-")))));
  EXPECT_THAT(LabelsWith("core:\n  labelSources:\n"), IsEmpty());
  EXPECT_THAT(LabelsWith("core:\n  featureSources:\n"), Not(Contains(Key(testing::HasSubstr("pci-")))));
  EXPECT_THAT(LabelsWith("core: {labelSources: [fake], featureSources: [fake]}\nsources:\n  fake:\n    labels:\n"),
              IsEmpty());
  EXPECT_EQ(LabelsWith("core:\n  sources:\n"), LabelsWith("")) << "NFD takes this one for not given";
  const std::string rules =
      Object("empty", "") + Object("b", "  - name: r\n    labels: {x.io/r: x}\n    matchAny:\n    - matchFeatures:\n");
  EXPECT_THAT(AssayJson({"rules", "test", "--root", machine_.root(), "-f", files_.Write("rules.yaml", rules)})["labels"]
                  .ToStringMap(),
              ElementsAre(Key("x.io/r")));
}

TEST_F(NfdFiles, AnObjectThatTheApiServerWouldRefuseForAnUnquotedNumberGetsAWarning) {
  const auto warnings = [this](const std::string& text) {
    return RunAssay({"rules", "test", "--root", machine_.root(), "-f", files_.Write("rules.yaml", text)}).errors;
  };
  EXPECT_THAT(warnings(Object("a", "  - {name: r, labels: {x.io/a: 8086}}")),
              testing::HasSubstr(R"(rules.yaml:6: the API server refuses "8086" without quotes)"));
  EXPECT_THAT(warnings(Object("a", "  - {name: r, labels: {x.io/a: '8086'}}")), IsEmpty());
  EXPECT_THAT(warnings("- {name: r, labels: {x.io/a: 8086}}"), IsEmpty());
}

TEST_F(NfdFiles, UnquotedYaml11BooleansAreTrueAndFalse) {
  const std::string rule =
      "- {name: r, labels: {x.io/a: yes, x.io/b: Off, x.io/c: N, x.io/d: 'yes', x.io/e: yEs, x.io/f: "
      "'@rule.matched.true'}, vars: {on: v}}";
  const auto expected = testing::IsSupersetOf(StringMap{{"x.io/a", "true"},
                                                        {"x.io/b", "false"},
                                                        {"x.io/c", "false"},
                                                        {"x.io/d", "yes"},
                                                        {"x.io/e", "yEs"},
                                                        {"x.io/f", "v"}});
  EXPECT_THAT(LabelsWith("sources:\n  custom:\n  " + rule), expected);
  EXPECT_THAT(LabelsOfRules(Object("o", "  " + rule)), expected);
  machine_.Write("/etc/kubernetes/node-feature-discovery/custom.d/rules.yaml", rule);
  EXPECT_THAT(LabelsWith("core: {noPublish: n}"), expected);
}

TEST_F(NfdFiles, AnUnquotedBooleanInAListOfValuesMatchesItsTextToo) {
  EXPECT_THAT(LabelsOfRules(Object("o", R"(
  - {name: seed, vars: {text: "y", truth: "true"}}
  - {name: r, labels: {x.io/r: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {text: {op: In, value: [y]}, truth: {op: In, value: [y]}}}]})")),
              ElementsAre(Key("x.io/r")));
}

}  // namespace
}  // namespace assay::test
