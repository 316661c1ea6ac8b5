#include <gmock/gmock.h>

#include <array>
#include <random>

#include "probes/nfd/local_files.h"
#include "probes/nfd/local_grace.h"
#include "tests/support/tree.h"

namespace assay {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;

WallClock::time_point At(int second) { return WallClock::time_point(seconds(1'800'000'000 + second)); }

std::string ExpiresAt(int second) { return fmt::format("# +expiry-time={}\n", FormatTimestamp(At(second))); }

LocalFile Parse(std::string_view text, int second = 0) { return ParseLocalFile(text, "gfd", At(second)); }

StringMap Texts(const LocalValues& values) {
  StringMap texts;
  for (const auto& [key, value] : values) texts[key] = value.text;
  return texts;
}

TEST(LocalFile, ReadsKeysAndValuesAsWritten) {
  const LocalFile file = Parse("# note\n\n  flag  \nempty=\nnvidia.com/a=b=c\nspaced = x\n#+no-label\nflag=2 # kept");
  const StringMap expected = {{"flag", "2 # kept"}, {"empty", ""}, {"nvidia.com/a", "b=c"}, {"spaced ", " x"}};
  EXPECT_EQ(Texts(file.labels), expected);
  EXPECT_EQ(Texts(file.features), expected);
  EXPECT_EQ(Texts(Parse("flag").labels), (StringMap{{"flag", "true"}}));
}

TEST(LocalFile, DirectivesHoldBackTheNextLineOnly) {
  const LocalFile file = Parse("a\n# +no-label\n# note\na=2\n# +no-feature\nb\nc\n");
  EXPECT_THAT(file.labels, ElementsAre(Key("b"), Key("c")));
  EXPECT_EQ(Texts(file.features), (StringMap{{"a", "2"}, {"c", "true"}}));
}

TEST(LocalFile, ExpiryCoversLinesUpToTheNextValidOne) {
  const std::string text = "always\n" + ExpiresAt(2) + "soon\n# +expiry-time=never\nsoon2\n" + ExpiresAt(9) + "late\n";
  EXPECT_EQ(Parse(text, 1).labels.size(), 4);
  EXPECT_EQ(Parse(text, 1).next_expiry, At(2));
  EXPECT_THAT(Parse(text, 2).labels, ElementsAre(Key("always"), Key("late")));
  EXPECT_EQ(Parse(text, 2).next_expiry, At(9));
  EXPECT_EQ(Parse(text, 9).next_expiry, std::nullopt);
}

TEST(LocalFile, ExpiredLineUsesUpItsDirective) {
  EXPECT_THAT(Parse(ExpiresAt(-1) + "# +no-label\nold\n" + ExpiresAt(9) + "live").labels, ElementsAre(Key("live")));
}

TEST(LocalFile, BadLineCostsOnlyItself) {
  const LocalFile file = Parse("# +label-prefix=x\n=1\n# +expiry-time=tomorrow\ngood\n");
  EXPECT_THAT(file.labels, ElementsAre(Key("good")));
  EXPECT_THAT(file.problems, ElementsAre(HasSubstr("gfd:1: unknown directive \"label-prefix\""),
                                         HasSubstr("gfd:2: the line has no key"), HasSubstr("gfd:3: expiry-time")));
  EXPECT_EQ(Parse(Join(std::vector<std::string>(1000, "="), "\n")).problems.size(), 17);
}

TEST(LocalFile, WayOfSavingMakesNoDifferenceAndOnlyExpiryChangesTheResult) {
  const std::array<std::string, 12> pieces = {"a",          "a=1",       "b=",          "c=x=y",         "=",
                                              "",           "# +",       "# +no-label", "# +no-feature", ExpiresAt(-5),
                                              ExpiresAt(5), ExpiresAt(8)};
  std::mt19937 random(3);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string_view> lines(random() % 12);
    for (std::string_view& line : lines) line = Trim(pieces.at(random() % pieces.size()));
    const std::string text = Join(lines, "\n");
    const LocalFile file = Parse(text);
    ASSERT_EQ(Parse("\xEF\xBB\xBF" + Join(lines, " \r\n\t")), file) << text;
    const WallClock::time_point change = file.next_expiry.value_or(At(100));
    ASSERT_EQ(ParseLocalFile(text, "gfd", change - seconds(1)), file) << text;
    ASSERT_EQ(ParseLocalFile(text, "gfd", change) == file, !file.next_expiry) << text;
  }
}

TEST(LocalFile, RandomBytesGiveOneLineProblemsAndKeysFromTheText) {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    while (random() % 100 != 0) text += random() % 9 == 0 ? "\n# +" : std::string(1, static_cast<char>(random()));
    const LocalFile file = Parse(text);
    for (const std::string& problem : file.problems) ASSERT_EQ(problem.find_first_of("\r\n\x1b"), std::string::npos);
    for (const auto& [key, value] : file.labels) ASSERT_TRUE(!key.empty() && text.find(key) != std::string::npos);
  }
}

TEST(LocalFiles, OnlyVisibleRegularFilesCount) {
  const test::Tree tree;
  EXPECT_EQ(ScanLocalFiles(tree.Host(), "/d", At(0)), LocalFiles());
  tree.Write("d/plain", "a");
  tree.Write("d/.partial", "b");
  tree.Write("d/..data/mounted", "c");
  tree.Write("d/folder/inner", "d");
  tree.Link("d/mounted", "..data/mounted");
  tree.Link("d/dangling", "nowhere");
  EXPECT_THAT(ScanLocalFiles(tree.Host(), "/d", At(0)).files, ElementsAre(Key("mounted"), Key("plain")));
}

TEST(LocalFiles, FileOverTheLimitIsSkippedWithAMessage) {
  const test::Tree tree;
  tree.Write("d/fits", "a" + std::string(65'535, '\n'));
  tree.Write("d/huge", "b" + std::string(65'536, '\n'));
  const LocalFiles scan = ScanLocalFiles(tree.Host(), "/d", At(0));
  EXPECT_THAT(scan.files.at("fits").labels, ElementsAre(Key("a")));
  EXPECT_EQ(scan.files.at("huge"),
            (LocalFile{.problems = {"/d/huge: larger than the limit of 65536 bytes; the file is skipped"},
                       .conclusive = false}));
}

TEST(LocalFiles, DirectoryThatIsUnreadableOrOverfullIsInconclusive) {
  const test::Tree tree;
  tree.Link("loop", "loop");
  EXPECT_FALSE(ScanLocalFiles(tree.Host(), "/loop", At(0)).conclusive);
  tree.Write("file", "a");
  for (size_t i = 0; i <= kMaxLocalFiles; ++i) tree.Link(fmt::format("d/{:04}", i), "/file");
  const LocalFiles scan = ScanLocalFiles(tree.Host(), "/d", At(0));
  EXPECT_EQ(scan.files.size(), kMaxLocalFiles);
  EXPECT_FALSE(scan.conclusive);
  EXPECT_THAT(scan.problems, ElementsAre(HasSubstr("more than 1024 files")));
}

class LocalGraceTest : public testing::Test {
 protected:
  static constexpr const char* kUnreadable = "(unreadable)";

  LocalGraceTest() { grace_.Apply({}, At(-100)); }

  // The labels after a scan that finds these files, by name and text.
  StringMap See(int second, const StringMap& files) {
    LocalFiles scan;
    for (const auto& [name, text] : files) {
      scan.files[name] = text == kUnreadable ? LocalFile{.conclusive = false} : Parse(text, second);
    }
    last_ = grace_.Apply(scan, At(second));
    StringMap labels;
    for (const auto& [name, file] : last_.files) {
      for (const auto& [key, value] : file.labels) labels[key] = value.text;
    }
    return labels;
  }

  LocalGrace grace_{seconds(10)};
  LocalFiles last_;
  const StringMap one_ = {{"a", "1"}};
};

TEST_F(LocalGraceTest, FileRestoredInTimeNeverLosesItsLabels) {
  EXPECT_EQ(See(0, {{"gfd", "a=1"}}), one_);
  EXPECT_EQ(See(1, {}), one_);
  EXPECT_EQ(Texts(last_.files.at("gfd").features), one_);
  EXPECT_EQ(See(6, {{"gfd", "a=1"}}), one_);
  EXPECT_EQ(grace_.NextDeadline(), std::nullopt);
  EXPECT_EQ(See(20, {{"gfd", ""}}), one_);
  EXPECT_EQ(grace_.NextDeadline(), At(30));
}

TEST_F(LocalGraceTest, LabelsGoWhenThePeriodEnds) {
  See(0, {{"gfd", "a=1"}});
  See(1, {});
  EXPECT_EQ(See(10, {}), one_);
  EXPECT_EQ(grace_.NextDeadline(), At(11));
  EXPECT_THAT(See(11, {}), IsEmpty());
  EXPECT_EQ(last_, LocalFiles());
  EXPECT_EQ(grace_.NextDeadline(), std::nullopt);
}

TEST_F(LocalGraceTest, WhatAWriterSaysOutrightAppliesAtOnce) {
  See(0, {{"gfd", "a=0\nhidden\nstale"}});
  EXPECT_EQ(See(1, {{"gfd", "a=1\n# +no-label\nhidden\n" + ExpiresAt(0) + "stale"}}), one_);
}

TEST_F(LocalGraceTest, ExpiryIsNotDelayed) {
  See(0, {{"kept", ExpiresAt(2) + "b"}, {"removed", ExpiresAt(4) + "a=1"}});
  EXPECT_EQ(grace_.NextDeadline(), At(2));
  EXPECT_EQ(See(2, {{"kept", ExpiresAt(2) + "b"}}), one_);
  EXPECT_EQ(grace_.NextDeadline(), At(4));
  EXPECT_THAT(See(4, {}), IsEmpty());
}

TEST_F(LocalGraceTest, HeldValueHidesAnOldOneButNotANewOne) {
  See(0, {{"early", "a=0"}, {"late", "a=1"}});
  EXPECT_EQ(See(1, {{"early", "a=0"}}), one_);
  EXPECT_EQ(See(2, {{"early", "a=2"}}), (StringMap{{"a", "2"}}));
}

TEST_F(LocalGraceTest, UnreadableFileKeepsItsLabelsUntilTheyExpire) {
  See(0, {{"gfd", ExpiresAt(500) + "a=1"}});
  See(1, {{"gfd", ""}});
  EXPECT_EQ(See(2, {{"gfd", kUnreadable}}), one_);
  EXPECT_EQ(See(400, {{"gfd", kUnreadable}, {"never-read", kUnreadable}}), one_);
  EXPECT_FALSE(last_.files.at("never-read").conclusive);
  EXPECT_THAT(See(500, {{"gfd", kUnreadable}}), IsEmpty());
  EXPECT_TRUE(last_.files.at("gfd").conclusive);
}

TEST_F(LocalGraceTest, UnreadableDirectoryKeepsEverything) {
  See(0, {{"gfd", "a=1"}});
  grace_.Apply({.conclusive = false}, At(1));
  EXPECT_EQ(Texts(grace_.Apply({.conclusive = false}, At(400)).files.at("gfd").labels), one_);
}

TEST_F(LocalGraceTest, ClockSetBackDoesNotProlongThePeriod) {
  See(0, {{"gfd", "a=1"}});
  See(1, {});
  See(-3600, {});
  EXPECT_EQ(grace_.NextDeadline(), At(-3590));
}

TEST_F(LocalGraceTest, ZeroPeriodKeepsNothing) {
  grace_.set_period(seconds(0));
  See(0, {{"gfd", "a=1"}});
  EXPECT_THAT(See(0, {}), IsEmpty());
}

TEST(LocalGrace, FirstPeriodIsInconclusive) {
  LocalGrace grace(seconds(10));
  EXPECT_FALSE(grace.Apply({}, At(0)).conclusive);
  EXPECT_EQ(grace.NextDeadline(), At(10));
  EXPECT_TRUE(grace.Apply({}, At(10)).conclusive);
}

}  // namespace
}  // namespace assay
