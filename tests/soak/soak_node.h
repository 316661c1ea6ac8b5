#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "allocator/cores/cpuset_manager.h"
#include "lib/kube/client.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/soak/rotating_token.h"
#include "tests/support/fake_machine.h"
#include "tests/support/running_daemon.h"

namespace assay::soak {

// A pod as the API server last showed it.
struct SeenPod {
  std::string name;
  std::string uid;
  std::string node;
  StringMap annotations;
  int required_cores = 0;
  int64_t cpu_millis = 0;
  // The name of its ResourceClaim, if it has one.
  std::string claim;
};
// By UID.
using SeenPods = std::map<std::string, SeenPod>;

SeenPod ParseSeenPod(const Value& object);

// The built daemon on a made-up machine of 8 cores and two GPUs, with stand-ins for the kubelet and the runtime.
// A broken promise is thrown.
class SoakNode {
 public:
  SoakNode(test::ControlPlane& cluster, const test::FaultProxy& proxy, kube::Client& client, std::string name);
  SoakNode(const SoakNode&) = delete;
  SoakNode& operator=(const SoakNode&) = delete;
  ~SoakNode();

  const std::string& name() const { return name_; }
  // Null while it is dead.
  const test::RunningDaemon* daemon() const { return daemon_.get(); }
  RotatingToken& token() { return token_; }

  void Start();
  void Kill();
  // Where this process may not mount a small disk, the ledger's temporary file is put out of reach instead.
  void SetDiskFull(bool full);

  void WriteFeatures(std::string_view file, std::string_view keys) const;

  // Starts or resizes the pods that are bound here, and ends those that are gone. What fails is tried again next time.
  void Sync(const SeenPods& pods);
  bool Runs(const std::string& uid) const { return workloads_.contains(uid) && workloads_.at(uid).running; }
  // Why the pod last failed to start.
  std::string ObstacleOf(const std::string& uid) const {
    return workloads_.contains(uid) ? workloads_.at(uid).obstacle : "";
  }
  void CheckExclusive();
  // Whether nothing is left of any pod.
  bool IsEmpty() const;

 private:
  struct Workload {
    SeenPod pod;
    Value claim;
    std::string device;
    bool running = false;
    // The CPUs that it was created on, if it requires them.
    CpuSet cpus;
    std::string obstacle;
  };

  Status Launch(Workload& workload);
  void Resize(Workload& workload, int64_t cpu_millis);
  bool End(Workload& workload);

  const std::string name_;
  kube::Client& client_;
  RotatingToken token_;
  test::FakeMachine machine_;
  bool has_own_disk_ = false;
  test::FakeRuntime runtime_{machine_};
  test::FakeKubelet kubelet_{machine_};
  std::map<std::string, Workload> workloads_;
  std::unique_ptr<test::RunningDaemon> daemon_;
};

}  // namespace assay::soak
