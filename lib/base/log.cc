#include "lib/base/log.h"

#include <unistd.h>

#include <atomic>
#include <utility>

#include "lib/base/file.h"
#include "lib/base/log_capture.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"

namespace assay {
namespace {

std::atomic<bool> timestamps = false;
thread_local std::vector<std::string>* captured_messages = nullptr;

std::string_view Prefix(LogLevel level) {
  if (level == LogLevel::kInfo) return "";
  return level == LogLevel::kWarning ? "warning: " : "error: ";
}

}  // namespace

void EnableLogTimestamps() { timestamps = true; }

LogCapture::LogCapture() : outer_(std::exchange(captured_messages, &messages_)) {}

LogCapture::~LogCapture() { captured_messages = outer_; }

void WriteLog(LogLevel level, std::string_view message) {
  if (captured_messages != nullptr) {
    captured_messages->emplace_back(message);
    return;
  }
  const std::string source =
      timestamps ? FormatMicroTimestamp(WallClock::now()) : fmt::format("{}:", program_invocation_short_name);
  // There is nowhere to report a log that cannot be written.
  std::ignore = WriteAll(STDERR_FILENO, fmt::format("{} {}{}\n", source, Prefix(level), Printable(message)), "log");
}

}  // namespace assay
