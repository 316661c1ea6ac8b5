#include <random>

#include "labels/rules/needs.h"
#include "tests/labels/origins.h"
#include "tests/labels/rules/fixtures.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Outcome = RuleTrace::Outcome;

Features Machine() {
  const StringMap gpu = {{"class", "0302"}, {"vendor", "10de"}, {"device", "2330"}};
  return {.flags = {{"cpu.cpuid", {"AVX", "AVX2"}}, {"kernel.loadedmodule", {"nvidia"}}},
          .attributes = {{"cpu.cpuid", {{"AVX10_VERSION", "1"}}},
                         {"cpu.security", {{"sgx.epc", "4096"}, {"sgx.enabled", "true"}}},
                         {"cpu.sst", {}},
                         {"kernel.config", {{"X86", "y"}, {"HZ", "010"}}},
                         {"kernel.version", {{"full", "5.14.0-427.el9.x86_64"}, {"major", "5"}}},
                         {"system.name", {{"nodename", "gpu-7"}}},
                         {"system.dmiid", {{"product_name", "PowerEdge R740"}}}},
          .instances = {{"pci.device", {gpu, gpu, gpu, {{"class", "1200"}, {"vendor", "8086"}, {"device", "09c4"}}}},
                        {"usb.device", {}}}};
}

RuleFile Parse(const std::string& text) { return Must(ParseRuleFile(text, "in/rules.yaml")); }

std::string Object(const std::string& rules, const std::string& name = "o") {
  return "---\nkind: NodeFeatureRule\nmetadata: {name: " + name + "}\nspec:\n rules:\n" + rules + "\n";
}

Evaluation RunFile(const std::string& text, const Features& features = Machine()) {
  // Every rule may have given something before.
  return EvaluateRules(Parse(text).sets, features, {}, {}, {.setting_vars = StringSet{"*"}});
}

Evaluation RunRules(const std::string& rules, const Features& features = Machine()) {
  return RunFile(Object(rules), features);
}

RuleTrace RunTerm(const std::string& term, const Features& features = Machine()) {
  return RunRules(" - {name: r, matchFeatures: [{feature: " + term + "}]}", features).trace.at(0);
}

TEST(RuleOperators, TestAValue) {
  using enum RuleTrace::Outcome;
  const std::vector<std::tuple<std::string, std::string, Outcome>> cases = {
      {"", "Exists", kMatched},
      {"", "DoesNotExist", kNotMatched},
      {"b", "In, value: [a, b]", kMatched},
      {"B", "In, value: [b]", kNotMatched},
      {"c", "NotIn, value: [a]", kMatched},
      {"a", "NotIn, value: [a]", kNotMatched},
      {"xaby", "InRegexp, value: [^q, ab]", kMatched},
      {"xab", "InRegexp, value: [^ab]", kNotMatched},
      {"true", "IsTrue", kMatched},
      {"True", "IsTrue", kNotMatched},
      {"false", "IsFalse", kMatched},
      {"0", "IsFalse", kNotMatched},
      {"010", "Gt, value: ['9']", kMatched},
      {"+9", "Gt, value: ['9']", kNotMatched},
      {"9", "Ge, value: ['9']", kMatched},
      {"8", "Ge, value: ['9']", kNotMatched},
      {"-1", "Lt, value: ['0']", kMatched},
      {"0", "Lt, value: ['0']", kNotMatched},
      {"0", "Le, value: ['0']", kMatched},
      {"1", "Le, value: ['0']", kNotMatched},
      {"2", "GtLt, value: ['1', '3']", kMatched},
      {"3", "GtLt, value: ['1', '3']", kNotMatched},
      {"3", "GeLe, value: ['3', '3']", kMatched},
      {"4", "GeLe, value: ['1', '3']", kNotMatched},
      {"5.15.0-91-generic", "Gt, type: version, value: ['5.15']", kNotMatched},
      {"22.04", "GeLe, type: version, value: [v22.4.0, '22.4+x']", kMatched},
      {"5.14.0-427.el9.x86_64", "Gt, type: version, value: ['5.9']", kMatched},
      {"5.15.167.4-microsoft", "Lt, type: version, value: ['5.15.168']", kMatched},
      {"0x10", "Gt, value: ['1']", kFailed},
      {"rolling", "Gt, type: version, value: ['1']", kFailed},
      {"1", "Gt, value: [a]", kFailed},
      {"1", "Gt, type: float, value: ['0']", kFailed},
      {"2", "GtLt, value: ['3', '1']", kFailed},
      {"1", "Lt", kFailed},
      {"1", "In", kFailed},
      {"1", "Exists, value: [a]", kFailed},
      {"1", "InRegexp, value: ['1', '(']", kFailed},
      {"1", "Equals", kFailed}};
  for (const auto& [value, test, outcome] : cases) {
    const Features features{.attributes = {{"a.b", {{"x", value}}}}};
    EXPECT_EQ(RunTerm("a.b, matchExpressions: {x: {op: " + test + "}}", features).outcome, outcome) << value << test;
  }
}

