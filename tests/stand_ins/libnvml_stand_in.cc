// NVIDIA's management library. A GPU's bus number chooses how it behaves, and STAND_IN_NVML_INIT how start-up does.
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

enum Bus : uintptr_t {
  kWithMig = 0x02,
  kHangs = 0x03,
  kCrashes = 0x04,
  kLost = 0x05,
  kSharesMemory = 0x07,
  kBridged = 0x08,
  kSwitched = 0x09,
  kMigDevice = 0x100
};
constexpr uint64_t kMiB = uint64_t{1} << 20U;

[[noreturn]] void Hang() {
  while (true) pause();
}

int Put(std::string_view text, char* buffer, unsigned size) {
  buffer[text.copy(buffer, size - 1)] = '\0';
  return 0;
}

template <class T>
int Put(T value, T* target) {
  *target = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): found by dlsym.
extern "C" {

int nvmlInit_v2() {
  const char* choice = getenv("STAND_IN_NVML_INIT");  // NOLINT(concurrency-mt-unsafe): before any thread.
  const std::string_view behaviour = choice == nullptr ? "" : choice;
  if (behaviour == "hang") Hang();
  if (behaviour == "crash") (void)raise(SIGSEGV);
  (void)!write(STDOUT_FILENO, "chatter", 7);
  return behaviour == "mismatch" ? 18 : 0;
}

const char* nvmlErrorString(int code) { return code == 18 ? "Driver/library version mismatch" : "GPU is lost"; }
int nvmlSystemGetDriverVersion(char* buffer, unsigned size) { return Put("550.107.02", buffer, size); }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, uintptr_t* device) {
  *device = strtoul(address + 5, nullptr, 16);
  if (*device == kHangs) Hang();
  if (*device == kCrashes) (void)raise(SIGSEGV);
  return *device == kLost ? 15 : 0;
}

int nvmlDeviceGetName(uintptr_t /*device*/, char* buffer, unsigned size) { return Put("Stand-in GPU", buffer, size); }
int nvmlDeviceGetUUID(uintptr_t device, char* buffer, unsigned size) {
  return Put(device == kMigDevice ? "MIG-1" : "GPU-1", buffer, size);
}
int nvmlDeviceGetMinorNumber(uintptr_t device, unsigned* minor) { return Put(static_cast<unsigned>(device), minor); }
int nvmlDeviceGetMemoryInfo(uintptr_t device, uint64_t* total) {
  return device == kSharesMemory ? 3 : Put(40960 * kMiB, total);
}
int nvmlDeviceGetCudaComputeCapability(uintptr_t /*device*/, int* major, int* minor) {
  return Put(8, major) + Put(0, minor);
}

int nvmlDeviceGetMigMode(uintptr_t device, unsigned* current, unsigned* pending) {
  return device == kWithMig ? Put(1U, current) + Put(1U, pending) : 3;
}
int nvmlDeviceGetMaxMigDeviceCount(uintptr_t /*device*/, unsigned* count) { return Put(7U, count); }
int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t /*device*/, unsigned index, uintptr_t* mig) {
  return index == 3 ? Put(uintptr_t{kMigDevice}, mig) : 6;
}
int nvmlDeviceGetGpuInstanceId(uintptr_t /*mig*/, unsigned* id) { return Put(9U, id); }
int nvmlDeviceGetComputeInstanceId(uintptr_t /*mig*/, unsigned* id) { return Put(0U, id); }
int nvmlDeviceGetGpuInstanceById(uintptr_t /*device*/, unsigned id, uintptr_t* instance) {
  return Put(uintptr_t{id}, instance);
}
int nvmlGpuInstanceGetInfo(uintptr_t /*instance*/, unsigned* info) { return Put(20U, info + 3); }
// Only the profile of one slice with media engines.
int nvmlDeviceGetGpuInstanceProfileInfo(uintptr_t /*device*/, unsigned profile, unsigned* id) {
  return profile == 7 ? Put(20U, id) : 3;
}
int nvmlDeviceGetAttributes_v2(uintptr_t /*mig*/, unsigned* attributes) {
  for (unsigned engine = 1; engine <= 5; ++engine) attributes[engine] = engine;
  return Put(14U, attributes) + Put(1U, attributes + 6) + Put(1U, attributes + 7) +
         Put(uint64_t{4864}, reinterpret_cast<uint64_t*>(attributes + 8));
}

int nvmlSystemGetCudaDriverVersion(int* version) { return Put(12040, version); }
int nvmlDeviceGetVirtualizationMode(uintptr_t /*device*/, unsigned* mode) { return Put(1U, mode); }
// Of three links, the last is up.
int nvmlDeviceGetNvLinkState(uintptr_t device, unsigned link, unsigned* active) {
  if (device != kBridged && device != kSwitched) return 3;
  return link < 3 ? Put(link == 2 ? 1U : 0U, active) : 2;
}
int nvmlDeviceGetNvLinkRemoteDeviceType(uintptr_t device, unsigned /*link*/, unsigned* type) {
  return Put(device == kSwitched ? 2U : 0U, type);
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(uintptr_t /*device*/, unsigned link, unsigned* info) {
  return Put(1U, info + 4) + Put(0xA8 + link, info + 5) + Put(0U, info + 6) +
         Put("00000001:AA:00.0", reinterpret_cast<char*>(info + 9), 32);
}
int nvmlDeviceGetGpuFabricInfoV(uintptr_t device, unsigned* info) {
  if (info[0] != 0x02000024) return 25;
  if (device != kSwitched) return 3;
  std::memset(info + 1, 0xAB, 16);
  return Put(0U, info + 5) + Put(32766U, info + 6) + Put(3U, info + 7);
}

// A copy of this library also stands in for libcuda.
int cuInit(unsigned /*flags*/) { return 0; }
int cuDeviceGetByPCIBusId(int* device, const char* /*address*/) { return Put(0, device); }
int cuDeviceTotalMem_v2(uint64_t* bytes, int /*device*/) { return Put(122502 * kMiB, bytes); }
}
// NOLINTEND(misc-use-internal-linkage)
