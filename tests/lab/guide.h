#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "tests/lab/desk.h"
#include "tests/lab/guide_page.h"

namespace assay::test {

// Follows a page of the manual at a desk, step by step, as its reader would. A step that fails is thrown.
//
// Without a real node it passes over the sections that are marked for one. The test fails if it stops before the last
// step of its own kind: a marked one on a real node, and any other elsewhere.
class Guide {
 public:
  // `page` is a path in the checkout.
  Guide(std::string page, Desk& desk);
  Guide(const Guide&) = delete;
  Guide& operator=(const Guide&) = delete;
  ~Guide();

  // Goes on to the end of the section with this heading, so that the test can look at the cluster there.
  void FollowThrough(std::string_view heading);
  void FollowToEnd();

 private:
  bool has_real_node() const { return desk_.cluster().run_on_node != nullptr; }
  void TakeNextStep();
  // A message if it fails.
  std::string Take(const GuideStep& step);

  const std::string page_;
  Desk& desk_;
  std::deque<GuideStep> steps_;
};

}  // namespace assay::test
