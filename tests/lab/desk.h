#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lib/base/process.h"
#include "tests/support/tree.h"

namespace assay::test {

// The cluster that a desk's commands go to, and what a test must do to keep it going.
struct DeskCluster {
  std::string kubeconfig;
  // Called often while a command runs or a test waits.
  std::function<void()> serve = [] {};
  // Around each command that has Helm in it: see RunningWebhook.
  std::function<void()> before_helm;
  std::function<void()> after_helm;
  // As root. Only a real node has this.
  std::function<ProcessResult(std::string_view script)> run_on_node;
  Milliseconds timeout = std::chrono::minutes(3);
};

// An admin's shell, with kubectl, Helm and the built `assay` on its PATH, and CHART naming the checkout's chart. It has
// a home and a working directory of its own, and variables last from one command to the next. Failures are thrown.
class Desk {
 public:
  explicit Desk(DeskCluster cluster);

  const DeskCluster& cluster() const { return cluster_; }
  const Tree& directory() const { return directory_; }
  void Export(const std::string& variable, const std::string& value);

  ProcessResult TryRun(const std::string& command);
  // The standard output of a command that must exit with 0.
  std::string Run(const std::string& command);
  // Polls, and serves the cluster meanwhile. False after the cluster's time-out.
  bool Await(const std::function<bool()>& condition) const;

 private:
  const DeskCluster cluster_;
  const Tree directory_;
  const Tree home_;
  StringMap environment_;
};

}  // namespace assay::test
