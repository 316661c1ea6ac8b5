#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/lab/control_plane.h"
#include "tests/lab/running_webhook.h"

namespace assay::test {

// Emulation on a busy machine is slow. This is no measure of speed.
constexpr Milliseconds kNodeTimeout = std::chrono::minutes(4);

// `Eventually`, with the time-out that a running node needs.
bool Soon(const std::function<bool()>& condition);

struct NodeOptions {
  // As process 1 and as the cgroup driver.
  bool systemd = false;
  // The major version: 1 is 1.7.
  int containerd = 1;
  // For the kubelet and the control plane.
  std::string feature_gates;

  bool operator==(const NodeOptions&) const = default;
};

// A real kubelet and containerd in an emulated machine, with a control plane of their own. It needs no root, KVM or
// network device. One runs at a time on a host: a second waits. Failures are thrown.
//
// The machine has 2 sockets, each a NUMA node of 2 cores of 2 threads with a virtio display behind it ("display0" in
// the slot "port0", and "display1" in "port1"), and the empty slot "spare". Its handlers are runc, crun, and kata,
// which is not installed. NRI and CDI are on.
class NodeMachine {
 public:
  // The API server reaches a kubelet by its node's name, and this one's port is forwarded from the host's loopback.
  static constexpr const char* kName = "localhost";
  static constexpr const char* kBusyboxImage = "localhost/busybox:lab";

  explicit NodeMachine(NodeOptions options);
  // Booted at its first use, and again for other options, which ends the earlier one.
  static NodeMachine& Shared(const NodeOptions& options = {});

  ControlPlane& cluster() { return cluster_; }
  Value Node() const { return cluster_.GetNode(kName); }
  StringMap Labels() const { return Node()["metadata"]["labels"].ToStringMap(); }

  // Runs a script as root, under `sh -e`. Both of its outputs come back as `output`.
  ProcessResult TryRun(std::string_view script);
  // The output of a script that must exit with 0.
  std::string Run(std::string_view script);
  // Makes the parents, and replaces the file in one step.
  void WriteFile(const std::string& path, std::string_view content, unsigned mode = 0644);
  // The node's path of a new file with this content.
  std::string Share(std::string_view content);
  // The text of one of the control plane's kubeconfigs, for use on the node.
  std::string KubeconfigInside(const std::string& path) const;
  // A command of QEMU's monitor, such as "device_add e1000e,id=card,bus=spare,romfile=". Gives its answer.
  std::string Monitor(std::string_view command) const;
  // Takes out a device that `device_add` gave this id, and returns once the guest has let go of it.
  void Unplug(const std::string& id) const;
  // "containerd" or "kubelet". Returns once it answers again.
  void Restart(const std::string& service);
  // Restarts it with these further lines of KubeletConfiguration, in place of any given earlier.
  void ConfigureKubelet(std::string_view settings);
  // Imports an OCI archive under the name that it carries.
  void LoadImage(const std::string& archive);

  // Installs or upgrades the release "assay" in the namespace "assay", with an image of this build's programs, and
  // waits for its pod to be Ready. `values` is YAML.
  void InstallChart(const std::string& values = "");
  // For a `GuestDaemon`: all of the release but the daemon's pod.
  void InstallChartWithoutDaemon(const std::string& values = "");
  // With the same values, and a new pod for the daemon.
  void UpgradeChart();
  // Waits until the pod is gone.
  void UninstallChart();
  Value DaemonPod() const;
  // The release's webhook runs on the host, since the API server cannot reach a pod of this machine.
  RunningWebhook& webhook() { return webhook_.value(); }
  // For a test that runs Helm itself: see RunningWebhook.
  void StopWebhook() { webhook_.reset(); }
  void StartWebhook();

  // Pods are in the namespace "default" unless one is named.
  Value Pod(const std::string& name, const std::string& space = "default") const;
  void AwaitPodReady(const std::string& name, const std::string& space = "default") const;
  std::string Exec(const std::string& pod, std::vector<std::string> command,
                   const std::string& space = "default") const;
  std::string Logs(const std::string& pod, const std::string& space = "default") const;
  // Events and the ends of the node's logs, for the message of a failure.
  std::string Diagnosis() const;

 private:
  void InstallRelease(const std::string& values);
  void AwaitRollout() const;
  std::vector<std::string> QemuCommand(const std::string& guest) const;
  void Await(std::string_view what, const std::function<bool()>& condition) const;

  NodeOptions options_;
  Descriptor lock_;
  ControlPlane cluster_;
  Tree files_;
  LoopbackPort command_port_;
  LoopbackPort kubelet_port_;
  int serial_ = 0;
  bool image_loaded_ = false;
  std::optional<Service> qemu_;
  std::optional<RunningWebhook> webhook_;
};

}  // namespace assay::test
