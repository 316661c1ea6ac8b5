#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/compat/machine_check.h"
#include "cli/fleet/node_groups.h"

namespace assay::cli {

// The checks of one image on any number of machines. Those with the same outcome are shown once.
class CompatibilityReport {
 public:
  // With `every_node`, the image must run on all the machines, and otherwise on one.
  CompatibilityReport(oci::Reference image, bool every_node) : image_(std::move(image)), every_node_(every_node) {}

  void Add(const std::string& node, const MachineCheck& check);
  // The nodes that could not be checked, by the reason. They count as unknown.
  void AddFailures(NodeGroups failures);

  Compatibility result() const;
  // "the image can run on 2 of 3 nodes"
  std::string Summary() const;
  std::string ToText() const;
  // {image, digest, result, groups: [{nodes, result, platform, platformProblem, artifact, sets}], errors}
  Value ToValue() const;

 private:
  struct Group {
    MachineCheck check;
    std::vector<std::string> nodes;
  };

  // The best result first, then the largest group.
  std::vector<const Group*> SortedGroups() const;
  size_t Count(Compatibility wanted) const;
  size_t Total() const;

  const oci::Reference image_;
  const bool every_node_;
  // By the JSON of the check.
  std::map<std::string, Group> groups_;
  std::vector<NodeGroups::Group> failures_;
};

}  // namespace assay::cli
