#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/process.h"
#include "lib/http/client.h"
#include "tests/lab/service.h"
#include "tests/support/tree.h"

namespace assay::test {

// The built assay-extender, serving on free loopback ports, until this object goes. A failing test shows its log.
class RunningExtender {
 public:
  explicit RunningExtender(std::string kubeconfig, std::vector<std::string> more_arguments = {});
  RunningExtender(const RunningExtender&) = delete;
  RunningExtender& operator=(const RunningExtender&) = delete;
  ~RunningExtender();

  // After Stop, on the same ports.
  void Start();
  // Gives the exit code.
  int Stop(int signal);

  int port() const { return port_.number(); }
  std::string metrics_address() const { return health_port_.address(); }
  const Process& process() const { return *process_; }
  // A chart's keys of a KubeSchedulerConfiguration, pointed at this extender: for ControlPlane::StartScheduler.
  std::string SchedulerConfiguration(std::string_view chart = "daemonset/chart") const;
  // Status 0 if it does not answer.
  http::Response Call(std::string_view verb, const std::string& body) const;
  http::Response Get(std::string_view health_path) const;
  // The sum of the samples of that name whose labels contain this text.
  double Metric(std::string_view name, std::string_view labels = "") const;
  // Throws if it does not get there.
  void AwaitServing(Milliseconds timeout = std::chrono::minutes(2)) const;
  std::string Log() const { return files_.Read("log"); }
  // A figure of /proc/PID/status, such as "VmHWM" in KiB.
  int64_t StatusFigure(std::string_view name) const;

 private:
  std::string kubeconfig_;
  std::vector<std::string> more_arguments_;
  Tree files_;
  LoopbackPort port_;
  LoopbackPort health_port_;
  std::optional<Process> process_;
};

}  // namespace assay::test
