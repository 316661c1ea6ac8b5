#include "tests/support/running_daemon.h"

#include <iostream>

#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

std::vector<std::string> DaemonArguments(const std::string& node, const std::string& root,
                                         const std::string& kubeconfig, const std::vector<std::string>& more) {
  std::vector<std::string> arguments = {"--node-name", node, "--root", root, "--kubeconfig", kubeconfig};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace

RunningDaemon::RunningDaemon(const std::string& node, const std::string& root, const std::string& kubeconfig,
                             const std::vector<std::string>& more_arguments)
    : RunningDaemon(DaemonArguments(node, root, kubeconfig, more_arguments)) {}

RunningDaemon::RunningDaemon(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {BuildPath("bin/assayd"), "--listen", port_.address()});
  process_.emplace(StartTied(std::move(arguments), files_.Write("log", ""), IsolatedEnvironment()));
}

RunningDaemon::~RunningDaemon() {
  const bool in_test = testing::UnitTest::GetInstance()->current_test_info() != nullptr;
  if (std::uncaught_exceptions() == 0 && !(in_test && testing::Test::HasFailure())) return;
  const std::string log = ReadFile(files_.Path("log"), 64 * kMiB).value_or("");
  std::cerr << "assayd's log ends:\n" << log.substr(log.size() - std::min<size_t>(log.size(), 3000));
}

http::Response RunningDaemon::Get(std::string_view path) const {
  return http::Client().Send({.url = fmt::format("http://{}{}", port_.address(), path)}).value_or(http::Response());
}

double RunningDaemon::Metric(std::string_view series) const {
  const std::string scrape = Get("/metrics").body;
  double sum = 0;
  for (const std::string_view line : Lines(scrape)) {
    if (line.starts_with(series) && std::string_view(" {},").find(line[series.size()]) != std::string_view::npos) {
      sum += std::stod(std::string(Words(line).back()));
    }
  }
  return sum;
}

void RunningDaemon::AwaitReady() const {
  if (!Eventually([this] { return Get("/readyz").status == 200; }))
    throw std::runtime_error("assayd did not get ready");
}

int64_t RunningDaemon::StatusFigure(std::string_view name) const {
  const std::string status = Must(ReadFile(fmt::format("/proc/{}/status", process_->pid()), kMiB));
  for (const std::string_view line : Lines(status)) {
    if (line.starts_with(std::string(name) + ":")) return ParseInteger<int64_t>(Words(line).at(1)).value();
  }
  throw std::runtime_error(fmt::format("no {} in the daemon's status", name));
}

int RunningDaemon::Stop(int signal) {
  process_->Signal(signal);
  return process_->Wait(std::chrono::minutes(1)).value_or(-1);
}

ProcessResult RunAssayd(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), BuildPath("bin/assayd"));
  return Must(RunProcess(
      {.arguments = std::move(arguments), .environment = IsolatedEnvironment(), .deadline = std::chrono::minutes(2)}));
}

}  // namespace assay::test