TEST(RuleTerms, MatchEachTypeOfFeature) {
  for (const std::string term :
       {"CPU.cpuid, matchExpressions: {AVX: {op: Exists}, AVX10_VERSION: {op: Ge, value: ['1']}}",
        "cpu.sst, matchExpressions: {x: {op: DoesNotExist}}", "usb.device", "pci.device, matchExpressions: {}",
        "pci.device, matchName: {op: In, value: [vendor]}", "cpu.cpuid, matchName: {op: InRegexp, value: [VERSION]}"}) {
    EXPECT_EQ(RunTerm(term).outcome, Outcome::kMatched) << term;
  }
}

TEST(RuleTerms, SayWhatFailedAndWhatTheValueWas) {
  const StringMap reasons = {
      {"kernel.version, matchExpressions: {major: {op: Gt, value: ['5']}}", R"(major is "5", wanted Gt ["5"])"},
      {"kernel.version, matchExpressions: {x: {op: NotIn, value: [a]}}", R"(x is absent, wanted NotIn ["a"])"},
      {"cpu.cpuid, matchExpressions: {avx: {op: Exists}}",
       R"(avx is absent, wanted Exists; write "AVX", since case matters)"},
      {"cpu.cpuid, matchExpressions: {AVX: {op: IsTrue}}", "AVX is a flag, wanted IsTrue"},
      {"cpu.cpuid, matchExpressions: {AVX10_VERSION: {op: DoesNotExist}}",
       R"(AVX10_VERSION is "1", wanted DoesNotExist)"},
      {"cpu.rdt, matchExpressions: {x: {op: DoesNotExist}}", "this machine does not have the feature"},
      {"usb.device, matchExpressions: {}", "there are no instances"},
      {"kernel.version, matchName: {op: In, value: [x]}", R"(no name is In ["x"] among [full, major])"},
      {"pci.device, matchExpressions: {vendor: {op: In, value: ['8086']}, class: {op: In, value: ['0302']}, device: "
       "{op: "
       "In, value: [09c4]}}",
       R"(in the closest of 4 instances class is "1200", wanted In ["0302"])"}};
  for (const auto& [term, reason] : reasons) {
    const RuleTrace trace = RunTerm(term);
    EXPECT_EQ(trace.outcome, Outcome::kNotMatched) << term;
    EXPECT_THAT(trace.terms, ElementsAre(TermTrace{"matchFeatures[0]", term.substr(0, term.find(',')), reason}));
  }
}

