#include "agent/isolation/irqbalance.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "lib/base/cpu_mask.h"
#include "lib/base/text.h"
#include "lib/base/wakeup.h"
#include "lib/rpc/unix_socket.h"

namespace assay::agent {
namespace {

// It takes one command to a connection, and hangs up when that is done.
Result<std::string> AskIrqbalance(const std::string& socket, std::string_view command) {
  // A container may be waiting to start, for which the runtime allows two seconds.
  const auto deadline = SteadyClock::now() + Milliseconds(400);
  const Result<Descriptor> connection = rpc::ConnectUnix(socket);
  if (!connection) {
    // Its socket outlives it.
    const bool ended = connection.error().not_found() || errno == ECONNREFUSED;
    return Fail(ended ? Error::Kind::kNotFound : Error::Kind::kUnavailable, "{}", connection.error().message);
  }
  if (send(connection->get(), command.data(), command.size(), MSG_NOSIGNAL) != std::ssize(command)) {
    return SystemFailure(socket, errno);
  }
  std::string reply;
  pollfd readable{connection->get(), POLLIN, 0};
  while (reply.size() < kMiB && SteadyClock::now() < deadline) {
    if (poll(&readable, 1, PollTimeout(deadline)) <= 0) continue;
    std::array<char, 4 * kKiB> buffer;
    const ssize_t count = read(connection->get(), buffer.data(), buffer.size());
    if (count == 0) return reply;
    if (count < 0) return SystemFailure(socket, errno);
    reply.append(buffer.data(), static_cast<size_t>(count));
  }
  return Unavailable("{}: irqbalance does not answer; restart it", socket);
}

}  // namespace

Result<CpuSet> ReadBannedCpus(const std::string& socket) {
  // "SLEEP 10 BANNED 000000f0"
  ASSAY_ASSIGN(const std::string reply, AskIrqbalance(socket, "setup"));
  const std::vector<std::string_view> words = Words(reply);
  const auto key = std::ranges::find(words, "BANNED");
  if (words.end() - key == 2) {
    if (auto cpus = ParseCpuMask(key[1])) return *std::move(cpus);
  }
  return Unavailable("{}: irqbalance answers {}, which names no banned CPUs", socket, Quoted(reply));
}

Status SetBannedCpus(const std::string& socket, const CpuSet& cpus) {
  ASSAY_TRY(AskIrqbalance(socket, "settings cpus " + (cpus.empty() ? "NULL" : cpus.ToString())));
  return {};
}

}  // namespace assay::agent
