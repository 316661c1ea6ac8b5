#include <gmock/gmock.h>

#include <random>

#include "lib/base/field.h"
#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

Value RandomValue(std::mt19937& random, int depth) {
  static const std::vector<std::string> kTexts = {"",     "yes", "0200",  "1e3", "null", "~",    "a: b", "# c",  "<<",
                                                  "\"\\", "-",   "é\n\t", " x ", "*a",   "true", "12",   "a.b/c"};
  const auto text = [&] { return kTexts[random() % kTexts.size()]; };
  switch (random() % (depth > 0 ? 6 : 4)) {
    case 0:
      return Value();
    case 1:
      return random() % 2 == 0;
    case 2:
      return static_cast<int>(random());
    case 3:
      return text();
    default:
      const bool list = random() % 2 == 0;
      Value container = list ? Value::List() : Value::Map();
      for (auto count = random() % 4; count > 0; --count) {
        list ? container.Append(RandomValue(random, depth - 1))
             : void(container.At(text()) = RandomValue(random, depth - 1));
      }
      return container;
  }
}

TEST(Document, SurvivesBothFormats) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const Value value = Value::List({RandomValue(random, 4)});
    EXPECT_EQ(Must(ParseJson(ToJson(value), "x")), value) << ToJson(value);
    EXPECT_EQ(Yaml(ToPrettyJson(value)), value) << ToJson(value);
    EXPECT_EQ(Yaml(ToYaml(value)), value) << ToYaml(value);
  }
}

TEST(Document, DamagedYamlGivesADocumentOrNamesTheFile) {
  std::mt19937 random(2);
  const std::string_view noise = ",[]{}&*!|>'\"%@`#:-?\n \t";
  for (int i = 0; i < 2000; ++i) {
    std::string text = ToYaml(RandomValue(random, 3));
    for (int edits = 0; edits < 3; ++edits) text.insert(random() % text.size(), 1, noise[random() % noise.size()]);
    const auto documents = ParseYaml(text, "f.yaml");
    EXPECT_TRUE(documents || documents.error().message.starts_with("f.yaml:")) << text;
  }
}

TEST(Yaml, ReadsAFileAsPeopleSaveIt) {
  const auto documents = Must(
      ParseYaml("\xEF\xBB\xBF# note\r\n---\r\n\r\na: |\r\n  x\r\n  y\r\nb: 0200 # c\r\n---\r\n---\r\nc: 1\r\n", "f"));
  ASSERT_EQ(documents.size(), 2U);
  EXPECT_EQ(ToJson(documents[0]), R"({"a":"x\ny\n","b":"0200"})");
  EXPECT_EQ(Yaml("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}")["b"], Yaml("{p: 1, q: 3}"));
}

TEST(Yaml, NamesCharactersThatCannotBeSeen) {
  EXPECT_EQ(Yaml("a: 1\rb: 2\r"), Yaml("{a: 1, b: 2}"));
  EXPECT_THAT(ErrorOf(ParseYaml("a:\n\tb: 1\nc:\n\td: 2\n\te: 3\n", "f")), HasSubstr("not tabs"));
  EXPECT_THAT(ErrorOf(ParseYaml("a:\n  b:\u00A0x\n  c: 1\n", "f")), HasSubstr("no-break spaces"));
}

TEST(Yaml, RefusesWhatWouldNeverEnd) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(ErrorOf(ParseYaml(bomb, "f")), HasSubstr("with aliases expanded"));
  EXPECT_THAT(ErrorOf(ParseYaml("&a [*a]", "f")), HasSubstr("inside its own anchor"));
  EXPECT_THAT(ErrorOf(ParseYaml(std::string(100, '[') + std::string(100, ']'), "f")), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(ErrorOf(ParseJson(std::string(100000, '['), "f")), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(ErrorOf(ParseYaml(",", "f")), HasSubstr("f:1"));
  EXPECT_EQ(ErrorOf(ParseYaml("a: 1\nb: 2\na: 3", "f")), "f:3: invalid YAML: key \"a\" appears twice");
}

TEST(Field, ErrorsNameFileLineAndPath) {
  const Value document = Yaml("a:\n  list:\n  - 1\n  - {}\n  flag: maybe\n");
  const Field a = Field(document, "f.yaml")["a"];
  std::vector<std::string> list;
  bool flag = false;
  EXPECT_EQ(ErrorOf(a["list"].Read(list)), "f.yaml:4: a.list[1]: expected text, found a map");
  EXPECT_EQ(ErrorOf(a["flag"].Read(flag)), "f.yaml:5: a.flag: expected true or false, found \"maybe\"");
  StringMap texts;
  EXPECT_EQ(ErrorOf(a.Read(texts)), "f.yaml:2: a.list: expected text, found a list");
  EXPECT_EQ(ErrorOf(a["flag"].Read(texts)), "f.yaml:5: a.flag: expected a map, found \"maybe\"");
  EXPECT_EQ(ErrorOf(a.AllowKeys({"list"})), "f.yaml:5: a.flag: unknown key; the keys here are list");
  EXPECT_EQ(ErrorOf(a["name"].Require()), "f.yaml:1: a.name: is required");
}

}  // namespace
}  // namespace assay::test