TEST(RuleTemplates, SeeEveryMatchingEntryTermAndInstance) {
  const Desired desired = RunRules(R"(
 - name: two entries
   labelsTemplate: "{{ range .pci.device }}any-{{ .vendor }}=true\n{{ end }}"
   matchAny:
   - matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]
   - matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: ["8086"]}}}]
 - name: two terms
   labelsTemplate: "{{ range .pci.device }}class-{{ .class }}=true\r\n{{ end }}"
   matchFeatures:
   - {feature: pci.device, matchExpressions: {class: {op: InRegexp, value: [^03]}}}
   - {feature: pci.device, matchExpressions: {class: {op: InRegexp, value: [^12]}}}
 - name: the count is not overwritten by the run for matchFeatures
   labelsTemplate: "count={{ len .pci.device }}\nstatic=no"
   labels: {static: wins}
   matchAny: [{matchFeatures: [{feature: pci.device, matchExpressions: {device: {op: In, value: ["2330"]}}}]}]
   matchFeatures: [{feature: kernel.loadedmodule, matchExpressions: {nvidia: {op: Exists}}}]
 - name: product
   labelsTemplate: 'product={{ (first .system.dmiid).Value | replace " " "-" }}'
   matchFeatures: [{feature: system.dmiid, matchExpressions: {product_name: {op: Exists}}}])")
                              .desired;
  EXPECT_THAT(Listed(desired.labels),
              ElementsAre("any-10de=true", "any-8086=true", "class-0302=true", "class-1200=true", "count=3",
                          "product=PowerEdge-R740", "static=wins"));
  EXPECT_EQ(ProblemsOf(desired), "");
}

TEST(RuleTemplates, ShareALimitWithinOneObjectOnly) {
  const std::string rule = "labelsTemplate: 'a={{ repeat 250000 `x` }}', matchFeatures: [{feature: cpu.sst}]}\n";
  std::string rules;
  for (int i = 0; i < 6; ++i) rules += " - {name: r, " + rule;
  const Evaluation result = RunFile(Object(rules) + Object(" - {name: r, " + rule, "p"));
  EXPECT_THAT(test::IncompleteOrigins(result.desired), ElementsAre("rule/o/r#6"));
}

TEST(RuleDiagnostics, AMissingFeatureIsSilentAndAnUnheardOfOneIsNamed) {
  const Desired desired = RunRules(R"(
 - {name: a, labels: {a: x}, matchAny: [{matchFeatures: [{feature: other.tool}]}, {matchFeatures: [{feature: cpu.sst}]}]}
 - {name: b, labels: {b: x}, matchAny: [{matchFeatures: [{feature: memory.nv}]}, {matchFeatures: [{feature: assay.x}]}]}
 - {name: c, labels: {c: x}, matchFeatures: [{feature: memory.nv}, {feature: kubernetes.label}]})")
                              .desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("a=x"));
  EXPECT_THAT(test::IncompleteOrigins(desired), IsEmpty());
  EXPECT_THAT(desired.problems,
              ElementsAre(testing::FieldsAre("rule/o/c", HasSubstr(R"("kubernetes.label" is not a feature)"))));
}

TEST(RuleOutputs, LaterObjectsByNameWinAndReferBack) {
  const Desired desired =
      RunFile(Object(R"(
 - name: second
   labels: {k: second, late: "@rule.matched.v", epc: "@cpu.security.sgx.epc", lost: "@cpu.security.nothing"}
   annotations: {note: "@kept"}
   matchFeatures: [{feature: rule.matched, matchExpressions: {v: {op: In, value: [one]}, custom: {op: DoesNotExist}}}]
 - {name: third, vars: {v: two}})",
                     "b") +
              Object(" - {name: first, labels: {feature.node.kubernetes.io/k: first}, vars: {v: one}}", "a") +
              "---\n- {name: own, vars: {custom: x}}")
          .desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("epc=4096", "k=second", "late=two"));
  EXPECT_EQ(desired.labels.begin()->second.origin, "rule/b/second");
  EXPECT_THAT(Listed(desired.annotations), ElementsAre("note=@kept"));
  EXPECT_THAT(ProblemsOf(desired), HasSubstr(R"(cpu.security has no element "nothing")"));
}

