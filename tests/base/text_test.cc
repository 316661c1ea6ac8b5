#include "lib/base/text.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "lib/base/cpu_set.h"
#include "lib/base/flags.h"
#include "lib/base/names.h"
#include "lib/base/quantity.h"
#include "lib/base/timestamp.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string RandomText(std::mt19937& random, std::string_view alphabet, size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& c : text) c = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
  return text;
}

TEST(Printable, EscapesWhatATerminalWouldObeyAndKeepsOtherUnicode) {
  EXPECT_EQ(Printable("a\x1b[0m\x7f\n\u009b\u202e\u202c \u00e9\u2014"),
            "a\\x1b[0m\\x7f\\n\\u009b\\u202e\\u202c \u00e9\u2014");
}

TEST(FormatTable, PadsNoRowToAVeryWideCell) {
  const std::string wide(100'000, 'x');
  EXPECT_EQ(FormatTable({{"a", "1"}, {wide, "2"}, {"bcd", "3"}}), "a    1\n" + wide + "  2\nbcd  3\n");
}

TEST(Text, LinesReadAlikeHoweverSaved) {
  EXPECT_THAT(Lines("\xEF\xBB\xBFone\r\n\r\ntwo\r\n"), ElementsAre("one", "", "two"));
  EXPECT_THAT(Lines("one\n\ntwo"), ElementsAre("one", "", "two"));
}

TEST(Text, DurationsAreSpelledAsInGo) {
  EXPECT_EQ(ParseDuration("1m30s"), 90s);
  EXPECT_EQ(ParseDuration("1.5h"), 90min);
  EXPECT_EQ(ParseDuration("0"), 0s);
  for (const char* bad : {"", "5", "s", "5 s", "5d", "1..2s", "9999999999h"})
    EXPECT_EQ(ParseDuration(bad), std::nullopt) << bad;
}

TEST(Text, WildcardsMatchWholeTexts) {
  EXPECT_TRUE(MatchesWildcard("a*c*", "abcd"));
  EXPECT_FALSE(MatchesWildcard("ab*bc", "abc"));
  EXPECT_FALSE(MatchesWildcard("a.c", "abc"));
}

TEST(Text, Base64RoundTrips) {
  EXPECT_EQ(EncodeBase64("assay"), "YXNzYXk=");
  EXPECT_EQ(DecodeBase64("YXNz\r\nYXk"), "assay");
  for (const char* text : {"YX!z", "YQ==YQ==", "YXNz----", "YXNzY"})
    EXPECT_EQ(DecodeBase64(text), std::nullopt) << text;
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const std::string bytes = RandomText(random, "", 40);
    EXPECT_EQ(DecodeBase64(EncodeBase64(bytes)), bytes);
  }
}

TEST(Names, AnyTextBecomesAValidLabelValue) {
  EXPECT_EQ(ToLabelValue("Intel(R) Xeon(R) Gold 6330 CPU @ 2.00GHz"), "Intel-R-Xeon-R-Gold-6330-CPU-2.00GHz");
  std::mt19937 random(2);
  for (int i = 0; i < 2000; ++i) {
    const std::string value = ToLabelValue(RandomText(random, "ab1-_. /\xC3\n", 100));
    EXPECT_TRUE(IsLabelValue(value)) << value;
    EXPECT_EQ(ToLabelValue(value), value);
  }
}

TEST(Names, KeysFollowKubernetes) {
  for (const char* good : {"a", "a.b/C_d", "feature.node.kubernetes.io/cpu-cpuid.AVX"})
    EXPECT_TRUE(IsQualifiedName(good)) << good;
  for (const char* bad : {"", "/a", "a/", "A.b/c", "a/b/c", "a..b/c", "a b", "POWER5+"})
    EXPECT_FALSE(IsQualifiedName(bad)) << bad;
  EXPECT_TRUE(InDomain("runtime.assay.node", "assay.node"));
  EXPECT_FALSE(InDomain("notassay.node", "assay.node"));
}

