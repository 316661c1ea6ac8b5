#include "probes/kubelet_config.h"

#include <algorithm>
#include <array>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "probes/host_glob.h"
#include "probes/kubelet.h"

namespace assay {
namespace {

// After the kubelet's own directory: EKS (two), Bottlerocket, GKE, AKS, Talos, Kubespray, k0s (two), kubeadm.
constexpr auto kKubeletConfigFiles = std::to_array<std::string_view>(
    {"/etc/kubernetes/kubelet/config.json", "/etc/kubernetes/kubelet/kubelet-config.json",
     "/etc/kubernetes/kubelet/config", "/home/kubernetes/kubelet-config.yaml", "/etc/default/kubeletconfig.json",
     "/etc/kubernetes/kubelet.yaml", "/etc/kubernetes/kubelet-config.yaml", "/run/k0s/kubelet/config.yaml",
     "/var/lib/k0s/kubelet-config.yaml", kUsualKubeletConfigPath});

constexpr auto kKubeletDropIns = std::to_array<std::string_view>(
    {"/etc/kubernetes/kubelet/config.json.d/*.conf", "/etc/kubernetes/kubelet.conf.d/*.conf",
     "/var/lib/rancher/*/agent/etc/kubelet.conf.d/*.conf"});

// Where flags are written down, weakest first. k3s and MicroK8s have no process of the kubelet's own.
constexpr auto kKubeletFlagFiles = std::to_array<std::string_view>(
    {"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet",
     "/var/snap/microk8s/current/args/kubelet", "/etc/rancher/*/config.yaml", "/etc/rancher/*/config.yaml.d/*.yaml",
     "/etc/systemd/system/k3s*.service"});

// Whether a process is another user's, or in a container: NSpid then has more than one number.
bool IsForeignProcess(const HostFs& host, const std::string& process) {
  const auto status = host.Read(process + "/status");
  // Without the file the process has ended, and has no arguments either.
  if (!status) return !status.error().not_found();
  bool of_root = false;
  bool of_host = false;
  for (const std::string_view line : Lines(*status)) {
    const std::vector<std::string_view> words = Words(line);
    of_root |= words.size() > 1 && words[0] == "Uid:" && words[1] == "0";
    of_host |= words.size() == 2 && words[0] == "NSpid:";
  }
  return !of_root || !of_host;
}

// The words of a shell, systemd or YAML file, with those that name a flag spelt as the kubelet would get them.
void AddWrittenArguments(std::string text, std::vector<std::string>& arguments) {
  std::ranges::replace_if(text, [](char c) { return c == '"' || c == '\'' || c == '[' || c == ']' || c == '\\'; }, ' ');
  for (const std::string_view line : Lines(text)) {
    for (std::string_view word : Words(line.substr(0, line.find('#')))) {
      // As in KUBELET_EXTRA_ARGS=--flag=value and --kubelet-arg=flag=value.
      if (MatchesWildcard("*_ARGS=*", word) || word.starts_with("--kubelet-arg=")) word = Cut(word, '=')->second;
      word = Trim(word, ",");
      const bool lacks_dashes = !word.starts_with('-') && word.find('=') != std::string_view::npos;
      arguments.push_back(fmt::format("{}{}", lacks_dashes ? "--" : "", word));
    }
  }
}

std::vector<std::string> WrittenArguments(const HostFs& host) {
  std::vector<std::string> arguments;
  for (const std::string_view pattern : kKubeletFlagFiles) {
    for (const std::string& path : Glob(host, pattern)) AddWrittenArguments(host.Read(path).value_or(""), arguments);
  }
  return arguments;
}

std::vector<std::string> UsualConfigFiles(const HostFs& host, const std::string& directory) {
  std::vector<std::string> files;
  for (const std::string& kubelet : KubeletDirectories(directory)) files.push_back(kubelet + "/config.yaml");
  files.insert(files.end(), kKubeletConfigFiles.begin(), kKubeletConfigFiles.end());
  std::erase_if(files, [&host](const std::string& path) { return !host.Exists(path); });
  files.resize(std::min<size_t>(files.size(), 1));
  for (const std::string_view pattern : kKubeletDropIns) {
    std::ranges::move(Glob(host, pattern), std::back_inserter(files));
  }
  return files;
}

std::vector<std::string> NamedConfigFiles(const HostFs& host, const std::vector<std::string>& arguments) {
  std::vector<std::string> files;
  if (std::string path = KubeletFlag(arguments, "--config"); !path.empty()) files.push_back(std::move(path));
  if (const std::string directory = KubeletFlag(arguments, "--config-dir"); !directory.empty()) {
    for (const std::string_view pattern : {"/*.conf", "/*/*.conf"}) {
      std::ranges::move(Glob(host, directory + std::string(pattern)), std::back_inserter(files));
    }
  }
  return files;
}

// Weakest first.
std::vector<std::string> KubeletConfigFiles(const HostFs& host, const std::string& directory,
                                            const std::vector<std::string>& arguments, bool running) {
  std::vector<std::string> named = NamedConfigFiles(host, arguments);
  // A kubelet in a container can name a path that the host does not have.
  if (running && (named.empty() || host.Exists(named.front()))) return named;
  std::vector<std::string> files = UsualConfigFiles(host, directory);
  files.insert(files.end(), named.begin(), named.end());
  return files;
}

Status ReadReservedCpus(std::string_view list, std::string_view origin, KubeletConfig& config) {
  auto cpus = CpuSet::Parse(list);
  if (!cpus) return Invalid("{} is {}, which is not a list like 0-3,8", origin, Quoted(list));
  config.reserved_cpus = *std::move(cpus);
  return {};
}

Status ApplyConfigFile(const HostFs& host, const std::string& path, KubeletConfig& config) {
  const auto text = host.Read(path);
  if (!text) return text.error().not_found() ? Status() : Failure(text.error());
  // Most files have neither key, and need no parsing.
  if (text->find("reservedSystemCPUs") == std::string::npos && text->find("cgroupRoot") == std::string::npos) return {};
  ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml(*text, path));
  for (const Value& document : documents) {
    if (document.Has("cgroupRoot")) config.cgroup_root = document["cgroupRoot"].text();
    if (!document.Has("reservedSystemCPUs")) continue;
    ASSAY_TRY(ReadReservedCpus(document["reservedSystemCPUs"].text(), path + ": reservedSystemCPUs", config));
  }
  return {};
}

bool HasStaticPolicy(const HostFs& host, const std::string& path) {
  const auto state = host.Read(path).and_then([&](const std::string& text) { return ParseJson(text, path); });
  return state && Lower((*state)["policyName"].text()) == "static";
}

}  // namespace