TEST(UndecidedRules, ABrokenRuleCostsOnlyItselfAndWhatAsksForIt) {
  const Desired desired = RunRules(R"( - {name: good, vars: {good: x}}
 - {name: "broken*", labels: {broken: x}, matchFeatures: [{feature: a.b, matchExpressions: {x: {op: Is}}}]}
 - {name: dependent, labels: {d: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {broken: {op: DoesNotExist}}}]}
 - {name: independent, labels: {i: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {other: {op: DoesNotExist}}}]}
 - {name: fails, labels: {f: x}, labelsTemplate: no-value, matchFeatures: [{feature: cpu.sst}]}
 - {name: after, labels: {a: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {other: {op: DoesNotExist}}}]}
 - {name: sure, labels: {s: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {good: {op: Exists}}}]})")
                              .desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("i=x", "s=x"));
  EXPECT_THAT(test::IncompleteOrigins(desired), UnorderedElementsAre("rule/o/broken_", "rule/o/dependent",
                                                                     "rule/o/fails", "rule/o/after", "rule/o/sure"));
  EXPECT_THAT(
      desired.problems,
      ElementsAre(
          testing::FieldsAre(
              "rule/o/broken_",
              HasSubstr(
                  "in/rules.yaml:7: spec.rules[1].matchFeatures[0].matchExpressions.x.op: \"Is\" is not an operator")),
          testing::FieldsAre("rule/o/fails", HasSubstr("each line must be KEY=VALUE"))));
}

TEST(UndecidedRules, APartlyReadFeatureProvesPresenceButNeitherAbsenceNorACount) {
  Features features = Machine();
  features.unknown = {"pci.device", "memory.numa"};
  const Desired desired = RunRules(R"(
 - {name: there, labels: {t: x}, labelsTemplate: "n={{ len .pci.device }}", matchFeatures: [{feature: pci.device, matchExpressions: {}}]}
 - {name: absent, labels: {a: x}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [15b3]}}}]}
 - {name: settled, labels: {s: x}, matchFeatures: [{feature: memory.numa}, {feature: memory.nv}]}
 - {name: value, labels: {v: "@memory.numa.node_count"}})",
                                   features)
                              .desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("t=x"));
  EXPECT_THAT(test::IncompleteOrigins(desired), UnorderedElementsAre("rule/o/there", "rule/o/absent", "rule/o/value"));
  EXPECT_EQ(ProblemsOf(desired), "");
}

TEST(UndecidedRules, AFaultyEntryThatIsNeverReachedCostsNoLabel) {
  const Desired desired = RunRules(R"( - name: r
   labels: {a: x}
   matchAny: [{matchFeatures: [{feature: cpu.sst}]}, {matchFeatures: [{feature: cpu.sst, matchName: {op: In}}]}])")
                              .desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("a=x"));
  EXPECT_THAT(ProblemsOf(desired), HasSubstr("In needs at least one value"));
}

TEST(LastGoodRules, StandInUntilTheRuleIsFixedOrDeleted) {
  RuleSet stored;
  const auto apply = [&stored](const std::string& rules) {
    stored = KeepLastGood(stored, Parse(Object(rules)).sets.at(0));
    return EvaluateRules({stored}, Machine()).desired;
  };
  apply(" - {name: a, labels: {a: one}}\n - {name: b, labels: {b: one}}");
  for (const std::string broken : {"name: a, labels: [x]", "name: a, labelsTemplate: '{{'", "nmae: a"}) {
    const Desired desired = apply(" - {" + broken + "}\n - {name: b, labels: {b: two}}");
    EXPECT_THAT(Listed(desired.labels), ElementsAre("a=one", "b=two")) << broken;
    EXPECT_THAT(ProblemsOf(desired), HasSubstr("the last good version is in use"));
  }
  const Desired unreadable = apply("  not a list");
  EXPECT_THAT(Listed(unreadable.labels), ElementsAre("a=one", "b=two"));
  EXPECT_TRUE(unreadable.IsUndecided("rule/o/any"));
  const Desired fixed = apply(" - {name: a, labels: {a: three}}");
  EXPECT_EQ(fixed, (Desired{.labels = {{"feature.node.kubernetes.io/a", {"three", "rule/o/a"}}}}));
}

