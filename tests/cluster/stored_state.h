#pragma once

#include "lib/base/json.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/cluster/daemon_fixture.h"

namespace assay::test {

// What the recording of a release's stored state shares with its replay.
class StoredStateTest : public DaemonTest {
 protected:
  static constexpr const char* kLedgerPath = "var/lib/assay/ledger.json";
  static constexpr const char* kPluginFamiliesPath = "var/lib/assay/ceded.json";
  static constexpr const char* kPodsPath = "/api/v1/namespaces/default/pods";
  static constexpr const char* kClaimsPath = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ == nullptr) return;
    cluster_->CreateNamespace("default");
    Configure(fmt::format("{{nfd: {{gracePeriod: 0}}, runtimes: {{socket: {}}}}}", FakeRuntime::kCriSocket));
    SetBootId();
  }
  void TearDown() override {
    daemon_.reset();
    for (const std::string& path : objects_) cluster_->Delete(path);
    DaemonTest::TearDown();
  }

  void SetBootId() const { machine_.Write("proc/sys/kernel/random/boot_id", "boot-1\n"); }
  static std::string CdiPath(const Value& claim) {
    return fmt::format("var/run/cdi/assay.node-{}.json", claim["metadata"]["uid"].text());
  }

  void AddIntelGpu() const {
    const std::string directory = machine_.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915", 0});
    machine_.MakeDirectory(directory + "/drm/renderD128");
    machine_.Write("dev/dri/renderD128", "");
  }

  // `pod` has a name, annotations and containers.
  nri::PodSandbox BindPod(const Value& pod) {
    const Value made = Make(
        kPodsPath, Value::Map({{"metadata", Value::Map({{"name", pod["name"]}, {"annotations", pod["annotations"]}})},
                               {"spec", Value::Map({{"nodeName", node_}, {"containers", pod["containers"]}})}}));
    nri::PodSandbox sandbox = FakeRuntime::Pod(made["metadata"]["uid"].text(), pod["annotations"].ToStringMap());
    sandbox.set_name(pod["name"].text());
    return sandbox;
  }

  // As the scheduler leaves a claim for the Intel GPU.
  Value AllocatedClaim(const std::string& name) {
    Make(kClaimsPath, Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{devices: {{requests: "
                                       "[{{name: gpu, exactly: {{deviceClassName: gpu.assay.node}}}}]}}}}}}",
                                       name)));
    return cluster_->MergePatch(
        fmt::format("{}/{}/status", kClaimsPath, name),
        Yaml(fmt::format("status: {{allocation: {{devices: {{results: "
                         "[{{request: gpu, driver: assay.node, pool: {}, device: gpu-0000-03-00-0}}]}}}}}}",
                         node_)));
  }

 private:
  Value Make(const std::string& collection, const Value& object) {
    objects_.push_back(collection + "/" + object["metadata"]["name"].text());
    return cluster_->Create(collection, object);
  }

  std::vector<std::string> objects_;
};

}  // namespace assay::test
