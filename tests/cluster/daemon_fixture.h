#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>

#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"
#include "tests/support/running_daemon.h"

namespace assay::test {

constexpr const char* kRulesPath = "/apis/nfd.k8s-sigs.io/v1alpha1/nodefeaturerules";
constexpr const char* kNodeFeaturesPath = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/default/nodefeatures";
constexpr const char* kInventoriesPath = "/apis/assay.node/v1/nodeinventories";
constexpr const char* kSlicesPath = "/apis/resource.k8s.io/v1/resourceslices";

// A Node of its own in the shared cluster, a made-up machine for it, and the shipped RBAC and admission policy.
class DaemonTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  virtual ControlPlane& Cluster();

  // With the configuration `config_path_`; under the daemon's own account unless a kubeconfig is given.
  RunningDaemon& Start(const std::string& kubeconfig = "");
  RunningDaemon& StartReady(const std::string& kubeconfig = "");
  void Configure(std::string_view yaml) const { files_.Write("assay.yaml", yaml); }
  void WriteFeatures(std::string_view file, std::string_view content) const;
  // A NodeFeatureRule with these `spec.rules`, made or changed, and deleted after the test.
  void ApplyRules(const std::string& name, std::string_view rules);
  void ApplyNodeFeature(const std::string& name, std::string_view spec);
  void Put(const std::string& collection, const Value& object);
  // `assay` for this Node, machine and configuration, as the admin.
  ProcessResult Assay(std::vector<std::string> arguments) const;

  std::string NodePath() const { return "/api/v1/nodes/" + node_; }
  Value Node() const { return cluster_->GetNode(node_); }
  StringMap Labels() const { return Node()["metadata"]["labels"].ToStringMap(); }
  // With no value, until it is gone.
  testing::AssertionResult LabelBecomes(const std::string& key, const std::optional<std::string>& value) const;
  Value ReadyCondition() const;
  std::vector<Value> Slices() const;
  // Until the Node has an event that says all of `parts`.
  testing::AssertionResult EventSays(const std::vector<std::string>& parts) const;
  // The lines of `assay doctor` about this Node, each with its fix.
  std::string DoctorOnThisNode() const;
  // To the Node and its slices.
  size_t Writes() const;
  // Returns once the running daemon has been through a whole pass that began after this call.
  void AwaitAnotherPass() const;
  // Returns once the NodeInventory has the results of the probes that may answer late.
  void AwaitInventory() const;

  ControlPlane* cluster_ = nullptr;
  std::string node_;
  FakeMachine machine_;
  Tree files_;
  std::string config_path_ = files_.Write("assay.yaml", "nfd: {gracePeriod: 0}");
  std::unique_ptr<RunningDaemon> daemon_;

 private:
  StringSet made_;
};

}  // namespace assay::test