TEST(CustomRules, TakeShortFormsAndTheLegacyForm) {
  const Desired desired = RunFile(R"(
Sources:
  custom:
  - {name: list, labels: {list: true}, matchfeatures: [{feature: kernel.config, matchExpressions: [HZ, X86=y]}]}
  - name: map
    labels: {map: x}
    taints: [{key: example.com/a, effect: NoExecute}]
    matchFeatures: [{feature: pci.device, matchExpressions: {device: , vendor: 8086, class: {op: Gt, value: 9}}}]
  - {name: old, value: v, matchOn: [{loadedKMod: [none]}, {kConfig: [X86=true], cpuId: [AVX], nodename: [^gpu-]}]}
  - {name: example.com/old, matchOn: [{pciId: {vendor: [10de]}}]}
  - {name: unmet, labels: {unmet: x}, matchOn: [{loadedKMod: [nvidia, none]}]}
  - {name: rdma, labels: {no-rdma: x}, matchFeatures: [{feature: rule.matched, matchExpressions: {rdma.capable: {op: DoesNotExist}}}]}
)")
                              .desired;
  EXPECT_THAT(Listed(desired.labels),
              ElementsAre("custom-old=v", "example.com/old=true", "list=true", "map=x", "no-rdma=x"));
  EXPECT_THAT(desired.taints, IsEmpty());
  EXPECT_THAT(desired.problems, ElementsAre(testing::FieldsAre("custom/config/map", HasSubstr("taints: unknown key"))));
}

TEST(RuleFiles, TellKindsApart) {
  const RuleFile file = Parse(
      "\xEF\xBB\xBFkind: List\r\nitems:\r\n- {kind: NodeFeatureRule, metadata: {name: a}, spec: {rules: []}}\r\n"
      "- {apiVersion: v1, kind: ConfigMap}\r\n---\r\n"
      R"({"kind": "NodeFeatureRuleList", "items": [{"metadata": {"name": "b"}, "spec": {"rules": [{"name": "r"}]}}]})"
      "\n---\n- {name: r, matchFeature: []}\n---\nkind: NodeFeature\n---\nname: stray\n");
  ASSERT_EQ(file.sets.size(), 3U);
  EXPECT_EQ(file.sets[1].rules.at(0).origin, "rule/b/r");
  EXPECT_THAT(file.sets[2].Errors(),
              ElementsAre(testing::FieldsAre("custom/rules.yaml/r", HasSubstr("matchFeature: unknown key"))));
  EXPECT_EQ(file.node_features.size(), 1U);
  EXPECT_THAT(file.skipped, ElementsAre(HasSubstr(R"(rules.yaml:4: items[1]: skipped: kind "ConfigMap")"),
                                        HasSubstr("expected a NodeFeatureRule")));
}

TEST(RuleFiles, BoundTheirPatterns) {
  const std::string patterns = Join(std::vector<std::string>(2001, "a"), ",");
  EXPECT_THAT(RunTerm("cpu.sst, matchName: {op: InRegexp, value: [" + patterns + "]}").error.value().message,
              HasSubstr("more patterns"));
  EXPECT_THAT(RunTerm(R"(cpu.sst, matchName: {op: InRegexp, value: ['\pL{999}']})").error.value().message,
              HasSubstr("too large"));
}

class RuleFileProperty : public testing::TestWithParam<unsigned> {};

