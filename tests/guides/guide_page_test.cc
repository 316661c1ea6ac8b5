#include "tests/lab/guide_page.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(GuidePage, GivesItsFilesCommandsAndShownOutputInOrder) {
  const std::vector<GuideStep> steps = ParseGuidePage(R"(# Title
1. In a list:

   ```yaml
   # a.yaml
   key: value
   ```
```sh
# A comment.
cat a.yaml |
  sort
true
```
## Other
<!-- Tested on a real node. -->
```console
$ echo one \
  two
one two
```)");
  ASSERT_EQ(steps.size(), 4);
  EXPECT_EQ(steps[0].file_name, "a.yaml");
  EXPECT_EQ(steps[0].text, "# a.yaml\nkey: value\n");
  EXPECT_EQ(steps[1].text, "cat a.yaml |\n  sort");
  EXPECT_FALSE(steps[2].needs_real_node);
  EXPECT_EQ(steps[3].heading, "Other");
  EXPECT_TRUE(steps[3].needs_real_node);
  EXPECT_EQ(steps[3].shown_output, "one two\n");
}

TEST(GuidePage, RefusesABlockThatNothingWouldRun) {
  const StringMap reasons = {{"```text\nkubectl get nodes\n```", "nothing runs it"},
                             {"```\nkubectl get nodes\n```", "nothing runs it"},
                             {"```yaml\nkind: Pod\n```", "must begin with a comment"},
                             {"```sh\ncat a.yaml\n```\n```yaml\n# a.yaml\n```", "no later command"},
                             {"```console\nNAME\n```", "output of no command"},
                             {"```sh\ntrue\n", "does not end"}};
  for (const auto& entry : reasons) {
    EXPECT_THAT([&entry] { ParseGuidePage(entry.first); }, ThrowsMessage<std::runtime_error>(HasSubstr(entry.second)));
  }
}

TEST(GuidePage, ShownOutputMustBeWholeExceptWhereItHasDots) {
  const std::string_view actual = "NAME  AGE\n\na     5s\nb     6s\n";
  for (const char* shown : {"NAME AGE\na 5s\nb 6s", "NAME AGE\na ...\nb ...s", "...\nb 6s\n..."}) {
    EXPECT_TRUE(MatchesShownOutput(shown, actual)) << shown;
  }
  for (const char* shown : {"", "NAME AGE\na 5s", "NAME ...", "...\nb 6s\n...\na 5s\n...", "...\nc ...\n..."}) {
    EXPECT_FALSE(MatchesShownOutput(shown, actual)) << shown;
  }
}

// A Guide then fails its test unless that follows the page to its end.
TEST(GuidePage, EachIsNamedByTheTestsOfTheTierThatItNeeds) {
  std::vector<std::string> pages = {"README.md", "docs/getting-started.md"};
  for (const auto& entry : std::filesystem::directory_iterator(SourcePath("docs/guides"))) {
    pages.push_back("docs/guides/" + entry.path().filename().string());
  }
  const auto text_of = [](std::string_view path) { return Must(ReadFile(SourcePath(path), kMiB)); };
  const std::string cluster_tests = text_of("tests/guides/guides_test.cc");
  const std::string node_tests = text_of("tests/node/guides_test.cc");
  for (const std::string& page : pages) {
    const std::string construction = fmt::format("(\"{}\", ", page);
    for (const GuideStep& step : ParseGuidePage(text_of(page))) {
      const std::string& tests = step.needs_real_node ? node_tests : cluster_tests;
      EXPECT_NE(tests.find(construction), std::string::npos) << page << ":" << step.line << ": no test runs this block";
    }
  }
}

}  // namespace
}  // namespace assay::test
