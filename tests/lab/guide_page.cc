#include "tests/lab/guide_page.h"

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>

#include "lib/base/text.h"

namespace assay::test {
namespace {

constexpr std::string_view kFence = "```";
constexpr std::string_view kRealNodeMark = "<!-- Tested on a real node. -->";
constexpr std::string_view kElision = "...";

struct FencedBlock {
  std::string_view language;
  // With the fields that all steps of the block share.
  GuideStep place;
  std::vector<std::string_view> lines;
};

[[noreturn]] void RefuseBlock(int line, std::string_view reason) {
  throw std::runtime_error(fmt::format("the block at line {} {}", line, reason));
}

std::vector<FencedBlock> FencedBlocksOf(std::string_view markdown) {
  std::vector<FencedBlock> blocks;
  GuideStep place;
  // Of the open block's fence.
  std::optional<size_t> indent;
  for (const std::string_view line : Split(markdown, '\n')) {
    ++place.line;
    const std::string_view text = Trim(line);
    if (indent && text == kFence) {
      indent.reset();
    } else if (indent) {
      blocks.back().lines.push_back(line.substr(std::min(*indent, line.size())));
    } else if (text.starts_with(kFence)) {
      indent = line.find(kFence);
      blocks.push_back({text.substr(kFence.size()), place});
    } else if (line.starts_with('#')) {
      place.heading = Trim(line, "# ");
      place.needs_real_node = false;
    } else if (text == kRealNodeMark) {
      place.needs_real_node = true;
    }
  }
  if (indent) RefuseBlock(blocks.back().place.line, "does not end");
  return blocks;
}

bool IsContinued(std::string_view command) { return command.ends_with('\\') || command.ends_with('|'); }

GuideStep WholeBlockStep(const FencedBlock& block, GuideStep::Kind kind) {
  GuideStep step = block.place;
  step.kind = kind;
  step.text = Join(block.lines, "\n") + "\n";
  return step;
}

GuideStep FileStep(const FencedBlock& block) {
  const std::vector<std::string_view> words = Words(block.lines.front());
  if (words.size() != 2 || words[0] != "#") RefuseBlock(block.place.line, "must begin with a comment: # FILE");
  GuideStep step = WholeBlockStep(block, GuideStep::Kind::kWriteFile);
  step.file_name = words[1];
  return step;
}

std::vector<GuideStep> ShellSteps(const FencedBlock& block) {
  std::vector<GuideStep> steps;
  for (const std::string_view line : block.lines) {
    if (!steps.empty() && IsContinued(steps.back().text)) {
      steps.back().text += fmt::format("\n{}", line);
    } else if (!Trim(line).empty() && !line.starts_with('#')) {
      steps.push_back(block.place);
      steps.back().text = line;
    }
  }
  return steps;
}

std::vector<GuideStep> ConsoleSteps(const FencedBlock& block) {
  std::vector<GuideStep> steps;
  for (const std::string_view line : block.lines) {
    if (line.starts_with("$ ")) {
      steps.push_back(block.place);
      steps.back().kind = GuideStep::Kind::kRunAndCompare;
      steps.back().text = line.substr(2);
    } else if (steps.empty()) {
      RefuseBlock(block.place.line, "shows output of no command");
    } else if (IsContinued(steps.back().text)) {
      steps.back().text += fmt::format("\n{}", line);
    } else {
      steps.back().shown_output += fmt::format("{}\n", line);
    }
  }
  return steps;
}

std::vector<GuideStep> StepsOfBlock(const FencedBlock& block) {
  if (block.lines.empty()) RefuseBlock(block.place.line, "is empty");
  if (block.language == "yaml") return {FileStep(block)};
  if (block.language == "console") return ConsoleSteps(block);
  if (block.language != "sh") RefuseBlock(block.place.line, "is not sh, console or yaml, so nothing runs it");
  if (block.lines.front().starts_with("# On the node")) return {WholeBlockStep(block, GuideStep::Kind::kRunOnNode)};
  return ShellSteps(block);
}

std::vector<std::string> SignificantLines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Lines(text)) {
    if (!Trim(line).empty()) lines.push_back(Join(Words(line), " "));
  }
  return lines;
}

bool LineMatches(std::string shown, std::string_view actual) {
  for (size_t at = shown.find(kElision); at != std::string::npos; at = shown.find(kElision, at)) {
    shown.replace(at, kElision.size(), "*");
  }
  return MatchesWildcard(shown, actual);
}

bool LinesMatch(std::span<const std::string> shown, std::span<const std::string> actual) {
  if (shown.empty()) return actual.empty();
  if (shown.front() == kElision) {
    return LinesMatch(shown.subspan(1), actual) || (!actual.empty() && LinesMatch(shown, actual.subspan(1)));
  }
  return !actual.empty() && LineMatches(shown.front(), actual.front()) &&
         LinesMatch(shown.subspan(1), actual.subspan(1));
}

}  // namespace

std::vector<GuideStep> ParseGuidePage(std::string_view markdown) {
  std::vector<GuideStep> steps;
  for (const FencedBlock& block : FencedBlocksOf(markdown)) {
    for (GuideStep& step : StepsOfBlock(block)) steps.push_back(std::move(step));
  }
  for (auto file = steps.begin(); file != steps.end(); ++file) {
    const auto names_it = [&file](const GuideStep& step) {
      return step.kind != GuideStep::Kind::kWriteFile && step.text.find(file->file_name) != std::string::npos;
    };
    if (file->kind == GuideStep::Kind::kWriteFile && std::none_of(file, steps.end(), names_it)) {
      RefuseBlock(file->line, "is a file that no later command uses");
    }
  }
  return steps;
}

bool MatchesShownOutput(std::string_view shown, std::string_view actual) {
  return LinesMatch(SignificantLines(shown), SignificantLines(actual));
}

}  // namespace assay::test
