#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/kube/api/pod.h"
#include "lib/kube/client.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/demo/machines.h"
#include "tests/lab/control_plane.h"

namespace assay::demo {

// By "NAMESPACE/NAME".
using PodsByKey = std::map<std::string, std::shared_ptr<const kube::Pod>>;

// A Node, and a stand-in for its kubelet and runtime. For the DaemonSet's pod it runs the built daemon. Other pods run
// nothing, but get their cores and devices from that daemon, over NRI and DRA. Failures are thrown.
class DemoNode {
 public:
  // `config_flags` name the daemon's configuration files.
  DemoNode(Machine machine, test::ControlPlane& cluster, kube::Client& client, std::vector<std::string> config_flags);

  const Machine& machine() const { return machine_; }
  // Starts the pods that are bound here, and ends those that are deleted. What fails is tried again next time.
  void Sync(const PodsByKey& pods);
  // Has the daemon probe the machine now.
  void Rescan() const;
  // Why pods do not start, and the end of the daemon's log.
  std::string Diagnose() const;

 private:
  struct Workload {
    std::vector<Value> prepared_claims;
    bool has_container = false;
    bool running = false;
    std::string obstacle;
  };

  void Register() const;
  void StartDaemon(const kube::Pod& pod);
  bool IsDaemonReady() const;
  void AnswerDaemon();
  Status PrepareClaims(const kube::Pod& pod, Workload& workload);
  Status CreateContainer(const kube::Pod& pod, Workload& workload);
  Status Start(const kube::Pod& pod, Workload& workload);
  bool End(const std::string& uid, Workload& workload);

  const Machine machine_;
  test::ControlPlane& cluster_;
  kube::Client& client_;
  const std::vector<std::string> config_flags_;
  // Only a made-up machine has these two.
  std::optional<test::FakeRuntime> runtime_;
  std::optional<test::FakeKubelet> kubelet_;
  bool runtime_connected_ = false;
  bool driver_registered_ = false;
  // By the pod's UID.
  std::map<std::string, Workload> workloads_;
  test::Tree logs_;
  test::LoopbackPort daemon_port_;
  std::string daemon_pod_uid_;
  std::optional<test::Service> daemon_;
};

}  // namespace assay::demo
