#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/json.h"
#include "tests/cluster/daemon_fixture.h"

namespace assay::test {

// A cluster that keeps the taints of devices, with the real scheduler and controllers, and the class "any". Each test
// has a namespace named after its Node.
class ClaimLifecycleTest : public DaemonTest {
 protected:
  static void TearDownTestSuite() { TaintCluster().reset(); }

  ControlPlane& Cluster() override {
    if (TaintCluster()) return *TaintCluster();
    ControlPlane& cluster = TaintCluster().emplace(ControlPlaneOptions{.feature_gates = "DRADeviceTaints=true"});
    cluster.StartControllers();
    cluster.StartScheduler();
    cluster.Create("/apis/resource.k8s.io/v1/deviceclasses", Yaml("metadata: {name: any}"));
    return cluster;
  }
  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ != nullptr) cluster_->CreateNamespace(node_);
  }
  void TearDown() override {
    if (cluster_ != nullptr) {
      for (const std::string& path : {ClaimPath(""), PodPath("")}) cluster_->Delete(path);
    }
    DaemonTest::TearDown();
    if (cluster_ != nullptr) cluster_->Delete(kSlicesPath);
  }

  // With no name, the collection.
  std::string PodPath(std::string_view name) const { return fmt::format("/api/v1/namespaces/{}/pods/{}", node_, name); }
  std::string ClaimPath(std::string_view name) const {
    return fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims/{}", node_, name);
  }
  // For one device. The other two are further keys of its metadata and of its request.
  Value CreateClaim(std::string_view name, std::string_view metadata = "", std::string_view request = "") const {
    return cluster_->Create(ClaimPath(""), Yaml(fmt::format(R"(
metadata: {{name: {}, {}}}
spec: {{devices: {{requests: [{{name: it, exactly: {{deviceClassName: any, {}}}}}]}}}})",
                                                            name, metadata, request)));
  }
  void CreatePod(std::string_view name, std::string_view claim) const {
    cluster_->Create(PodPath(""), Yaml(fmt::format(R"(
metadata: {{name: {}}}
spec:
  resourceClaims: [{{name: it, resourceClaimName: {}}}]
  containers: [{{name: app, image: app, resources: {{claims: [{{name: it}}]}}}}])",
                                                   name, claim)));
  }
  bool IsBoundSoon(std::string_view pod) const {
    return Eventually([&] { return cluster_->Get(PodPath(pod))["spec"].Has("nodeName"); });
  }
  bool IsUnschedulableSoon(std::string_view pod) const {
    return Eventually([&] { return ToJson(cluster_->Get(PodPath(pod))).find("cannot allocate") != std::string::npos; });
  }
  // The notes of an object's events with this reason, once there are `count`.
  std::string AwaitEvents(std::string_view object, std::string_view reason, size_t count = 1) const {
    const std::string path = fmt::format("/api/v1/namespaces/{}/events?fieldSelector=involvedObject.name={},reason={}",
                                         node_, object, reason);
    Value events;
    if (!Eventually([&] { return (events = cluster_->Get(path))["items"].items().size() >= count; }))
      return "(too few)";
    std::string notes;
    for (const Value& event : events["items"].items()) notes += event["message"].text() + "\n";
    return notes;
  }
  std::string Doctor() const { return Assay({"doctor"}).output; }

 private:
  static std::optional<ControlPlane>& TaintCluster() {
    static std::optional<ControlPlane> cluster;
    return cluster;
  }
};

}  // namespace assay::test
