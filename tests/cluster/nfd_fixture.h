#pragma once

#include <string>
#include <vector>

#include "tests/cluster/daemon_fixture.h"

namespace assay::test {

// A namespace in which to make objects in the shape of NFD's, and a Node that they have labelled.
class NfdTest : public DaemonTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // A workload whose pod has this spec, in YAML. A container with no name or image gets one.
  static Value Workload(const std::string& kind, const std::string& name, std::string_view pod,
                        const StringMap& labels = {});
  static Value ConfigMap(const std::string& name, const StringMap& data);
  // As NFD's chart makes them: a master, a worker and a gc with their ConfigMaps.
  static std::vector<Value> ChartObjects(const std::string& prefix, const std::string& worker_config,
                                         const std::string& master_config = "null", std::string_view master_args = "");
  // Makes the objects, or changes them, in `space_` unless another is given.
  void Make(const std::vector<Value>& objects, const std::string& space = "");
  // Writes a chart whose templates are these objects, and gives its path.
  std::string WriteChart(const std::string& folder, std::string_view chart_yaml, std::vector<Value> objects) const;

  // Another Node, deleted after the test.
  void AddNode(const std::string& name, const StringMap& labels = {});
  // The NodeFeature that NFD's worker would write for `machine_`.
  void ReportAsWorker(const std::string& node, const std::string& group = "nfd.k8s-sigs.io");
  // Sets labels, and lists them as NFD's master does.
  void LabelAsMaster(const std::string& node, const StringMap& labels, const std::string& instance = "") const;
  // The labels that `machine_` has under this worker configuration, without assay's own.
  StringMap LabelsUnder(const std::string& worker_config) const;

  // For the NFD in `space_`.
  ProcessResult Migrate(std::vector<std::string> arguments = {}) const;
  Value MigrateAsJson(std::vector<std::string> arguments = {}) const;
  // Runs the one command of the report's steps that has this text.
  void RunStep(const Value& report, std::string_view text, const StringMap& placeholders = {}) const;
  // Starts the daemon with the two files that assay's chart makes of the values.
  void StartWithValues(const std::string& values_path);

  std::string space_;
  std::string values_path_ = files_.Path("values.yaml");

 private:
  std::string features_;
};

}  // namespace assay::test
