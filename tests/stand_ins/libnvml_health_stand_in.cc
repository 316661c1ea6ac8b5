// NVIDIA's management library, as far as health goes. A test copies it into a folder and plays each GPU through files
// beside it:
//   ADDRESS.state  "CODE ACTION ENERGY": the answer to any question, the recovery action (-1 as from an old driver)
//   ADDRESS.xid    "XID GPU_INSTANCE": an event, which is removed as it is delivered
//   ADDRESS.pid    written here: the process that has subscribed to the GPU's events
//   starts         written here: a byte for each process that has loaded the library
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

struct Gpu {
  std::string stem;
};

struct GpuState {
  int code = 0;
  int action = 0;
  uint64_t energy = 0;
};

std::string FileBeside(const char* name) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&FileBeside), &self);
  return std::filesystem::path(self.dli_fname).replace_filename(name);
}

GpuState StateOf(const Gpu* gpu) {
  GpuState state;
  std::ifstream(gpu->stem + ".state") >> state.code >> state.action >> state.energy;
  return state;
}

// The offsets are those of nvml.h.
template <class T>
void Store(char* structure, size_t offset, T value) {
  std::memcpy(structure + offset, &value, sizeof value);
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): found by dlsym.
extern "C" {

int nvmlInit_v2() {
  std::ofstream(FileBeside("starts"), std::ios::app) << '.';
  return write(STDOUT_FILENO, "chatter", 7) == 7 ? 0 : 999;
}
int nvmlInitWithFlags(unsigned flags) { return flags == 2 ? nvmlInit_v2() : 2; }
const char* nvmlErrorString(int /*code*/) { return "GPU is lost"; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Gpu** gpu) {
  *gpu = new Gpu{FileBeside(address)};
  return StateOf(*gpu).code;
}

int nvmlDeviceGetMemoryInfo(const Gpu* gpu, uint64_t* total) {
  *total = uint64_t{80} << 30U;
  return StateOf(gpu).code;
}

int nvmlDeviceGetTotalEnergyConsumption(const Gpu* gpu, uint64_t* energy) {
  *energy = StateOf(gpu).energy;
  return 0;
}

int nvmlDeviceGetFieldValues(const Gpu* gpu, int /*count*/, char* field) {
  unsigned id = 0;
  std::memcpy(&id, field, sizeof id);
  const int action = StateOf(gpu).action;
  Store(field, 28, id == 230 && action >= 0 ? 0 : 3);
  Store(field, 32, action);
  return 0;
}

int nvmlEventSetCreate(Gpu** set) {
  *set = new Gpu;
  return 0;
}

int nvmlDeviceRegisterEvents(const Gpu* gpu, uint64_t types, Gpu* set) {
  if (types != 8) return 3;
  *set = *gpu;
  std::ofstream(gpu->stem + ".pid") << getpid();
  return 0;
}

int nvmlEventSetWait_v2(const Gpu* set, char* event, unsigned milliseconds) {
  for (unsigned waited = 0; waited < milliseconds; waited += 2) {
    if (const int code = StateOf(set).code; code != 0) return code;
    uint64_t xid = 0;
    if (int instance = 0; std::ifstream(set->stem + ".xid") >> xid >> instance) {
      std::filesystem::remove(set->stem + ".xid");
      Store(event, 8, uint64_t{8});
      Store(event, 16, xid);
      Store(event, 24, instance);
      return 0;
    }
    usleep(2000);
  }
  return 10;
}
}
// NOLINTEND(misc-use-internal-linkage)
