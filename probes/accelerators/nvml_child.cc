#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>
#include <thread>

#include "lib/base/mutex.h"
#include "probes/accelerators/nvml.h"
#include "probes/accelerators/nvml_library.h"

namespace assay {
namespace {

// NVML's binary interface, as far as it is used.
using Device = void*;
constexpr int kSuccess = kNvmlSuccess;
constexpr unsigned kMaxMigDevices = 64;

struct MemoryInfo {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct MigAttributes {
  std::array<unsigned, 6> engine_counts;
  unsigned gpu_slices;
  unsigned compute_slices;
  uint64_t memory_mib;
};
static_assert(sizeof(MigAttributes) == 40);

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
    if (code == kSuccess) code = Call("nvmlDeviceGetMemoryInfo", device, &memory);
    if (device == nullptr || (code != kSuccess && code != kNvmlNotSupported && code != kNvmlFunctionNotFound)) {
      gpu.error = Error{Error::Kind::kUnavailable, Explain(code)};
      return gpu;
    }
    // NVML has no size for a GPU that shares the machine's memory.
    gpu.memory_bytes = code == kSuccess && memory.total > 0 ? memory.total : CudaMemory(address);
    gpu.name = Text("nvmlDeviceGetName", device);
    gpu.uuid = Text("nvmlDeviceGetUUID", device);
    gpu.driver_version = Text("nvmlSystemGetDriverVersion");
    gpu.minor = Number("nvmlDeviceGetMinorNumber", device);
    if (ComputeCapability capability;
        Call("nvmlDeviceGetCudaComputeCapability", device, &capability.major, &capability.minor) == kSuccess) {
      gpu.compute_capability = capability;
    }
    unsigned current = 0;
    unsigned pending = 0;
    gpu.mig_enabled = Call("nvmlDeviceGetMigMode", device, &current, &pending) == kSuccess && current == 1;
    if (gpu.mig_enabled) gpu.migs = MigDevices(device);
    return gpu;
  }

 private:
  std::optional<uint64_t> CudaMemory(const std::string& address) const {
    int device = 0;
    size_t bytes = 0;
    const bool answered = cuda_ != nullptr && CallIn(cuda_, "cuInit", 0U) == kSuccess &&
                          CallIn(cuda_, "cuDeviceGetByPCIBusId", &device, address.c_str()) == kSuccess &&
                          CallIn(cuda_, "cuDeviceTotalMem_v2", &bytes, device) == kSuccess;
    return answered ? std::optional<uint64_t>(bytes) : std::nullopt;
  }

  std::string_view ProfileSuffix(Device parent, int gpu_instance) const {
    void* instance = nullptr;
    GpuInstanceInfo info{};
    if (Call("nvmlDeviceGetGpuInstanceById", parent, static_cast<unsigned>(gpu_instance), &instance) != kSuccess ||
        Call("nvmlGpuInstanceGetInfo", instance, &info) != kSuccess) {
      return "";
    }
    for (const auto& [constant, suffix] : kProfileSuffixes) {
      ProfileInfo profile{};
      const int code = Call("nvmlDeviceGetGpuInstanceProfileInfo", parent, constant, &profile);
      if (code == kSuccess && profile.id == info.profile_id) return suffix;
    }
    return "";
  }

  template <class... Arguments>
  std::string Text(const char* name, Arguments... arguments) const {
    constexpr unsigned kSize = 96;
    std::array<char, kSize + 1> buffer{};
    return Call(name, arguments..., buffer.data(), kSize) == kSuccess ? buffer.data() : "";
  }

  std::optional<int> Number(const char* name, Device device) const {
    unsigned number = 0;
    return Call(name, device, &number) == kSuccess ? std::optional(static_cast<int>(number)) : std::nullopt;
  }

  std::vector<NvmlMig> MigDevices(Device parent) const {
    std::vector<NvmlMig> migs;
    const auto count = static_cast<unsigned>(Number("nvmlDeviceGetMaxMigDeviceCount", parent).value_or(0));
    for (unsigned index = 0; index < std::min(count, kMaxMigDevices); ++index) {
      Device device = nullptr;
      if (Call("nvmlDeviceGetMigDeviceHandleByIndex", parent, index, &device) != kSuccess) continue;
      const auto gpu_instance = Number("nvmlDeviceGetGpuInstanceId", device);
      const auto compute_instance = Number("nvmlDeviceGetComputeInstanceId", device);
      if (!gpu_instance || !compute_instance) continue;
      NvmlMig& mig = migs.emplace_back(NvmlMig{*gpu_instance, *compute_instance});
      mig.uuid = Text("nvmlDeviceGetUUID", device);
      mig.suffix = ProfileSuffix(parent, *gpu_instance);
      if (MigAttributes attributes{}; Call("nvmlDeviceGetAttributes_v2", device, &attributes) == kSuccess) {
        mig.gpu_slices = static_cast<int>(attributes.gpu_slices);
        mig.compute_slices = static_cast<int>(attributes.compute_slices);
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
  if (argc < 3 || argv[1] != kNvmlChildFlag) return;
  // A hung child must not outlive a killed parent, and a crash in the library is no reason to fill a disk.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  Answer(argv[2], {argv + 3, argv + argc});
  // Skips the library's exit handlers, which can hang too.
  _exit(0);
}

}  // namespace assay
