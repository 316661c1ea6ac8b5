#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/process.h"
#include "lib/http/client.h"
#include "tests/lab/service.h"
#include "tests/support/tree.h"

namespace assay::test {

// The built assayd, serving on a free loopback port, until this object goes. A failing test shows its log.
class RunningDaemon {
 public:
  RunningDaemon(const std::string& node, const std::string& root, const std::string& kubeconfig,
                const std::vector<std::string>& more_arguments = {});
  RunningDaemon(const RunningDaemon&) = delete;
  RunningDaemon& operator=(const RunningDaemon&) = delete;
  ~RunningDaemon();

  // Status 0 if it does not answer.
  http::Response Get(std::string_view path) const;
  // The sum of the samples whose line starts so: `name`, or `name{label="value"`.
  double Metric(std::string_view series) const;
  // Throws if it does not get there.
  void AwaitReady() const;
  std::string Log() const { return files_.Read("log"); }
  // A figure of /proc/PID/status, such as "VmRSS" in KiB or "Threads".
  int64_t StatusFigure(std::string_view name) const;

  const Process& process() const { return *process_; }
  // Gives the exit code.
  int Stop(int signal);

 protected:
  // With these arguments alone, but for --listen.
  explicit RunningDaemon(std::vector<std::string> arguments);

 private:
  Tree files_;
  LoopbackPort port_;
  std::optional<Process> process_;
};

// Runs assayd to its end.
ProcessResult RunAssayd(std::vector<std::string> arguments);

}  // namespace assay::test
