#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"
#include "probes/accelerators/nvml_library.h"
#include "probes/health/gpu_report.h"
#include "probes/health/health_settings.h"

namespace assay {
namespace {

// NVML's binary interface, as far as it is used: nvmlEventData_t and nvmlFieldValue_t.
struct NvmlEvent {
  void* device;
  uint64_t type;
  uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};
static_assert(sizeof(NvmlEvent) == 32);

struct NvmlFieldValue {
  unsigned field;
  unsigned scope;
  int64_t timestamp;
  int64_t latency;
  int value_type;
  int code;
  // A union, of which an unsigned int is the first half.
  std::array<unsigned, 2> value;
};
static_assert(sizeof(NvmlFieldValue) == 40);

constexpr uint64_t kXidEventType = 0x08;
constexpr unsigned kRecoveryActionField = 230;
constexpr unsigned kNoGpuInstance = 0xFFFFFFFF;

// One write of less than PIPE_BUF, which no other thread's can split. The library may have left a line open.
void Emit(const GpuReport& report) { std::ignore = WriteAll(STDOUT_FILENO, "\n" + ToJsonLine(report), "the pipe"); }

class WatchedGpu {
 public:
  WatchedGpu(const NvmlLibrary& nvml, const char* address) : nvml_(nvml), report_{.address = address} {}

  void CheckOnce() {
    Check();
    Emit(report_);
  }

  [[noreturn]] void Watch(Milliseconds interval) {
    std::optional<GpuReport> sent;
    while (true) {
      // First, so that no Xid falls between the check and the wait.
      if (!subscribed_ && FindDevice() == kNvmlSuccess) Subscribe();
      Check();
      // The energy alone is no news.
      if (sent) sent->energy = report_.energy;
      if (sent != report_) Emit(report_);
      sent = report_;
      AwaitXid(interval);
    }
  }

 private:
  int FindDevice() {
    if (device_ != nullptr) return kNvmlSuccess;
    const int code = nvml_.Call("nvmlDeviceGetHandleByPciBusId_v2", report_.address.c_str(), &device_);
    if (code != kNvmlSuccess) device_ = nullptr;
    return code;
  }

  void Subscribe() {
    int code = events_ != nullptr ? kNvmlSuccess : nvml_.Call("nvmlEventSetCreate", &events_);
    if (code == kNvmlSuccess) code = nvml_.Call("nvmlDeviceRegisterEvents", device_, kXidEventType, events_);
    subscribed_ = code == kNvmlSuccess;
    report_.problem = subscribed_ ? "" : nvml_.Explain(code);
  }

  void Check() {
    std::array<uint64_t, 3> memory{};
    report_.recovery_action.reset();
    report_.code = FindDevice();
    if (report_.code != kNvmlSuccess) return;
    const int code = nvml_.Call("nvmlDeviceGetMemoryInfo", device_, memory.data());
    // A GPU that shares the machine's memory has no size, and MIG can hide it.
    const bool answered = code == kNvmlNotSupported || code == kNvmlNoPermission;
    report_.code = answered ? kNvmlSuccess : code;
    if (report_.code != kNvmlSuccess) return;
    NvmlFieldValue action{.field = kRecoveryActionField, .code = kNvmlNotSupported};
    if (nvml_.Call("nvmlDeviceGetFieldValues", device_, 1, &action) == kNvmlSuccess && action.code == kNvmlSuccess) {
      report_.recovery_action = static_cast<int>(action.value[0]);
    }
    if (uint64_t energy = 0; nvml_.Call("nvmlDeviceGetTotalEnergyConsumption", device_, &energy) == kNvmlSuccess) {
      report_.energy = energy;
    }
  }

  // An Xid is passed on before the GPU is asked anything else, since that may now hang.
  void AwaitXid(Milliseconds timeout) const {
    const auto deadline = SteadyClock::now() + timeout;
    NvmlEvent event{.gpu_instance = kNoGpuInstance};
    const int code = subscribed_
                         ? nvml_.Call("nvmlEventSetWait_v2", events_, &event, static_cast<unsigned>(timeout.count()))
                         : kNvmlNotSupported;
    if (code == kNvmlTimeout) return;
    if (code != kNvmlSuccess) {
      // An error comes back at once, each time.
      std::this_thread::sleep_until(deadline);
    } else if (event.type == kXidEventType) {
      GpuReport report = report_;
      report.xid = static_cast<int>(std::min<uint64_t>(event.data, kMaxXid));
      if (event.gpu_instance != kNoGpuInstance) report.gpu_instance = static_cast<int>(event.gpu_instance);
      Emit(report);
    }
  }

  const NvmlLibrary& nvml_;
  GpuReport report_;
  void* device_ = nullptr;
  void* events_ = nullptr;
  bool subscribed_ = false;
};

}  // namespace

// A thread and an event set for each GPU, so that one that hangs holds up no other.
void WatchNvml(std::span<char*> arguments) {
  if (arguments.size() < 2) return;
  const Result<NvmlLibrary> nvml = NvmlLibrary::Open(arguments[0], arguments.subspan(2));
  const Milliseconds interval(ParseInteger<unsigned>(arguments[1]).value_or(0));
  std::vector<std::jthread> threads;
  for (const char* address : arguments.subspan(2)) {
    if (!nvml) {
      Emit({.address = address,
            .code = kNvmlUninitialized,
            .problem = std::string(Truncate(nvml.error().message, 500))});
      continue;
    }
    threads.emplace_back([&nvml, interval, address] {
      WatchedGpu gpu(*nvml, address);
      if (interval.count() > 0) gpu.Watch(interval);
      gpu.CheckOnce();
    });
  }
}

}  // namespace assay
