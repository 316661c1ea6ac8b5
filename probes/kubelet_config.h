#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

namespace assay {

// kubeadm's, and where a snapshot keeps a KubeletConfig.
constexpr std::string_view kUsualKubeletConfigPath = "/var/lib/kubelet/config.yaml";
constexpr std::string_view kUsualCpuManagerStatePath = "/var/lib/kubelet/cpu_manager_state";

struct KubeletPolicies {
  bool static_cpus = false;
  bool static_memory = false;
};

// From its state files. Without a `directory`, the places that distributions use are tried.
KubeletPolicies ReadKubeletPolicies(const HostFs& host, const std::string& directory);

// The kubelet's settings that bear on which CPUs pods may have.
struct KubeletConfig {
  // `reservedSystemCPUs`, or the flag --reserved-cpus.
  CpuSet reserved_cpus;
  // The cgroup under which it makes kubepods. Empty for the top one.
  std::string cgroup_root;
  // Whether its CPU manager's policy is static, so that it sets cpusets itself.
  bool static_cpu_policy = false;
  // Whether a running kubelet's arguments led to these. Otherwise they are from the usual files.
  bool running = false;

  bool operator==(const KubeletConfig&) const = default;
};

// Flags win over drop-in files, and those over the main file. `directory` is the setting `kubeletDir`.
Result<KubeletConfig> ReadKubeletConfig(const HostFs& host, const std::string& directory);

// With the kubelet's defaults.
struct TopologyManagerConfig {
  std::string policy = "none";
  std::string scope = "container";

  bool operator==(const TopologyManagerConfig&) const = default;
};

// From the same places as ReadKubeletConfig. Nothing if there is no telling what the kubelet has read.
Result<std::optional<TopologyManagerConfig>> ReadTopologyManagerConfig(const HostFs& host,
                                                                       const std::string& directory);

// As a KubeletConfiguration file.
std::string FormatKubeletConfig(const KubeletConfig& config);

// The arguments of the kubelet that root runs on the host. Nothing if none runs.
std::optional<std::vector<std::string>> KubeletArguments(const HostFs& host);

// The last value of a flag such as "--config". Empty if it is not given.
std::string KubeletFlag(const std::vector<std::string>& arguments, std::string_view flag);

}  // namespace assay