TEST_P(RuleFileProperty, DamageToOneRuleLeavesItsNeighbourAlone) {
  const std::vector<std::string> words = {"name",
                                          "labels",
                                          "vars",
                                          "labelsTemplate",
                                          "taints",
                                          "matchAny",
                                          "matchFeatures",
                                          "feature",
                                          "matchExpressions",
                                          "matchName",
                                          "op",
                                          "value",
                                          "In",
                                          "Gt",
                                          "pci.device",
                                          "'@a.b.c'",
                                          "'{{'",
                                          "~",
                                          "1"};
  std::mt19937 random(GetParam());
  const auto word = [&] { return words[random() % words.size()]; };
  const std::function<std::string(unsigned)> value = [&](unsigned depth) {
    if (depth == 0 || random() % 4 == 0) return word();
    return random() % 2 ? "[" + value(depth - 1) + "]" : "{" + words[random() % 12] + ": " + value(depth - 1) + "}";
  };
  for (int round = 0; round < 300; ++round) {
    const std::string rules = " - {name: odd, " + words[1 + random() % 6] + ": " + value(5) + "}\n - " + value(3) +
                              "\n - {name: good, labels: {good: x}}";
    const Evaluation result = RunFile(round % 2 ? Object(rules) : rules);
    ASSERT_EQ(result.trace.size(), 3U) << rules;
    EXPECT_THAT(Listed(result.desired.labels), testing::Contains("good=x")) << rules;
    EXPECT_EQ(result.trace[0].outcome == Outcome::kFailed,
              result.desired.incomplete_sources.origins.contains(result.trace[0].origin))
        << rules;
  }
}
INSTANTIATE_TEST_SUITE_P(Seeds, RuleFileProperty, testing::Values(1U));

TEST(RuleNeeds, NameOnlyTheKernelOptionsThatRulesAskFor) {
  const auto needs_of = [](const std::string& rule) {
    NfdNeeds needs;
    AddNeeds(Parse(Object(" - {name: r, " + rule + "}")).sets.at(0), needs);
    return needs;
  };
  const NfdNeeds some = needs_of(R"(labels: {hz: "@kernel.config.HZ"}, labelsTemplate: "a=@cpu.model.{{ 1 }}",
    matchFeatures: [{feature: Kernel.Config, matchExpressions: {X86: {op: Exists}}}, {feature: pci.device, matchExpressions: {class: {op: Exists}}}])");
  EXPECT_THAT(some.ElementsOf("kernel.config"), ElementsAre("HZ", "X86"));
  EXPECT_FALSE(some.WantsAllOf("kernel.config"));
  EXPECT_TRUE(some.WantsAllOf("pci.device"));
  EXPECT_TRUE(some.WantsAllOf("cpu.model"));
  EXPECT_FALSE(some.Wants("usb.device"));
  EXPECT_TRUE(
      needs_of("matchFeatures: [{feature: kernel.config, matchName: {op: Exists}}]").WantsAllOf("kernel.config"));
  EXPECT_EQ(needs_of("labelsTemplate: 'a=@{{ 1 }}'"), NfdNeeds::Everything());
}

TEST(RuleScale, CountsAThousandFunctionsAndFindsOneOptionInTenThousand) {
  Features features{.instances = {{"pci.device", std::vector<StringMap>(1000, StringMap{{"vendor", "15b3"}})}}};
  for (int i = 0; i < 10'000; ++i) features.attributes["kernel.config"]["OPTION_" + std::to_string(i)] = "y";
  EXPECT_THAT(Listed(RunRules(R"( - name: r
   labelsTemplate: "n={{ len .pci.device }}\n{{ range .kernel.config }}{{ .Name }}={{ .Value }}{{ end }}"
   matchFeatures:
   - {feature: pci.device, matchExpressions: {vendor: {op: Exists}}}
   - {feature: kernel.config, matchName: {op: InRegexp, value: [_9999$]}})",
                              features)
                         .desired.labels),
              ElementsAre("OPTION_9999=y", "n=1000"));
}

