#include "probes/health/gpu_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "lib/base/log.h"
#include "lib/base/own_program.h"

namespace assay {
namespace {

// Empty if there is nothing to watch.
std::vector<std::string> WatchArguments(const GpuWatchPlan& plan, Milliseconds interval,
                                        const std::vector<std::string>& addresses) {
  if (plan.library.empty() || addresses.empty()) return {};
  std::vector<std::string> arguments = {OwnProgram(), std::string(kNvmlWatchFlag), plan.library,
                                        std::to_string(interval.count())};
  arguments.insert(arguments.end(), addresses.begin(), addresses.end());
  return arguments;
}

}  // namespace

void GpuWatch::Step(const GpuWatchPlan& plan, const HealthSettings& settings) {
  deadline_.reset();
  const bool was_watching = watcher_.has_value();
  for (const GpuReport& report : Drain(watcher_)) Take(report, settings);
  if (was_watching && !watcher_) {
    restart_at_ = SteadyClock::now() + restarts_.Next();
    Warn("NVIDIA GPUs", "the process that watches them has ended");
  }
  const size_t errors_before = errors_.size();
  const auto asked = checker_ ? checker_->started : SteadyClock::time_point();
  for (const GpuReport& report : Drain(checker_)) {
    if (last_error_[report.address] < asked) DropRecoveredGpuErrors(report, errors_);
  }
  DropOutdatedGpuErrors(host_, settings, errors_);
  // Its handle of a GPU that has been lost or reset may be of no more use.
  if (errors_.size() < errors_before) watcher_.reset();
  KeepWatching(plan, settings);
  CheckForRecovery(plan, settings);
}

std::array<int, 2> GpuWatch::fds() const {
  return {watcher_ ? watcher_->output.get() : -1, checker_ ? checker_->output.get() : -1};
}

void GpuWatch::Take(const GpuReport& report, const HealthSettings& settings) {
  Warn(report.address, report.problem);
  if (!AddGpuError(report, DriverBinding(host_, report.address), settings, errors_)) return;
  const auto now = SteadyClock::now();
  last_error_[report.address] = now;
  check_at_[report.address] = now + settings.recovery_delay;
}

void GpuWatch::KeepWatching(const GpuWatchPlan& plan, const HealthSettings& settings) {
  constexpr std::chrono::minutes kRunThatCountsAsGood(5);
  std::vector<std::string> addresses;
  for (const auto& [address, use] : plan.gpus) {
    const bool failed = std::ranges::any_of(
        errors_, [&address](const GpuError& error) { return error.address == address && !error.gpu_instance; });
    if (use == GpuUse::kHeld || (use == GpuUse::kOffered && !failed)) addresses.push_back(address);
  }
  std::vector<std::string> arguments = WatchArguments(plan, settings.interval, addresses);
  const auto now = SteadyClock::now();
  if (watcher_ && now > watcher_->started + kRunThatCountsAsGood) restarts_.Reset();
  if (watcher_ && watcher_->arguments != arguments) watcher_.reset();
  if (watcher_ || arguments.empty()) return;
  if (now >= restart_at_) {
    Start(watcher_, std::move(arguments));
    if (watcher_) return;
    restart_at_ = now + restarts_.Next();
  }
  WakeAt(restart_at_);
}

void GpuWatch::CheckForRecovery(const GpuWatchPlan& plan, const HealthSettings& settings) {
  const auto now = SteadyClock::now();
  if (checker_ && now >= checker_->started + plan.timeout) checker_.reset();
  if (!checker_ && !plan.library.empty()) {
    std::vector<std::string> due;
    for (const GpuError& error : errors_) {
      if (!plan.gpus.contains(error.address)) continue;
      auto& check_at = check_at_.try_emplace(error.address, now + settings.recovery_delay).first->second;
      if (check_at <= now) {
        due.push_back(error.address);
        check_at = now + settings.recovery_delay;
      }
      WakeAt(check_at);
    }
    if (!due.empty()) Start(checker_, WatchArguments(plan, Milliseconds(0), due));
  }
  if (checker_) WakeAt(checker_->started + plan.timeout);
}

void GpuWatch::Start(std::optional<Child>& child, std::vector<std::string> arguments) {
  std::array<int, 2> ends = {-1, -1};
  const bool has_pipe = pipe2(ends.data(), O_CLOEXEC) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
  Descriptor output(ends[0]);
  const Descriptor input(ends[1]);
  const Descriptor errors(has_pipe ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1);
  const auto started = SteadyClock::now();
  Result<Process> process = errors ? Process::Start({.arguments = arguments}, input.get(), errors.get())
                                   : Result<Process>(SystemFailure("cannot start", errno));
  if (process) {
    child.emplace(Child{std::move(arguments), started, std::move(output), *std::move(process)});
  } else {
    Warn("NVIDIA GPUs", process.error().message);
  }
}

std::vector<GpuReport> GpuWatch::Drain(std::optional<Child>& child) {
  std::vector<GpuReport> reports;
  if (!child) return reports;
  std::array<char, 4 * kKiB> buffer;
  const ssize_t size = read(child->output.get(), buffer.data(), buffer.size());
  if (size <= 0) {
    if (size == 0 || (errno != EAGAIN && errno != EINTR)) child.reset();
    return reports;
  }
  std::string& line = child->partial_line;
  for (const char byte : std::string_view(buffer.data(), static_cast<size_t>(size))) {
    if (byte != '\n') {
      if (line.size() < buffer.size()) line.push_back(byte);
      continue;
    }
    if (std::optional<GpuReport> report = ParseGpuReport(line)) reports.push_back(*std::move(report));
    line.clear();
  }
  return reports;
}

void GpuWatch::WakeAt(SteadyClock::time_point time) { deadline_ = std::min(time, deadline_.value_or(time)); }

void GpuWatch::Warn(const std::string& subject, const std::string& problem) {
  if (std::exchange(warned_[subject], problem) == problem || problem.empty()) return;
  LogWarning("cannot see the Xids of {}: {}; trying again", subject, Printable(problem));
}

}  // namespace assay
