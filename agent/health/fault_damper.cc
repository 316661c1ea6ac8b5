#include "agent/health/fault_damper.h"

#include <algorithm>

namespace assay::agent {
namespace {

constexpr int kUndampedEpisodes = 2;
constexpr int kMaxDoublings = 6;
constexpr int kMaxEpisodes = kUndampedEpisodes + 1 + kMaxDoublings;

Milliseconds HoldTime(int episodes, Milliseconds delay) {
  if (episodes <= kUndampedEpisodes) return Milliseconds(0);
  return delay * (1U << static_cast<unsigned>(episodes - kUndampedEpisodes - 1));
}

}  // namespace

FaultDamper::FaultDamper(const DeviceFaults& standing) {
  for (const auto& [key, fault] : standing) histories_[key] = {.fault = fault, .episodes = kUndampedEpisodes + 1};
}

DeviceFaults FaultDamper::Update(const DeviceFaults& signals, Milliseconds delay, SteadyClock::time_point now) {
  std::erase_if(histories_, [&](const auto& entry) {
    const History& history = entry.second;
    return !history.fault && now >= history.quiet_since.value_or(now) + 2 * HoldTime(kMaxEpisodes, delay);
  });
  for (const auto& [key, signal] : signals) histories_.try_emplace(key);
  deadline_.reset();
  DeviceFaults faults;
  for (auto& [key, history] : histories_) {
    const auto found = signals.find(key);
    const DeviceFault* signal = found == signals.end() ? nullptr : &found->second;
    if (history.fault && signal != nullptr && signal->reason == history.fault->reason) {
      history.quiet_since.reset();
    } else if (history.fault) {
      history.quiet_since = history.quiet_since.value_or(now);
      const auto ends = *history.quiet_since + HoldTime(history.episodes, delay);
      // Only a fault that says Missing keeps a device out of the slice when it reappears.
      const bool vanished = signal != nullptr && signal->reason == FaultReason::kMissing;
      if (now >= ends || vanished) {
        history = {.episodes = history.episodes, .quiet_since = now};
      } else {
        deadline_ = Earliest({deadline_, ends});
      }
    }
    if (!history.fault && signal != nullptr) {
      history = {.fault = *signal, .episodes = std::min(history.episodes + 1, kMaxEpisodes)};
    }
    if (history.fault) faults[key] = *history.fault;
  }
  return faults;
}

}  // namespace assay::agent
