#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/migrate/installer.h"
#include "cli/migrate/nfd_command.h"
#include "lib/kube/api/workload.h"
#include "lib/kube/client.h"

// Finds NFD by the programs that pods run, since no name or label is common to all ways of installing it.
namespace assay::cli::migrate {

// What a reader of the report should know, beyond the comparison.
using Notes = std::vector<std::string>;

// A container that runs one of NFD's programs.
struct Component {
  // "DaemonSet", "Deployment" and so on.
  std::string kind;
  kube::Workload workload;
  size_t container = 0;
  Program program = Program::kMaster;
  NfdFlags flags;
  // They use variables, and some variable comes from a Secret.
  bool flags_may_be_secret = false;

  const std::string& image() const { return workload.pod.containers.at(container).image; }
  // The N of v0.N, if the image's tag tells it.
  std::optional<int> MinorVersion() const;
  // "DaemonSet NAMESPACE/NAME"
  std::string Describe() const { return kind + " " + workload.key(); }
};

// What is kept of a workload that is not NFD's.
struct OtherWorkload {
  std::string kind;
  std::string in_namespace;
  std::string name;
  Installer installer;
  std::optional<Chart> chart;
  // app.kubernetes.io/instance
  std::string release_label;
  // The node labels that it selects on, and the extended resources that it asks for.
  StringSet node_labels;
  StringSet resources;
  bool is_nfd_operator = false;
  // The key of the label that the Operator Lifecycle Manager puts on all objects of one operator.
  std::string olm_label;

  std::string Describe() const { return fmt::format("{} {}/{}", kind, in_namespace, name); }
};

struct Installation {
  // Never empty, and in the order of Program.
  std::vector<Component> components;
  Installer installer;
  // NFD's own chart, and the one that has it as a subchart.
  std::optional<Chart> chart;
  std::optional<Chart> parent_chart;
  // The NodeFeatureDiscovery from which an operator makes the components.
  std::optional<kube::Workload::Controller> operand;
  std::vector<OtherWorkload> others;

  std::vector<const Component*> Running(Program program) const;
  // Null where only the topology updater is installed.
  const Component* master() const;
  const std::string& in_namespace() const { return components.front().workload.in_namespace; }
};

// It is an error to find no NFD, or several. With `only_namespace`, NFD's components elsewhere are only noted.
Result<Installation> FindInstallation(kube::Client& client, const std::optional<std::string>& only_namespace,
                                      Notes& notes);

}  // namespace assay::cli::migrate
