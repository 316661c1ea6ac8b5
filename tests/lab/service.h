#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/process.h"

namespace assay::test {

bool OnPath(const std::string& program);

// A free port on 127.0.0.1, kept from other takers while this lives. A server that sets SO_REUSEADDR can listen on it.
class LoopbackPort {
 public:
  LoopbackPort();
  int number() const { return number_; }
  // "127.0.0.1:PORT"
  std::string address() const;
  // From now on it takes connections, and never answers.
  void Hang() const;

 private:
  Descriptor holder_;
  int number_ = 0;
};

// A server that ends with this object, or with the thread that started it, even if that is killed.
class Service {
 public:
  // Both of its outputs are appended to the file `log`.
  Service(std::vector<std::string> arguments, std::string log, StringMap environment = {});

  // Throws, with the end of the log, if the server exits or is not ready in time.
  void Await(const std::function<bool()>& ready, Milliseconds timeout = std::chrono::minutes(4));
  std::string LogTail() const;
  const Process& process() const { return process_; }

 private:
  std::string name_;
  std::string log_;
  Process process_;
};

}  // namespace assay::test
