#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>
#include <thread>

#include "lib/base/mutex.h"
#include "probes/accelerators/nvml.h"
#include "probes/accelerators/nvml_library.h"
#include "probes/health/gpu_report.h"

namespace assay {
namespace {

// NVML's binary interface, as far as it is used.
using Device = void*;
constexpr unsigned kMaxMigDevices = 64;

struct MemoryInfo {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct MigAttributes {
  unsigned multiprocessors;
  std::array<unsigned, kMigEngineNames.size()> engines;
  unsigned gpu_slices;
  unsigned compute_slices;
  uint64_t memory_mib;
};
static_assert(sizeof(MigAttributes) == 40);

struct NvmlPciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  std::array<unsigned, 2> ids;
  std::array<char, 32> bus_id;
};
static_assert(sizeof(NvmlPciInfo) == 68);

struct FabricInfo {
  std::array<uint8_t, 16> cluster_uuid;
  int status;
  unsigned clique_id;
  uint8_t state;
};
static_assert(sizeof(FabricInfo) == 28);

// The form that stays once NVML drops the first.
struct VersionedFabricInfo {
  unsigned version = 2U << 24U | 36U;
  FabricInfo info{};
  unsigned health_mask = 0;
};
static_assert(sizeof(VersionedFabricInfo) == 36);

struct GpuInstanceInfo {
  Device device;
  unsigned id;
  unsigned profile_id;
  std::array<unsigned, 2> placement;
};

struct ProfileInfo {
  unsigned id;
  std::array<unsigned, 9> counts;
  uint64_t memory_mib;
};
static_assert(sizeof(ProfileInfo) == 48);

// By NVML's constant for a profile, what ends its name.
constexpr auto kProfileSuffixes = std::to_array<std::pair<unsigned, std::string_view>>({{7, "+me"},
                                                                                        {8, "+me"},
                                                                                        {10, "+gfx"},
                                                                                        {11, "+gfx"},
                                                                                        {12, "+gfx"},
                                                                                        {13, "-me"},
                                                                                        {14, "-me"},
                                                                                        {15, "+me.all"},
                                                                                        {16, "+me.all"},
                                                                                        {17, "+gfx"}});

// The questions that describe a GPU.
class Nvml : NvmlLibrary {
 public:
  explicit Nvml(const NvmlLibrary& library) : NvmlLibrary(library) {}

  NvmlGpu Describe(const std::string& address) const {
    NvmlGpu gpu{.pci_address = address};
    Device device = nullptr;
    MemoryInfo memory{};
    int code = Call("nvmlDeviceGetHandleByPciBusId_v2", address.c_str(), &device);
    if (code == kNvmlSuccess) code = Call("nvmlDeviceGetMemoryInfo", device, &memory);
    if (device == nullptr || (code != kNvmlSuccess && code != kNvmlNotSupported && code != kNvmlFunctionNotFound)) {
      gpu.error = Error{Error::Kind::kUnavailable, Explain(code)};
      return gpu;
    }
    // NVML has no size for a GPU that shares the machine's memory.
    gpu.memory_bytes = code == kNvmlSuccess && memory.total > 0 ? memory.total : CudaMemory(address);
    gpu.name = Text("nvmlDeviceGetName", device);
    gpu.uuid = Text("nvmlDeviceGetUUID", device);
    gpu.driver_version = Text("nvmlSystemGetDriverVersion");
    gpu.minor = Number("nvmlDeviceGetMinorNumber", device);
    if (ComputeCapability capability;
        Call("nvmlDeviceGetCudaComputeCapability", device, &capability.major, &capability.minor) == kNvmlSuccess) {
      gpu.compute_capability = capability;
    }
    unsigned current = 0;
    unsigned pending = 0;
    gpu.mig_capable = Call("nvmlDeviceGetMigMode", device, &current, &pending) == kNvmlSuccess;
    gpu.mig_enabled = gpu.mig_capable && current == 1;
    if (gpu.mig_enabled) gpu.migs = MigDevices(device);
    // MIG devices cannot use NVLink.
    if (!gpu.mig_enabled) gpu.link_peers = LinkPeers(device);
    constexpr int kVgpuGuest = 2;
    gpu.vgpu = Number("nvmlDeviceGetVirtualizationMode", device) == kVgpuGuest;
    if (Call("nvmlSystemGetCudaDriverVersion", &gpu.cuda_version) != kNvmlSuccess) gpu.cuda_version = 0;
    gpu.clique = Clique(device);
    return gpu;
  }

 private:
  std::optional<uint64_t> CudaMemory(const std::string& address) const {
    int device = 0;
    size_t bytes = 0;
    const bool answered = cuda_ != nullptr && CallIn(cuda_, "cuInit", 0U) == kNvmlSuccess &&
                          CallIn(cuda_, "cuDeviceGetByPCIBusId", &device, address.c_str()) == kNvmlSuccess &&
                          CallIn(cuda_, "cuDeviceTotalMem_v2", &bytes, device) == kNvmlSuccess;
    return answered ? std::optional<uint64_t>(bytes) : std::nullopt;
  }