KubeletPolicies ReadKubeletPolicies(const HostFs& host, const std::string& directory) {
  KubeletPolicies policies;
  for (const std::string& candidate : KubeletDirectories(directory)) {
    policies.static_cpus |= HasStaticPolicy(host, candidate + "/cpu_manager_state");
    policies.static_memory |= HasStaticPolicy(host, candidate + "/memory_manager_state");
  }
  return policies;
}

std::optional<std::vector<std::string>> KubeletArguments(const HostFs& host) {
  std::vector<int> pids;
  for (const std::string& name : host.List("/proc").value_or(std::vector<std::string>())) {
    if (const auto pid = ParseInteger<int>(name)) pids.push_back(*pid);
  }
  // The kubelet starts before its pods.
  std::ranges::sort(pids);
  for (const int pid : pids) {
    const std::string process = fmt::format("/proc/{}", pid);
    // Any pod or user can give a process that name, and would then choose what assay reads and runs.
    if (host.Attribute(process + "/comm") != "kubelet" || IsForeignProcess(host, process)) continue;
    const std::string line = host.Read(process + "/cmdline").value_or("");
    const std::vector<std::string_view> words = Split(line, '\0');
    if (!line.empty()) return std::vector<std::string>(words.begin(), words.end());
  }
  return std::nullopt;
}

std::string KubeletFlag(const std::vector<std::string>& arguments, std::string_view flag) {
  std::string_view value;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == flag && i + 1 < arguments.size()) value = arguments[i + 1];
    if (const auto parts = Cut(arguments[i], '='); parts && parts->first == flag) value = parts->second;
  }
  return std::string(value);
}

Result<KubeletConfig> ReadKubeletConfig(const HostFs& host, const std::string& directory) {
  const auto running = KubeletArguments(host);
  const std::vector<std::string> arguments = running ? *running : WrittenArguments(host);
  KubeletConfig config{.static_cpu_policy = ReadKubeletPolicies(host, directory).static_cpus,
                       .running = running.has_value()};
  for (const std::string& path : KubeletConfigFiles(host, directory, arguments, config.running)) {
    ASSAY_TRY(ApplyConfigFile(host, path, config));
  }
  if (std::string root = KubeletFlag(arguments, "--cgroup-root"); !root.empty()) config.cgroup_root = std::move(root);
  if (const std::string list = KubeletFlag(arguments, "--reserved-cpus"); !list.empty()) {
    ASSAY_TRY(ReadReservedCpus(list, "the kubelet's --reserved-cpus", config));
  }
  return config;
}

Result<std::optional<TopologyManagerConfig>> ReadTopologyManagerConfig(const HostFs& host,
                                                                       const std::string& directory) {
  const auto running = KubeletArguments(host);
  const std::vector<std::string> arguments = running ? *running : WrittenArguments(host);
  TopologyManagerConfig config;
  const auto apply = [&config](const std::string& policy, const std::string& scope) {
    if (!policy.empty()) config.policy = policy;
    if (!scope.empty()) config.scope = scope;
  };
  bool is_known = running && NamedConfigFiles(host, arguments).empty();
  for (const std::string& path : KubeletConfigFiles(host, directory, arguments, running.has_value())) {
    const auto text = host.Read(path);
    if (!text && text.error().not_found()) continue;
    ASSAY_TRY(text);
    ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml(*text, path));
    for (const Value& document : documents) {
      apply(document["topologyManagerPolicy"].text(), document["topologyManagerScope"].text());
    }
    is_known = true;
  }
  const std::string policy = KubeletFlag(arguments, "--topology-manager-policy");
  apply(policy, KubeletFlag(arguments, "--topology-manager-scope"));
  return is_known || !policy.empty() ? std::optional(config) : std::nullopt;
}

std::string FormatKubeletConfig(const KubeletConfig& config) {
  return ToYaml(Value::Map({{"apiVersion", "kubelet.config.k8s.io/v1beta1"},
                            {"kind", "KubeletConfiguration"},
                            {"reservedSystemCPUs", config.reserved_cpus.ToString()},
                            {"cgroupRoot", config.cgroup_root}}));
}

}  // namespace assay
