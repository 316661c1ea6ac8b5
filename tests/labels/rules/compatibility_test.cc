#include "labels/rules/compatibility.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "lib/base/json.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

std::string FlagTerm(std::string_view feature, std::string_view flag) {
  return fmt::format("{{feature: {}, matchExpressions: {{{}: {{op: Exists}}}}}}", feature, flag);
}

std::string RuleNeeding(std::string_view feature, std::string_view flag, std::string_view more = "") {
  return fmt::format("{{name: r, matchFeatures: [{}], {}}}", FlagTerm(feature, flag), more);
}

// Of each set, on a CPU that has only AVX.
std::vector<Compatibility> ResultsOfSets(const std::string& sets) {
  const auto parsed = Must(ParseCompatibility("compatibilities: [" + sets + "]", "f"));
  std::vector<Compatibility> results;
  for (const SetCheck& check : CheckCompatibility(parsed, {.flags = {{"cpu.cpuid", {"AVX"}}}})) {
    results.push_back(check.result);
  }
  return results;
}

TEST(CompatibilitySets, AFaultOfTheDocumentIsNamed) {
  const auto error = [](const std::string& text) { return ErrorOf(ParseCompatibility(text, "f")); };
  EXPECT_THAT(error(""), testing::HasSubstr("f: holds 0 YAML documents"));
  EXPECT_THAT(error("version: v1alpha1"), testing::HasSubstr("compatibilities: is required"));
  EXPECT_THAT(error("compatibilities: []"), testing::HasSubstr("from 1 to 64 sets"));
  EXPECT_THAT(error("compatibilities: [" + Join(std::vector<std::string>(65, "{rules: []}"), ",") + "]"),
              testing::HasSubstr("from 1 to 64 sets"));
  EXPECT_THAT(error(std::string(kMiB + 1, '#')), testing::HasSubstr("larger than the limit"));
}

TEST(CompatibilitySets, AnInvalidSetOrRuleIsUnknownAndCostsOnlyItself) {
  using enum Compatibility;
  const std::string fits = RuleNeeding("cpu.cpuid", "AVX");
  EXPECT_THAT(ResultsOfSets("7, {rule: []}, {weight: x, rules: []}, {rules: [{name: a, matchFeature: []}]}, " +
                            fmt::format("{{rules: [{{name: a, matchAny: 1}}, {}]}}, {{Rules: [{}], future: 1}}",
                                        RuleNeeding("cpu.cpuid", "SVE"), fits)),
              testing::ElementsAre(kUnknown, kUnknown, kUnknown, kUnknown, kIncompatible, kCompatible));
}

TEST(CompatibilitySets, ARuleWhoseVarsALaterOneTestsNeedNotMatch) {
  using enum Compatibility;
  const std::string x86 = RuleNeeding("cpu.cpuid", "AVX", "vars: {x86: a}");
  const std::string arm = RuleNeeding("cpu.cpuid", "SVE", "vars: {arm: a}");
  const std::string either =
      "{name: e, matchFeatures: [{feature: rule.matched, matchName: {op: In, value: [x86, arm]}}]}";
  const auto set = [](const std::vector<std::string>& rules) { return "{rules: [" + Join(rules, ",") + "]},"; };
  EXPECT_THAT(ResultsOfSets(set({x86, arm, either})), testing::ElementsAre(kCompatible));
  EXPECT_THAT(ResultsOfSets(set({x86, arm, RuleNeeding("rule.matched", "x86")})), testing::ElementsAre(kIncompatible))
      << "nothing tests arm, so its rule is a requirement";
  EXPECT_THAT(ResultsOfSets(set({x86, arm}) + set({either})), testing::ElementsAre(kIncompatible, kCompatible))
      << "vars carry over";
  EXPECT_THAT(ResultsOfSets(set({"{name: bad, vars: {v: a}, matchAny: 1}", RuleNeeding("rule.matched", "v")})),
              testing::ElementsAre(kUnknown));
}

// A document whose terms each need one flag, and what it must come to on a machine with f0 to f7.
struct RandomRequirements {
  std::string text = "version: v1alpha1\ncompatibilities:\n";
  std::vector<size_t> misses_by_set;

  explicit RandomRequirements(std::mt19937& random) {
    for (auto sets = 1 + random() % 3; sets > 0; --sets) {
      text += "- rules:\n";
      size_t& misses = misses_by_set.emplace_back();
      for (auto rules = 1 + random() % 3; rules > 0; --rules) {
        text += "  - name: r  # a comment\n    matchFeatures:\n";
        for (auto terms = 1 + random() % 3; terms > 0; --terms) {
          const auto flag = random() % 10;
          if (flag >= 8) ++misses;
          text += fmt::format("    - {}\n", FlagTerm("cpu.cpuid", fmt::format("f{}", flag)));
        }
      }
    }
  }
};

TEST(CompatibilitySets, RandomDocumentsNameEveryMissInAnySpellingAndAreNeverWrongOnPartialFacts) {
  const Features whole{.flags = {{"cpu.cpuid", {"f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7"}}}};
  const Features partial{.flags = {{"cpu.cpuid", {"f0", "f1", "f2", "f3", "f4", "f5"}}}, .unknown = {"cpu.cpuid"}};
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const RandomRequirements wanted(random);
    const bool fits = std::ranges::count(wanted.misses_by_set, 0U) > 0;
    const std::string from_windows = "\xEF\xBB\xBF" + Join(Split(wanted.text, '\n'), "\r\n");
    for (const std::string& text : {wanted.text, from_windows, ToJson(Yaml(wanted.text))}) {
      SCOPED_TRACE(text);
      const auto sets = Must(ParseCompatibility(text, "f"));
      const std::vector<SetCheck> checks = CheckCompatibility(sets, whole);
      std::vector<size_t> misses;
      for (const SetCheck& check : checks) {
        size_t& count = misses.emplace_back();
        for (const RuleCheck& rule : check.rules) count += rule.trace.terms.size();
      }
      ASSERT_EQ(misses, wanted.misses_by_set);
      ASSERT_EQ(BestOf(checks), fits ? Compatibility::kCompatible : Compatibility::kIncompatible);
      ASSERT_THAT(BestOf(CheckCompatibility(sets, partial)), testing::AnyOf(BestOf(checks), Compatibility::kUnknown));
    }
  }
}

}  // namespace
}  // namespace assay::test
