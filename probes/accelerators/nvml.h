#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/field.h"
#include "probes/accelerators/accelerator.h"
#include "probes/sysfs_reader.h"

namespace assay {

// Where a snapshot keeps NVML's answers, one line of JSON for each GPU.
constexpr std::string_view kNvmlAnswersPath = "/assay/nvml.jsonl";
// The first argument of the copy of this program that queries NVML; the library and PCI addresses follow.
constexpr std::string_view kNvmlChildFlag = "--internal-ask-nvml";
constexpr std::string_view kNvmlNotFound = "libnvidia-ml.so.1 is not found";

// How NVIDIA's management library is found and asked.
struct NvmlSettings {
  bool enabled = true;
  // The host's directories under which a driver is installed, tried in order.
  std::vector<std::string> driver_roots = {"/", "/run/nvidia/driver"};
  // Without persistence mode, the driver takes a second or two to wake each GPU.
  Milliseconds timeout = std::chrono::seconds(20);

  bool operator==(const NvmlSettings&) const = default;
};

// The keys are `enabled`, `driverRoots` and `timeout`.
Status ReadNvmlSettings(const Field& field, NvmlSettings& settings);

struct NvmlMig {
  int gpu_instance = 0;
  int compute_instance = 0;
  MigFacts facts;
  std::optional<uint64_t> memory_bytes;
  std::string uuid;
  // The end of the profile's name, such as "+me".
  std::string suffix;
};

struct NvmlGpu {
  std::string pci_address;
  // Why there is no answer.
  std::optional<Error> error;
  std::string name;
  std::string uuid;
  std::string driver_version;
  std::optional<int> minor;
  std::optional<uint64_t> memory_bytes;
  std::optional<ComputeCapability> compute_capability;
  bool mig_enabled = false;
  std::vector<NvmlMig> migs;
  // As in NvidiaFacts and Accelerator.
  bool mig_capable = false;
  bool vgpu = false;
  int cuda_version = 0;
  std::string clique;
  std::vector<std::string> link_peers;
};

// By PCI address.
using NvmlAnswers = std::map<std::string, NvmlGpu, std::less<>>;

// With its newline.
std::string ToJsonLine(const NvmlGpu& gpu);
// Skips lines that are not answers, since the library may print its own.
NvmlAnswers ParseNvmlAnswers(std::string_view lines);

// The host's libnvidia-ml.so.1, as a path that this process can open. Of several, one of the driver's version, since no
// other works.
std::optional<std::string> FindNvml(const HostFs& host, const NvmlSettings& settings,
                                    std::string_view driver_version = "");

// What an admin can do about the message of an NvmlGpu's error.
std::string NvmlAdvice(std::string_view error);

// Queries in a child process, which is killed at the deadline. Every address gets an answer or an error.
NvmlAnswers QueryNvml(const std::string& library, const std::vector<std::string>& addresses, Milliseconds timeout);

// For the GPUs that are bound to the nvidia driver: from the library on a live machine, and from the record in a
// snapshot, whose libraries are never run. Empty if NVML is turned off, or there is no record.
NvmlAnswers NvmlAnswersFor(const SysfsReader& facts, const NvmlSettings& settings, const Accelerators& devices);

// A directory for each GPU that the driver holds, named by its PCI address.
constexpr std::string_view kNvidiaGpusPath = "/proc/driver/nvidia/gpus";

// Adds what only NVML knows. While it fails on a GPU, what it said of that one in `previous` stands. A GPU that may be
// in MIG mode is unusable until NVML has said whether it is.
void AddNvmlFacts(const SysfsReader& facts, const NvmlSettings& settings, const Accelerators& previous,
                  Accelerators& devices);

// The first line of main() in every program that probes. NVML is queried in a second copy of the program; in that copy
// this call runs the query and exits.
void RunNvmlChildIfRequested(int argc, char** argv);

}  // namespace assay