  std::vector<std::string> LinkPeers(Device device) const {
    constexpr unsigned kMaxLinks = 36;
    constexpr unsigned kSwitchType = 2;
    StringSet peers;
    for (unsigned link = 0; link < kMaxLinks; ++link) {
      unsigned active = 0;
      if (Call("nvmlDeviceGetNvLinkState", device, link, &active) != kNvmlSuccess || active != 1) continue;
      unsigned type = 0;
      NvmlPciInfo remote{};
      // A switch that a virtual machine is not given has no address.
      if (Call("nvmlDeviceGetNvLinkRemoteDeviceType", device, link, &type) == kNvmlSuccess && type == kSwitchType) {
        peers.emplace(kNvSwitch);
      } else if (Call("nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link, &remote) == kNvmlSuccess) {
        // Only the text has the function, and it spells the rest differently from sysfs.
        const auto* dot = std::ranges::find(remote.bus_id, '.');
        const char function = remote.bus_id.end() - dot > 1 ? dot[1] : '0';
        peers.insert(fmt::format("{:04x}:{:02x}:{:02x}.{}", remote.domain, remote.bus, remote.device, function));
      }
    }
    return {peers.begin(), peers.end()};
  }

  std::string Clique(Device device) const {
    constexpr uint8_t kProbeCompleted = 3;
    VersionedFabricInfo fabric;
    const FabricInfo& info = fabric.info;
    int code = Call("nvmlDeviceGetGpuFabricInfo", device, &fabric.info);
    if (code == kNvmlFunctionNotFound) code = Call("nvmlDeviceGetGpuFabricInfoV", device, &fabric);
    const bool has_cluster = std::ranges::any_of(info.cluster_uuid, [](uint8_t byte) { return byte != 0; });
    if (code != kNvmlSuccess || info.state != kProbeCompleted || info.status != kNvmlSuccess || !has_cluster) return "";
    std::string uuid;
    for (size_t i = 0; i < info.cluster_uuid.size(); ++i) {
      uuid += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", info.cluster_uuid[i]);
    }
    return fmt::format("{}.{}", uuid, info.clique_id);
  }

  std::string_view ProfileSuffix(Device parent, int gpu_instance) const {
    void* instance = nullptr;
    GpuInstanceInfo info{};
    if (Call("nvmlDeviceGetGpuInstanceById", parent, static_cast<unsigned>(gpu_instance), &instance) != kNvmlSuccess ||
        Call("nvmlGpuInstanceGetInfo", instance, &info) != kNvmlSuccess) {
      return "";
    }
    for (const auto& [constant, suffix] : kProfileSuffixes) {
      ProfileInfo profile{};
      const int code = Call("nvmlDeviceGetGpuInstanceProfileInfo", parent, constant, &profile);
      if (code == kNvmlSuccess && profile.id == info.profile_id) return suffix;
    }
    return "";
  }

  template <class... Arguments>
  std::string Text(const char* name, Arguments... arguments) const {
    constexpr unsigned kSize = 96;
    std::array<char, kSize + 1> buffer{};
    return Call(name, arguments..., buffer.data(), kSize) == kNvmlSuccess ? buffer.data() : "";
  }

  std::optional<int> Number(const char* name, Device device) const {
    unsigned number = 0;
    return Call(name, device, &number) == kNvmlSuccess ? std::optional(static_cast<int>(number)) : std::nullopt;
  }

  std::vector<NvmlMig> MigDevices(Device parent) const {
    std::vector<NvmlMig> migs;
    const auto count = static_cast<unsigned>(Number("nvmlDeviceGetMaxMigDeviceCount", parent).value_or(0));
    for (unsigned index = 0; index < std::min(count, kMaxMigDevices); ++index) {
      Device device = nullptr;
      if (Call("nvmlDeviceGetMigDeviceHandleByIndex", parent, index, &device) != kNvmlSuccess) continue;
      const auto gpu_instance = Number("nvmlDeviceGetGpuInstanceId", device);
      const auto compute_instance = Number("nvmlDeviceGetComputeInstanceId", device);
      if (!gpu_instance || !compute_instance) continue;
      NvmlMig& mig = migs.emplace_back(NvmlMig{*gpu_instance, *compute_instance});
      mig.uuid = Text("nvmlDeviceGetUUID", device);
      mig.suffix = ProfileSuffix(parent, *gpu_instance);
      if (MigAttributes attributes{}; Call("nvmlDeviceGetAttributes_v2", device, &attributes) == kNvmlSuccess) {
        mig.facts.gpu_slices = static_cast<int>(attributes.gpu_slices);
        mig.facts.multiprocessors = static_cast<int>(attributes.multiprocessors);
        std::ranges::copy(attributes.engines, mig.facts.engines.begin());
        mig.facts.compute_slices = static_cast<int>(attributes.compute_slices);
        mig.memory_bytes = attributes.memory_mib * kMiB;
      }
    }
    return migs;
  }
};

// A thread for each GPU, so that one that hangs holds up no other.
void Answer(const std::string& library, std::span<char*> addresses) {
  const Result<NvmlLibrary> nvml = NvmlLibrary::Open(library);
  Mutex output;
  std::vector<std::jthread> threads;
  for (const char* address : addresses) {
    threads.emplace_back([&nvml, &output, address] {
      const NvmlGpu gpu = nvml ? Nvml(*nvml).Describe(address) : NvmlGpu{address, nvml.error()};
      const MutexLock lock(output);
      std::ignore = WriteAll(STDOUT_FILENO, "\n" + ToJsonLine(gpu), "standard output");
    });
  }
}

}  // namespace

void RunNvmlChildIfRequested(int argc, char** argv) {
  if (argc < 3 || (argv[1] != kNvmlChildFlag && argv[1] != kNvmlWatchFlag)) return;
  // A hung child must not outlive a killed parent, and a crash in the library is no reason to fill a disk.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  if (argv[1] == kNvmlWatchFlag) {
    WatchNvml({argv + 2, argv + argc});
  } else {
    Answer(argv[2], {argv + 3, argv + argc});
  }
  // Skips the library's exit handlers, which can hang too.
  _exit(0);
}

}  // namespace assay