TEST(Quantity, IsComparedByValue) {
  EXPECT_EQ(ParseMilliQuantity("1.5Gi"), 1610612736000);
  EXPECT_EQ(ParseMilliQuantity("100u"), 1);
  EXPECT_EQ(ParseWholeQuantity("2e3"), 2000);
  EXPECT_TRUE(SameQuantity("1024Mi", "1Gi"));
  EXPECT_FALSE(SameQuantity("1G", "1Gi"));
  for (const char* bad : {"", "Gi", "1 ", "1K", "500m", "1e", "9Ei", "1e999", "1.2.3"}) {
    EXPECT_EQ(ParseWholeQuantity(bad), std::nullopt) << bad;
  }
}

TEST(Timestamp, ReadsAnyOffset) {
  EXPECT_EQ(FormatMicroTimestamp(*ParseTimestamp("2025-01-02T05:04:05.25+02:00")), "2025-01-02T03:04:05.250000Z");
  EXPECT_EQ(ParseTimestamp("9999-12-31T23:59:59Z"), WallClock::time_point::max());
  for (const char* bad :
       {"", "2025-02-30T00:00:00Z", "2025-01-02 03:04:05Z", "2025-01-02T03:04:05", "2025-01-02T03:04:05.Z"}) {
    EXPECT_EQ(ParseTimestamp(bad), std::nullopt) << bad;
  }
}

TEST(CpuSet, BehavesAsASetAndRoundTrips) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    std::array<std::set<int>, 2> models;
    std::array<CpuSet, 2> sets;
    for (auto count = random() % 300; count > 0; --count) {
      const int cpu = static_cast<int>(random() % 200);
      models.at(count % 2).insert(cpu);
      sets.at(count % 2).Add(cpu);
    }
    std::vector<int> only_first;
    std::ranges::set_difference(models[0], models[1], std::back_inserter(only_first));
    EXPECT_EQ((sets[0] - sets[1]).Members(), only_first);
    EXPECT_EQ((sets[0] & sets[1]) | (sets[0] - sets[1]), sets[0]);
    EXPECT_EQ(sets[0].Intersects(sets[1]), only_first.size() != models[0].size());
    EXPECT_EQ(Must(CpuSet::Parse(sets[0].ToString())), sets[0]);
  }
}

TEST(CpuSet, AnyTextIsRefusedOrReadFaithfully) {
  EXPECT_EQ(Must(CpuSet::Parse("60-130,2\n")).size(), 72);
  for (const char* bad : {"3-1", "1,", "-1", "a", "0-99999999"})
    EXPECT_THAT(ErrorOf(CpuSet::Parse(bad)), HasSubstr(bad));
  std::mt19937 random(4);
  for (int i = 0; i < 3000; ++i) {
    const auto set = CpuSet::Parse(RandomText(random, "01239,,- ", 8));
    if (!set) continue;
    EXPECT_EQ(Must(CpuSet::Parse(set->ToString())), *set);
  }
}

TEST(Arguments, TakesEverySpelling) {
  const std::vector<Flag> flags = {{"output", "FORMAT", "", 'o'}, {"all", "", ""}};
  const auto parse = [&flags](const std::vector<std::string>& words) { return Arguments::Parse(words, flags); };
  const Arguments arguments = Must(parse({"x", "-oa", "-o", "b", "--output=c", "--output", "d", "--all", "--", "-y"}));
  EXPECT_THAT(arguments.GetAll("output"), ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(arguments.operands(), ElementsAre("x", "-y"));
  EXPECT_THAT(Must(parse({"-o=a", "--output=", "--output", "-b", "-o", "[c,d]", "--output=e=", "--output", ""}))
                  .GetAll("output"),
              ElementsAre("a", "", "-b", "[c,d]", "e=", ""));
  EXPECT_THAT(Must(parse({"[a,b]", "-", "", "/x", "++", "-o", "c", "--", "-o=d", "--all"})).operands(),
              ElementsAre("[a,b]", "-", "", "/x", "++", "-o=d", "--all"));
  EXPECT_EQ(ErrorOf(parse({"--out"})), "unknown flag \"--out\"; see --help");
  EXPECT_EQ(ErrorOf(parse({"-o"})), "--output needs a value: FORMAT");
  EXPECT_EQ(ErrorOf(parse({"--all=false"})), "--all takes no value");
}

}  // namespace
}  // namespace assay::test
