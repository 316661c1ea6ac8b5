#include "tests/lab/guide.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

Guide::Guide(std::string page, Desk& desk) : page_(std::move(page)), desk_(desk) {
  for (GuideStep& step : ParseGuidePage(Must(ReadFile(SourcePath(page_), kMiB)))) {
    if (has_real_node() || !step.needs_real_node) steps_.push_back(std::move(step));
  }
}

Guide::~Guide() {
  if (std::uncaught_exceptions() > 0 || testing::Test::HasFailure()) return;
  const auto left = std::ranges::find(steps_, has_real_node(), &GuideStep::needs_real_node);
  if (left != steps_.end()) ADD_FAILURE() << page_ << ":" << left->line << ": no test runs this block";
}

void Guide::FollowThrough(std::string_view heading) {
  const auto is_in_section = [heading](const GuideStep& step) { return step.heading == heading; };
  if (std::ranges::none_of(steps_, is_in_section)) {
    throw std::runtime_error(fmt::format("{} has no steps left under {}", page_, Quoted(heading)));
  }
  while (std::ranges::any_of(steps_, is_in_section)) TakeNextStep();
}

void Guide::FollowToEnd() {
  while (!steps_.empty()) TakeNextStep();
}

void Guide::TakeNextStep() {
  const GuideStep step = std::move(steps_.front());
  steps_.pop_front();
  const std::string failure = Take(step);
  if (!failure.empty()) throw std::runtime_error(fmt::format("{}:{}: {}\n{}", page_, step.line, step.text, failure));
}

std::string Guide::Take(const GuideStep& step) {
  ProcessResult result;
  const auto prints_what_is_shown = [&] {
    result = desk_.TryRun(step.text);
    return result.exit_code == 0 && MatchesShownOutput(step.shown_output, result.output);
  };
  switch (step.kind) {
    case GuideStep::Kind::kWriteFile:
      desk_.directory().Write(step.file_name, step.text);
      break;
    case GuideStep::Kind::kRun:
      result = desk_.TryRun(step.text);
      break;
    case GuideStep::Kind::kRunOnNode:
      if (!has_real_node()) return "needs a real node, and its section is not marked for one";
      result = desk_.cluster().run_on_node(step.text);
      break;
    case GuideStep::Kind::kRunAndCompare:
      if (desk_.Await(prints_what_is_shown)) break;
      return fmt::format("The page shows:\n{}It exits with {} and prints:\n{}{}", step.shown_output, result.exit_code,
                         result.output, result.errors);
  }
  if (result.exit_code == 0) return "";
  return fmt::format("exits with {} and prints:\n{}{}", result.exit_code, result.output, result.errors);
}

}  // namespace assay::test
