#include "tests/lab/service.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "lib/base/flags.h"
#include "tests/support/run.h"

namespace assay::test {

bool OnPath(const std::string& program) {
  const std::string path = Environment("PATH").value_or("");
  return std::ranges::any_of(Split(path, ':'), [&](std::string_view directory) {
    return access(fmt::format("{}/{}", directory, program).c_str(), X_OK) == 0;
  });
}

LoopbackPort::LoopbackPort() : holder_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int on = 1;
  if (bind(holder_.get(), generic, size) != 0 || getsockname(holder_.get(), generic, &size) != 0 ||
      setsockopt(holder_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::runtime_error("no free port on 127.0.0.1");
  }
  number_ = ntohs(address.sin_port);
}

std::string LoopbackPort::address() const { return fmt::format("127.0.0.1:{}", number_); }

void LoopbackPort::Hang() const {
  if (listen(holder_.get(), SOMAXCONN) != 0) throw std::runtime_error("cannot listen on " + address());
}

Service::Service(std::vector<std::string> arguments, std::string log, StringMap environment)
    : name_(arguments.front()),
      log_(std::move(log)),
      process_(StartTied(std::move(arguments), log_, std::move(environment))) {}

void Service::Await(const std::function<bool()>& ready, Milliseconds timeout) {
  std::optional<int> exit_code;
  const bool settled = Eventually(
      [&] {
        exit_code = process_.Wait(Milliseconds(0));
        return exit_code || ready();
      },
      timeout);
  if (exit_code) throw std::runtime_error(fmt::format("{} exited with {}:\n{}", name_, *exit_code, LogTail()));
  if (!settled) throw std::runtime_error(fmt::format("{} did not get ready:\n{}", name_, LogTail()));
}

std::string Service::LogTail() const {
  const Result<ProcessResult> tail = RunProcess({{"tail", "-n", "25", log_}});
  return tail ? tail->output : tail.error().message;
}

}  // namespace assay::test
