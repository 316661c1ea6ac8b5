#include "labels/template/template.h"

#include <gmock/gmock.h>

#include <random>

#include "labels/template/functions.h"
#include "lib/base/text.h"

namespace assay::templates {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Cases = std::vector<std::pair<std::string, std::string>>;

Datum Data(const std::string& text) {
  const List devices = {Dict{{"vendor", "10de"}, {"class", "0302"}, {"iommu_group/type", "DMA"}},
                        Dict{{"vendor", "8086"}, {"class", "0300"}}, Dict{{"vendor", "10de"}, {"class", "0302"}}};
  return Dict{{"pci", Dict{{"device", devices}}}, {"none", List()}, {"text", text}};
}

std::string Expand(const std::string& source, const std::string& text = "PowerEdge R740") {
  const auto parsed = Template::Parse(source);
  if (!parsed) return "error: " + parsed.error().message;
  Budget budget;
  const auto output = parsed->Run(Data(text), budget);
  return output ? *output : "error: " + output.error().message;
}

void ExpectOutputs(const Cases& cases) {
  for (const auto& [source, output] : cases) EXPECT_EQ(Expand(source), output) << source;
}

void ExpectValues(const Cases& cases) {
  for (const auto& [pipeline, output] : cases) EXPECT_EQ(Expand("{{ " + pipeline + " }}"), output) << pipeline;
}

void ExpectErrors(const Cases& cases) {
  for (const auto& [source, message] : cases) {
    EXPECT_THAT(Expand(source), testing::AllOf(StartsWith("error: "), HasSubstr(message))) << source.substr(0, 200);
  }
}

std::string Repeated(const std::string& text, size_t times) { return Join(std::vector(times, text), ""); }

TEST(Template, FollowsGosControlFlow) {
  ExpectOutputs({
      {"{{ range .pci.device }}{{ .vendor }} {{ end }}", "10de 8086 10de "},
      {"{{ range $i, $d := .pci.device }}{{ $i }}:{{ $d.class }}/{{ len $.none }} {{ end }}",
       "0:0302/0 1:0300/0 2:0302/0 "},
      {"{{ range $k, $v := index .pci.device 1 }}{{ $k }}={{ $v }};{{ end }}", "class=0300;vendor=8086;"},
      {"{{ range .none }}x{{ else }}{{ .text }}{{ end }}", "PowerEdge R740"},
      {"{{ range 9 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 4 }}{{ break }}{{ end }}{{ . }}{{ end }}", "023"},
      {"{{ with .none }}a{{ else with .text }}{{ . }}{{ else }}c{{ end }}", "PowerEdge R740"},
      {"{{ $n := 0 }}{{ range .pci.device }}{{ $n = add1 $n }}{{ end }}{{ $n }}", "3"},
      {"{{ $n := 1 }}{{ if true }}{{ $n := add $n 1 }}{{ $n }}{{ end }}{{ $n }}", "21"},
      {R"({{ define "v" }}<{{ .vendor }}>{{ end }}{{ template "v" first .pci.device }}{{ block "b" 7 }}{{ $ }}{{ end }})",
       "<10de>7"},
      {"a \n{{- /* }} */ -}}\n b {{- -3 }} {{ 4 -}} \t c", "ab-3 4c"},
      {"{{if\r\n .text}}{{\"}}\"}}{{end}}", "}}"},
      {R"({{ $n := dict }}{{ range .pci.device }}{{ $_ := set $n .vendor (add1 (get $n .vendor)) }}{{ end }}{{ $n }})",
       "map[10de:2 8086:1]"},
  });
}

TEST(Template, HasGosLiteralsAndBuiltIns) {
  ExpectValues({
      {R"(print 0x10 010 1_000 1.50 1e3 'a' 'é' true "\x41\u00e9\t" `\d`)", "16 8 1000 1.5 1000 97 233 trueAé\t\\d"},
      {"(index .pci.device 0).vendor", "10de"},
      {R"(index .pci.device 0 "iommu_group/type")", "DMA"},
      {R"(index .pci.device 1 "iommu_group/type")", ""},
      {"and .none (index .none 0)", "[]"},
      {R"(or "" 0 "x" .missing)", "x"},
      {"print (eq 2 1 2) (ne 1 1) (lt 1 2) (le 2 2) (gt 2 2) (ge 1 2) (not .none)",
       "true false true true false false true"},
      {R"(lt "10" "9")", "true"},
      {"slice .text 5 9", "Edge"},
      {R"(printf "%03d|%-3s|%#x|%.2f|%q|%v|%.2s|%%|%+d" 7 "a" 255 1.005 "b\"" .none "héllo" 1)",
       R"(007|a  |0xff|1.00|"b\""|[]|hé|%|+1)"},
      {"first .none", "<no value>"},
  });
}

TEST(Template, HasSprigsStringFunctions) {
  ExpectValues({
      {R"(.text | replace " " "-" | lower)", "poweredge-r740"},
      {R"(replace "" "-" "ab")", "-a-b-"},
      {R"(cat (trunc 5 .text) (trunc -4 .text) (substr 5 99 .text) (nospace .text))",
       "Power R740 Edge R740 PowerEdgeR740"},
      {R"(cat (trim " a ") (trimAll "$é" "é$5$") (trimPrefix "v" "v1") (trimSuffix "x" "ax") (title "a b-c"))",
       "a 5 1 a A B-C"},
      {R"(print (contains "Edge" .text) (hasPrefix "Edge" .text) (hasSuffix "740" .text))", "true false true"},
      {R"((split " " .text)._1)", "R740"},
      {R"((splitn "." 2 "a.b.c")._1)", "b.c"},
      {R"(splitList "," "b,a," | sortAlpha | join "+")", "+a+b"},
      {R"(cat (quote 1) (squote "a") (repeat 2 "ab") (b64enc "a" | b64dec | upper))", R"("1" 'a' abab A)"},
      {R"(cat ("" | default "d") (coalesce 0 "" 3) (ternary "y" "n" false) (empty .none))", "d 3 n true"},
      {R"(regexReplaceAll "[^a-z0-9]+" (lower "Dell Inc. [X]") "-" | trimSuffix "-")", "dell-inc-x"},
      {R"(regexReplaceAll "a(x*)b" "-ab-axxb-" "${1}W$1W$$")", "-W$-xxW$-"},
      {R"(regexReplaceAll "(?P<n>[0-9]+)x*" "a12" "<$n>")", "a<12>"},
      {R"-(regexReplaceAll `(?<m>[0-9]+)[](?<]\(?<\Q(?<\E` "6?<(?<" "${m}")-", "6"},
      {R"-(regexMatch `^[(?<a>]+$` "P")-", "false"},
      {R"(regexReplaceAll "x*" "axb" "-")", "-a-b-"},
      {R"(regexReplaceAllLiteral "a(x*)b" "-ab-" "${1}")", "-${1}-"},
      {R"(print (mustRegexFind "[0-9]+" .text) (regexFindAll "[2468]" "123456" 2) (regexMatch "^R" .text))",
       "740[2 4] false"},
      {R"(print (regexSplit "z+" "pizza" -1) (regexSplit "" "abc" 2) (regexQuoteMeta "1.2"))", R"([pi a] [a bc]1\.2)"},
  });
}

TEST(Template, HasSprigsCollectionsAndArithmetic) {
  ExpectValues({
      {"print (last (list 1 2)) (rest (list 1 2)) (initial (list 1 2)) (reverse (until 3))", "2 [2] [1] [2 1 0]"},
      {"print (append (list 1) 2) (prepend (list 1) 2) (concat (list 1) (untilStep 9 0 -4))", "[1 2] [2 1] [1 9 5 1]"},
      {R"(print (len (uniq (concat .pci.device .pci.device))) (without (list 1 2 1) 1) (has 2 (list 2)) (compact (list "" 1)))",
       "3 [2] true [1]"},
      {R"(print (keys (last .pci.device)) (values (dict "a" 1)) (hasKey . "x") (pluck "a" (dict "a" 1) .))",
       "[class vendor] [1] false [1]"},
      {R"(print (pick . "none") (omit (dict "a" 1 "b" 2) "a") (dig "pci" "x" 5 .))", "map[none:[]] map[b:2] 5"},
      {R"(print (atoi "010") (int "010") (int "0x1f") (int "4.0") (int "x") (int 2.9) (float64 "1.5"))",
       "10 8 31 4 0 2 1.5"},
      {R"(print (add 1 "2" 3) (sub 1 3) (mul 2 "4") (div 7 2) (mod 7 2) (max 1 "9" 3) (min 4 2))", "6 -2 8 3 1 9 2"},
      {"print (addf 0.1 0.2) (divf 1 4) (floor 1.9) (ceil 1.1) (round 1.256 2)", "0.3 0.25 1 2 1.26"},
      {"div (add 9223372036854775807 1) -1", "-9223372036854775808"},
  });
}

TEST(Template, HasSprigsVersionsHashesAndJson) {
  ExpectValues({
      {R"(print (semverCompare ">=5.14" "6.1.0") (semverCompare ">=5.14" "6.1.0-9") (semverCompare ">=5.14-0" "6.1.0-9"))",
       "true false true"},
      {R"(print (semver "v6.1").Minor (semver "1.2.3" | (semver "1.10").Compare) (semver "1.2.3").IncMinor.Patch)",
       "1 1 0"},
      {R"(sha256sum "a" | trunc 8)", "ca978112"},
      {R"(cat (kebabcase .text) (base "/a/b.c") (seq 3))", "power-edge-r740 b.c 1 2 3"},
      {R"(merge (fromJson `{"a": {"b": 1}}`) (dict "a" (dict "b" 2 "c" "<")) | toJson)",
       R"({"a":{"b":1,"c":"\u003c"}})"},
      {R"(printf "%[2]s%[1]s" "a" "b")", "ba"},
      {"float64 1000000", "1e+06"},
  });
  ExpectErrors({
      {R"({{ semver "5.14.0-427.el9.x86_64" }})", "is not a semantic version"},
      {R"({{ semverCompare ">=1," "1" }})", "is not a version constraint"},
      {R"({{ semverCompare "1 ||" "1" }})", "is not a version constraint"},
      {R"({{ (semver "1").Compare "1" }})", "must be of type version"},
      {R"({{ mustFromJson "{" }})", "not valid JSON"},
      {R"({{ printf "%[2]s" "a" }})", "from [1] to [1]"},
  });
}

TEST(Template, RefusesFunctionsOfTimeChanceAndKeysByName) {
  ExpectErrors({
      {"{{ now }}", R"("now" is not supported, since it depends on the time)"},
      {"{{ mustToDate }}", R"("mustToDate" is not supported, since it depends on the time)"},
      {"{{ if false }}{{ shuffle .text }}{{ end }}", R"("shuffle" is not supported, since it depends on chance)"},
      {"{{ genCA }}", "keys or passwords"},
  });
}

TEST(Template, ErrorsNameTheLineAndTheCause) {
  ExpectErrors({
      {"\n{{ if false }}{{ .text | asLabelValue }}{{ end }}", R"(line 2: function "asLabelValue" is not supported)"},
      {"\n\n{{ .pci.devices }}", "line 3: there is no .devices here, only [device]"},
      {"{{ .text.x }}", "cannot take .x of string"},
      {"{{ .a-b }}", "write index"},
      {"{{ gt .text 1 }}", "convert the string with atoi"},
      {"{{ index .none 0 }}", "index: there is no item 0 among 0"},
      {"{{ trunc .text 1 }}", "trunc: argument 1 must be of type int, not string"},
      {"{{ lower }}", "lower: takes 1 argument, not 0"},
      {"{{ div 1 0 }}", "division by zero"},
      {R"({{ printf "%d" .text }})", "%d cannot print the string"},
      {R"({{ regexFind "(" "" }})", "not a valid pattern"},
      {R"({{ "\d" }})", "unknown escape"},
      {"{{ range .none }}\n", "starts on line 1 has no {{ end }}"},
      {"{{ end }}", "end belongs to no"},
      {"{{ .text ", "has no }}"},
      {"{{ if 1 }}{{ $x := 1 }}{{ end }}{{ $x }}", "is not defined"},
      {"{{ break }}", "belong in a range"},
      {"{{ .text 1 }}", "only a function takes arguments"},
  });
}

TEST(Template, StopsAtEachLimit) {
  ExpectErrors({
      {std::string(kMaxSource + 1, 'x'), "limit of 65536 bytes"},
      {"{{ " + std::string(20'000, '(') + " }}", "limit of 32 levels"},
      {Repeated("{{if 1}}", 5000), "limit of 32 levels"},
      {"{{if 0}}" + Repeated("{{else if 0}}", 4000), "else-if branches"},
      {R"({{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }})", "limit of 32 levels"},
      {"{{ range 9000000000000 }}{{ end }}", "steps"},
      {"{{ range 100000 }}abcdefgh{{ end }}", "bytes of text"},
      {R"({{ repeat 9000000000000 "ab" | len }})", "bytes of text"},
      {R"({{ $s := "a" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }})", "bytes of text"},
      {R"({{ $s := repeat 9000 "a" }}{{ replace "a" $s $s | len }})", "bytes of text"},
      {R"({{ $s := repeat 900 "a" }}{{ regexReplaceAll "a" $s $s | len }})", "bytes of text"},
      {"{{ $l := list }}{{ range 30 }}{{ $l = list $l $l }}{{ end }}", "steps"},
      {"{{ $l := until 40000 }}{{ list $l $l $l }}", "larger than the limit"},
      {R"({{ split "" (repeat 200000 "a") }})", "pieces"},
      {R"({{ regexMatch (repeat 101 "\\pL{0}") "a" }})", "Unicode classes"},
      {"{{ $l := list }}{{ range 99 }}{{ $l = list $l }}{{ end }}", "limit of 32 levels"},
      {"{{ until 9000000000000 }}", "limit"},
      {"{{ until 20000 | uniq }}", "steps"},
      {R"({{ range 5 }}{{ $_ := split "," (repeat 20000 ",") }}{{ end }})", "steps"},
      {"{{ seq 9000000000000 }}", "limit"},
      {"{{ range 9000 }}{{ $_ := seq 20000 }}{{ end }}", "steps"},
      {R"({{ indent 200000 (repeat 9000 "\n") | len }})", "bytes of text"},
      {R"({{ $s := repeat 9000 "a" }}{{ wrapWith 1 $s $s | len }})", "bytes of text"},
      {R"({{ repeat 100000 "<" | toJson | len }})", "bytes of text"},
      {R"({{ repeat 100000 "[" | fromJson }})", "limit of 32 levels"},
      {R"({{ $s := repeat 200000 "a" }}{{ range 9000 }}{{ $_ := sha512sum $s }}{{ end }})", "steps"},
      {R"({{ printf "%*d" 999999999 1 }})", "width"},
      {R"({{ $d := dict }}{{ merge $d (dict "self" $d) }})", "cannot be changed"},
      {R"({{ printf "%999999999d" 1 }})", "width"},
      {R"({{ $d := dict }}{{ set $d "self" (list $d) }})", "cannot be changed"},
  });
}

template <class Items>
const auto& OneOf(const Items& items, std::mt19937& random) {
  return items[random() % items.size()];
}

class TemplateProperty : public testing::TestWithParam<unsigned> {
 protected:
  std::mt19937 random_{GetParam()};
};

TEST_P(TemplateProperty, AnySourceGivesOutputOrAnErrorOfOneLine) {
  const std::vector<std::string> pieces = {"{{ ",
                                           " }}",
                                           "{{- ",
                                           " -}}",
                                           "{{ range .pci.device }}",
                                           "{{ if .none }}",
                                           "{{ with $x := .text }}",
                                           "{{ else }}",
                                           "{{ end }}",
                                           "{{ end }}",
                                           "{{ . }}",
                                           "{{ break }}",
                                           "(",
                                           ")",
                                           " | ",
                                           "$x",
                                           ".",
                                           ".text",
                                           " := ",
                                           ",",
                                           "\"",
                                           "`",
                                           "'",
                                           "\\",
                                           "/*",
                                           "*/",
                                           "\n",
                                           "-1",
                                           "0x",
                                           "len ",
                                           "define ",
                                           "template ",
                                           "\xC3"};
  int outputs = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string source;
    for (auto n = random_() % 9; n > 0; --n) source += OneOf(pieces, random_);
    const std::string result = Expand(source);
    if (!result.starts_with("error: ")) {
      ++outputs;
      continue;
    }
    EXPECT_THAT(result, testing::AllOf(StartsWith("error: line "), testing::Not(HasSubstr("\n")))) << source;
  }
  EXPECT_GT(outputs, 100);
}

TEST_P(TemplateProperty, EveryFunctionAnswersOrRefusesAnyArguments) {
  const std::map<char, std::vector<std::string>> samples = {
      {'s', {R"("")", R"("a")", ".text", R"("%5.2v$1${")", R"("é\xff")", R"("(a)|b*")"}},
      {'i', {"0", "1", "-1", "3", "9223372036854775807", "-9223372036854775808"}},
      {'b', {"true", "false"}},
      {'l', {".none", ".pci.device", "(list nil 1)"}},
      {'m', {".", "(dict)"}},
      {'a', {"nil", "1e300", "-1", "0", ".text", ".pci", ".none", "true"}}};
  for (const auto table : FunctionTables()) {
    for (const Function& function : table) {
      for (int round = 0; round < 12; ++round) {
        std::string call(function.name);
        for (const char letter : function.signature) {
          call += " " + OneOf(samples.at(letter == '*' || random_() % 8 == 0 ? 'a' : letter), random_);
        }
        const std::string result = Expand("{{ " + call + " }}");
        if (!result.starts_with("error: ")) continue;
        EXPECT_THAT(result,
                    testing::AnyOf(StartsWith(fmt::format("error: line 1: {}: ", function.name)), HasSubstr("limit")))
            << call;
      }
    }
  }
}

TEST_P(TemplateProperty, DataStaysTextAndInversesCancel) {
  const std::vector<std::string> pieces = {"a", "ab", ".", " ", "{{", "}}", "$1", "%d", "\"", "\\", "\n", "é"};
  for (int round = 0; round < 100; ++round) {
    std::string text;
    for (auto n = random_() % 10; n > 0; --n) text += OneOf(pieces, random_);
    for (const std::string pipeline :
         {".text", R"(splitList "ab" .text | join "ab")", R"(splitList "" .text | reverse | reverse | join "")",
          "b64enc .text | b64dec", "regexFind (regexQuoteMeta .text) .text",
          "print (trunc 3 .text) (substr 3 -1 .text)"}) {
      EXPECT_EQ(Expand("{{ " + pipeline + " }}", text), text) << pipeline;
    }
    EXPECT_EQ(Expand("{{ " + Expand("{{ quote .text }}", text) + " }}"), text);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, TemplateProperty, testing::Values(1U, 2U));

}  // namespace
}  // namespace assay::templates
