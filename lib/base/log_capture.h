#pragma once

#include <string>
#include <vector>

namespace assay {

// While one exists, what its thread logs goes into it and not to standard error. For a command that does the same work
// for many nodes, and says once what they have in common.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
  std::vector<std::string>* const outer_;
};

}  // namespace assay
