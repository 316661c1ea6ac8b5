#pragma once

#include <gmock/gmock.h>

#include "tests/lab/registry/mixed_cluster.h"
#include "tests/support/run.h"

namespace assay::test {

// A namespace of its own in the one mixed cluster.
class ImageTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::string NewNamespace(const std::string& prefix = "test");
  std::string PodsPath() const { return "/api/v1/namespaces/" + space_ + "/pods"; }
  Value Create(const Value& pod) const { return cluster_->control.Create(PodsPath(), pod); }
  Value Pod(const std::string& name) const { return cluster_->control.Get(PodsPath() + "/" + name); }
  // `config` is a .dockerconfigjson.
  void AddPullSecret(const std::string& name, const std::string& config) const;
  // Waits until it is bound, and gives its Node's architecture.
  std::string ArchitectureOf(const std::string& name) const;
  // Waits until the scheduler has found no Node for it with these words.
  testing::AssertionResult StaysPending(const std::string& name, std::string_view words = "") const;
  // Waits for an event of that pod and reason, and gives its text.
  std::string EventOf(const std::string& name, const std::string& reason) const;

  MixedCluster* cluster_ = nullptr;
  std::string space_;
  // In the real registry, for anyone.
  std::string amd64_;
  std::string arm64_;
  std::string multi_;
};

// For the spec of a pod: with this, a pod that lands at all shows that nothing kept it to arm64.
constexpr std::string_view kOnAmd64 = "nodeSelector: {kubernetes.io/arch: amd64}";

}  // namespace assay::test
