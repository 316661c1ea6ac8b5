#include <algorithm>

#include "probes/accelerators/family.h"
#include "probes/accelerators/nvml.h"
#include "probes/health/gpu_report.h"
#include "probes/sysfs_reader.h"

namespace assay {
namespace {

StringMap ReadTable(const SysfsReader& facts, const std::string& path) {
  return ParseKeyedLines(facts.Text(path).value_or(""), ':');
}

// The open and the closed module word their first line differently, but it is the first dotted number in both.
std::string VersionFromProcfs(const SysfsReader& facts) {
  const std::string text = facts.Text("/proc/driver/nvidia/version").value_or("");
  for (const std::string_view word : Words(std::string_view(text).substr(0, text.find('\n')))) {
    if (word.find('.') != std::string_view::npos && Trim(word, "0123456789.").empty()) return std::string(word);
  }
  return "";
}

std::vector<std::string> ComputeNodes(int minor) {
  return {fmt::format("/dev/nvidia{}", minor), "/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools",
          "/dev/nvidia-modeset"};
}

std::string MigDirectory(int minor) { return fmt::format("/proc/driver/nvidia/capabilities/gpu{}/mig", minor); }

Partition MigPartition(const SysfsReader& facts, int minor, int gpu_instance, int compute_instance) {
  Partition partition{.kind = PartitionKind::kMig,
                      .id = fmt::format("mig-{}-{}", gpu_instance, compute_instance),
                      .driver = "nvidia",
                      .access = {.nodes = ComputeNodes(minor)}};
  const std::string directory = fmt::format("{}/gi{}", MigDirectory(minor), gpu_instance);
  for (const std::string& path : {directory + "/access", fmt::format("{}/ci{}/access", directory, compute_instance)}) {
    if (const auto capability = ParseInteger<int>(ValueAt(ReadTable(facts, path), "DeviceFileMinor"))) {
      partition.access.nodes.push_back(fmt::format("/dev/nvidia-caps/nvidia-cap{}", *capability));
    }
  }
  return partition;
}

// NVIDIA's rule: the share of the GPU's memory, rounded up to an eighth, of its size in whole GiB.
std::string MigProfile(const NvmlMig& mig, std::optional<uint64_t> gpu_bytes) {
  const uint64_t gpu_mib = gpu_bytes.value_or(0) / kMiB;
  const MigFacts& size = mig.facts;
  if (gpu_mib == 0 || !mig.memory_bytes || size.gpu_slices <= 0) return "";
  const uint64_t eighths = (*mig.memory_bytes / kMiB * 8 + gpu_mib - 1) / gpu_mib;
  const uint64_t gib = (eighths * ((gpu_mib + 1023) / 1024) + 4) / 8;
  const std::string compute = size.compute_slices < size.gpu_slices ? fmt::format("{}c.", size.compute_slices) : "";
  return fmt::format("{}{}g.{}gb{}", compute, size.gpu_slices, gib, mig.suffix);
}

constexpr std::string_view kNoMigInstances = "MIG is on and it has no compute instances";

void ApplyNvmlAnswer(const SysfsReader& facts, const NvmlGpu& answer, Accelerator& device) {
  if (device.product.empty()) device.product = answer.name;
  if (device.driver_version.empty()) device.driver_version = answer.driver_version;
  if (device.access.uuid.empty()) device.access.uuid = answer.uuid;
  if (device.access.nodes.empty() && answer.minor) device.access.nodes = ComputeNodes(*answer.minor);
  if (answer.memory_bytes) device.memory_bytes = answer.memory_bytes;
  device.mig_enabled = answer.mig_enabled;
  device.compute_capability = answer.compute_capability;
  device.link_peers = answer.link_peers;
  device.nvidia = NvidiaFacts{.name = answer.name,
                              .machine = facts.host().Attribute("/sys/class/dmi/id/product_name").value_or("unknown"),
                              .cuda_version = answer.cuda_version,
                              .mig_capable = answer.mig_capable,
                              .vgpu = answer.vgpu,
                              .clique = answer.clique};
  if (!answer.mig_enabled || !answer.minor) return;
  for (const NvmlMig& mig : answer.migs) {
    Partition described = MigPartition(facts, *answer.minor, mig.gpu_instance, mig.compute_instance);
    described.profile = MigProfile(mig, answer.memory_bytes);
    described.memory_bytes = mig.memory_bytes;
    described.access.uuid = mig.uuid;
    described.mig = mig.facts;
    if (mig.suffix == "+gfx") AddDrmNodes(facts, PciFunction{device.pci_address}.Path(), described.access);
    const auto known = std::ranges::find(device.partitions, described.id, &Partition::id);
    if (known == device.partitions.end()) {
      device.partitions.push_back(std::move(described));
    } else {
      *known = std::move(described);
    }
  }
  if (device.partitions.empty()) device.access.unusable = kNoMigInstances;
}

void KeepEarlierAnswer(const Accelerators& previous, Accelerator& device) {
  const auto earlier = std::ranges::find(previous, device.pci_address, &Accelerator::pci_address);
  if (earlier == previous.end() || earlier->device_id != device.device_id) return;
  if (device.product.empty()) device.product = earlier->product;
  if (earlier->memory_bytes) device.memory_bytes = earlier->memory_bytes;
  device.compute_capability = earlier->compute_capability;
  device.mig_enabled = earlier->mig_enabled;
  device.link_peers = earlier->link_peers;
  device.nvidia = earlier->nvidia;
  if (!device.fault) device.fault = earlier->fault;
  for (Partition& partition : device.partitions) {
    const auto same = std::ranges::find(earlier->partitions, partition.id, &Partition::id);
    if (same != earlier->partitions.end()) partition = *same;
  }
  if (device.mig_enabled.value_or(false) && device.partitions.empty()) device.access.unusable = kNoMigInstances;
}

// procfs lists MIG instances, but does not tell a whole GPU from one in MIG mode that has none.
bool MayBeInMigMode(const Accelerator& device) {
  // The ids of GA100, GH100, GB100 and GB102, GB110, and the RTX PRO boards of GB202 and GB203.
  constexpr auto kMigChips = std::to_array<std::pair<int, int>>(
      {{0x2080, 0x20FF}, {0x2300, 0x237F}, {0x2900, 0x29FF}, {0x3180, 0x31FF}, {0x2BB0, 0x2BBF}, {0x2C3A, 0x2C3A}});
  const auto includes_it = [id = device.device_id](const auto& ids) { return id >= ids.first && id <= ids.second; };
  return !device.mig_enabled && device.partitions.empty() && !device.access.unusable &&
         std::ranges::any_of(kMigChips, includes_it);
}

}  // namespace

void DescribeNvidiaGpu(const DeviceScan& scan, const PciFunction& function, Accelerator& device) {
  const SysfsReader& facts = scan.facts;
  if (device.driver != "nvidia") return;
  if (device.driver_version.empty()) device.driver_version = VersionFromProcfs(facts);
  // CUDA gives a built-in GPU all that the kernel manages.
  if (device.integrated) device.memory_bytes = facts.MemTotal("/proc/meminfo");
  if (!facts.LinkName(function.Path("physfn")).empty()) {
    device.access.unusable = "a vGPU function serves only virtual machines";
    return;
  }
  const std::string path = fmt::format("{}/{}/information", kNvidiaGpusPath, function.address);
  const StringMap information = ReadTable(facts, path);
  // Before the GPU is first opened, the driver may not know these yet.
  if (const std::string_view model = ValueAt(information, "Model"); model != "Unknown") device.product = model;
  if (const std::string_view uuid = ValueAt(information, "GPU UUID"); uuid.find('?') == std::string_view::npos) {
    device.access.uuid = uuid;
  }
  if (ValueAt(information, "GPU Excluded") == "Yes") device.access.unusable = kExcludedByNvidiaDriver;
  const auto minor = ParseInteger<int>(ValueAt(information, "Device Minor"));
  if (!minor) {
    if (facts.host().Exists(path)) facts.AddError(path + ": no Device Minor");
    return;
  }
  device.access.nodes = ComputeNodes(*minor);
  AddDrmNodes(facts, function.Path(), device.access);
  const std::vector<int> gpu_instances = facts.Numbered(MigDirectory(*minor), "gi");
  for (const int gpu_instance : gpu_instances) {
    for (const int compute_instance :
         facts.Numbered(fmt::format("{}/gi{}", MigDirectory(*minor), gpu_instance), "ci")) {
      device.partitions.push_back(MigPartition(facts, *minor, gpu_instance, compute_instance));
    }
  }
  if (!gpu_instances.empty() && device.partitions.empty()) device.access.unusable = kNoMigInstances;
}

void AddNvmlFacts(const SysfsReader& facts, const NvmlSettings& settings, const Accelerators& previous,
                  Accelerators& devices) {
  if (!settings.enabled) return;
  const NvmlAnswers answers = NvmlAnswersFor(facts, settings, devices);
  // By error, the GPUs that it hit.
  std::map<std::string, std::vector<std::string_view>> failures;
  for (Accelerator& device : devices) {
    if (device.driver != "nvidia") continue;
    const auto answer = answers.find(device.pci_address);
    // A plain copy of a machine has no answers.
    if (answer == answers.end()) continue;
    if (!answer->second.error) {
      ApplyNvmlAnswer(facts, answer->second, device);
      continue;
    }
    failures[answer->second.error->message].push_back(device.pci_address);
    device.fault = FaultOfNvmlError(device.pci_address, answer->second.error->message);
    KeepEarlierAnswer(previous, device);
    if (!device.fault && MayBeInMigMode(device)) {
      device.access.withheld = fmt::format("{} may be in MIG mode, which only NVML can tell", device.pci_address);
      facts.AddError(
          "NVIDIA GPUs that may be in MIG mode are not offered until NVML answers; with `nvml.enabled: false` they are "
          "taken to be whole");
    }
  }
  for (const auto& [error, addresses] : failures) {
    facts.AddError(fmt::format("NVML on {}: {}; {}", Join(addresses, ", "), Printable(error), NvmlAdvice(error)));
  }
}

}  // namespace assay