std::vector<NodeFeature> NodeFeatures(const StringMap& bodies_by_metadata) {
  std::string text;
  for (const auto& [metadata, spec] : bodies_by_metadata) {
    text += fmt::format("---\nkind: NodeFeature\nmetadata: {{labels: {{{}: gpu-7}}, {}}}\nspec: {}\n",
                        kNodeFeatureNodeLabel, metadata, spec);
  }
  return Parse(text).node_features;
}

TEST(NodeFeatureMerge, FollowsNfdsOrder) {
  Features features = Machine();
  Desired labels = MergeNodeFeatures(
      NodeFeatures(
          {{"name: z, namespace: node-feature-discovery",
            "{labels: {feature.node.kubernetes.io/k: home, h: '@x.y.z'}}"},
           {"name: gpu-7, namespace: a",
            "{labels: {k: last}, features: {attributes: {x.y: {elements: {z: v}}, assay.gpu: {elements: {}}}}}"},
           {"name: a, namespace: z",
            "{labels: {k: first}, features: {instances: {pci.device: {elements: [{attributes: {}}]}}}}"},
           {"name: bad, namespace: z", "{labels: [k]}"}}),
      features, {});
  const Desired desired = EvaluateRules({}, features, {}, std::move(labels)).desired;
  EXPECT_THAT(Listed(desired.labels), ElementsAre("h=v", "k=last"));
  EXPECT_EQ(features.instances["pci.device"].size(), 5U);
  EXPECT_FALSE(features.attributes.contains("assay.gpu"));
  EXPECT_THAT(test::IncompleteOrigins(desired), ElementsAre("nodefeature/z/bad"));
}

TEST(NodeFeatureMerge, WhatNfdsWorkerLeftNeverOverridesWhatIsProbed) {
  for (const std::string metadata :
       {"name: gpu-7", "name: x, annotations: {nfd.node.kubernetes.io/worker.version: v0.19.0}"}) {
    Features features = Machine();
    const Desired desired =
        MergeNodeFeatures(NodeFeatures({{"namespace: nfd, " + metadata,
                                         "{labels: {kernel-version.full: '4.1'}, features: {attributes: "
                                         "{kernel.version: {elements: {full: '4.1'}}}}}"}}),
                          features, {});
    EXPECT_EQ(features, Machine());
    EXPECT_THAT(desired.labels, IsEmpty());
    EXPECT_THAT(desired.problems,
                ElementsAre(testing::FieldsAre(testing::StartsWith("nodefeature/nfd/"), HasSubstr(R"(kernel "4.1")"))));
  }
}

TEST(NodeFeatureMerge, ObeysTheRestrictions) {
  auto objects = NodeFeatures({{"name: a, namespace: a", "{labels: {a: x}, features: {flags: {a.a: {elements: {}}}}}"},
                               {"name: b, namespace: b", "{labels: {b: x}}"}});
  Features features;
  const auto merge = [&](const std::string& restrictions) {
    return MergeNodeFeatures(objects, features,
                             Must(ReadPublishPolicy(Field(Yaml("restrictions: " + restrictions), "f"))));
  };
  EXPECT_THAT(merge("{denyNodeFeatureLabels: true}").labels, IsEmpty());
  EXPECT_TRUE(features.flags.contains("a.a"));
  EXPECT_THAT(Listed(merge("{nodeFeatureNamespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, "
                           "operator: NotIn, values: [a]}]}}")
                         .labels),
              ElementsAre("b=x"));
  objects[0].namespace_labels = StringMap{{"trusted", "yes"}};
  const Desired by_label = merge("{nodeFeatureNamespaceSelector: {matchLabels: {trusted: 'yes'}}}");
  EXPECT_THAT(Listed(by_label.labels), ElementsAre("a=x"));
  EXPECT_THAT(test::IncompleteOrigins(by_label), ElementsAre("nodefeature/b/b"));
}

}  // namespace
}  // namespace assay::test
