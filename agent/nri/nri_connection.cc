#include "agent/nri/nri_connection.h"

#include <poll.h>

#include <array>

#include "agent/nri/core_metrics.h"
#include "agent/nri/nri_handler.h"
#include "lib/base/backoff.h"
#include "lib/base/log.h"
#include "lib/base/path_watcher.h"
#include "lib/rpc/unix_socket.h"

namespace assay::agent {
namespace {

// Plugins run in this order. The middle leaves room on both sides.
constexpr std::string_view kPluginIndex = "50";

NriStatus Unreachable(std::string_view socket) {
  return {NriStatus::State::kDisconnected,
          fmt::format("the container runtime does not answer on {}; turn NRI on in it", socket)};
}

}  // namespace

NriConnection::NriConnection(HostFs host, std::string socket, AllocationStore& store, CoreIsolator& isolator,
                             const DeviceGuard& devices, DeviceLocator& locator, metrics::Registry& registry,
                             Hooks hooks)
    : host_(std::move(host)),
      socket_(std::move(socket)),
      store_(store),
      isolator_(isolator),
      devices_(devices),
      locator_(locator),
      registry_(registry),
      hooks_(std::move(hooks)),
      // Known at once, so that a node without NRI is published in one write.
      status_(host_.Exists(socket_) ? NriStatus() : Unreachable(socket_)),
      thread_([this] { Run(); }) {}

NriConnection::~NriConnection() {
  stop_.Raise();
  thread_.join();
}

NriStatus NriConnection::status() const {
  const MutexLock lock(mutex_);
  return status_;
}

void NriConnection::SetStatus(NriStatus status, const std::string& detail) {
  registry_.Set(kNriConnected, {}, status.connected() ? 1 : 0);
  {
    const MutexLock lock(mutex_);
    if (stop_.raised() || (status.state == status_.state && status.reason == status_.reason)) return;
    if (!status.connected()) {
      WriteLog(status_.connected() ? LogLevel::kWarning : LogLevel::kInfo,
               fmt::format("no NRI connection: {}", detail));
    }
    if (status.connected() == status_.connected()) status.since = status_.since;
    status_ = std::move(status);
  }
  hooks_.on_change();
}

void NriConnection::Attempt() {
  auto socket = host_.LocalPath(socket_).and_then(rpc::ConnectUnix);
  if (!socket) {
    SetStatus(Unreachable(socket_), socket.error().message);
    return;
  }
  if (const Status opened = store_.Open(); !opened) {
    SetStatus({NriStatus::State::kDisconnected, opened.error().message}, opened.error().message);
    return;
  }
  hooks_.on_reachable();
  NriHandler plugin(host_, store_, isolator_, devices_, locator_, registry_, hooks_.labels, hooks_.on_unknown_pod,
                    [this] { SetStatus({NriStatus::State::kConnected}); });
  const Error end = rpc::ServeNri(*std::move(socket), kNriPluginName, kPluginIndex, plugin, stop_);
  store_.Update([](CpusetManager& manager) { manager.Disconnected(); });
  SetStatus(Unreachable(socket_), fmt::format("{}: {}", socket_, end.message));
}

void NriConnection::Run() {
  // Containers start unpinned until the next attempt. A node that has no socket need not be asked so often.
  constexpr Milliseconds kLongestPause = std::chrono::seconds(2);
  constexpr Milliseconds kPauseWithoutSocket = std::chrono::minutes(1);
  Backoff backoff(Milliseconds(20), kLongestPause);
  PathWatcher watcher(host_);
  while (!stop_.raised()) {
    const bool watched = watcher.Watch({socket_}).has_value();
    const auto began = SteadyClock::now();
    Attempt();
    if (SteadyClock::now() - began > kLongestPause) backoff.Reset();
    const Milliseconds pause = watched && !host_.Exists(socket_) ? kPauseWithoutSocket : backoff.Next();
    const auto deadline = SteadyClock::now() + pause;
    std::array<pollfd, 2> waits = {{{stop_.fd(), POLLIN, 0}, {watcher.fd(), POLLIN, 0}}};
    while (poll(waits.data(), waits.size(), PollTimeout(deadline)) > 0 && !stop_.raised()) {
      if (!watcher.TakeChange()) continue;
      backoff.Reset();
      break;
    }
  }
}

}  // namespace assay::agent
