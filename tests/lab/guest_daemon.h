#pragma once

#include <string>
#include <vector>

#include "tests/lab/node_machine.h"

namespace assay::test {

// assayd as a plain process of the emulated node, under the chart's service account. Unlike a pod it needs no image,
// and starts at once after a kill. Install the chart with `InstallChartWithoutDaemon` first. It ends with this object.
class GuestDaemon {
 public:
  // Of this build; `assay` is then on the node's PATH too.
  explicit GuestDaemon(NodeMachine& node);
  // Of the release with this commit, which is built at its first use.
  GuestDaemon(NodeMachine& node, const std::string& commit);
  GuestDaemon(const GuestDaemon&) = delete;
  GuestDaemon& operator=(const GuestDaemon&) = delete;
  ~GuestDaemon();

  // `config` is the text of its configuration file. Returns at once.
  void Start(const std::string& config = "{}");
  // Returns once it has ended. One that does not run is no error.
  void Stop(int signal);
  // The same as lines of a script, for a test that times them on the node. `Start` must have run before.
  std::string StartCommand() const;
  std::string StopCommand(int signal) const;

  // Of a route such as "/metrics"; empty unless the status is 200.
  std::string Get(std::string_view path);
  std::string Log();

 private:
  void Install(const std::vector<std::string>& programs);

  NodeMachine& node_;
  std::string directory_;
  // As the chart gives them.
  std::string flags_;
};

}  // namespace assay::test
