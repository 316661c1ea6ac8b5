#include "probes/accelerators/nvml.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/json.h"
#include "base/process.h"

namespace assay {
namespace {

template <class Integer>
std::optional<Integer> NumberIn(const Value& value) {
  return ParseInteger<Integer>(value.text());
}

NvmlGpu ReadAnswer(const Value& line) {
  NvmlGpu gpu{.pci_address = line["pciAddress"].text(),
              .error = line["error"].text(),
              .name = line["name"].text(),
              .uuid = line["uuid"].text(),
              .driver_version = line["driverVersion"].text(),
              .minor = NumberIn<uint16_t>(line["minor"]),
              .memory_bytes = NumberIn<uint64_t>(line["memoryBytes"]),
              .mig_enabled = line["migEnabled"].is_true()};
  const auto major = NumberIn<uint16_t>(line["computeMajor"]);
  const auto minor = NumberIn<uint16_t>(line["computeMinor"]);
  if (major && minor) gpu.compute_capability = {*major, *minor};
  for (const Value& mig : line["migs"].items()) {
    const auto number = [&mig](std::string_view key) { return NumberIn<uint16_t>(mig[key]).value_or(0); };
    gpu.migs.push_back({number("gpuInstance"), number("computeInstance"), number("gpuSlices"), number("computeSlices"),
                        NumberIn<uint64_t>(mig["memoryBytes"]), mig["uuid"].text()});
  }
  return gpu;
}

// The child writes each answer as soon as it has it, so those before a hang or crash survive. Says how it ended.
std::string RunChild(const std::string& library, const std::vector<std::string>& addresses, Milliseconds timeout,
                     NvmlAnswers& answers) {
  const Descriptor output(memfd_create("nvml", MFD_CLOEXEC));
  const Descriptor errors(open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (!output || !errors) return SystemFailure("cannot start", errno).value().message;
  ProcessSpec spec{.arguments = {"/proc/self/exe", std::string(kNvmlChildFlag), library}};
  spec.arguments.insert(spec.arguments.end(), addresses.begin(), addresses.end());
  auto child = Process::Start(spec, output.get(), errors.get());
  if (!child) return child.error().message;
  const std::optional<int> exit_code = child->Wait(timeout);
  const auto text = ReadFile(fmt::format("/proc/self/fd/{}", output.get()), kMiB);
  answers.merge(ParseNvmlAnswers(text.value_or("")));
  if (!exit_code) return fmt::format("no answer within {} ms", timeout.count());
  if (*exit_code > 128) return fmt::format("crashed with signal {}", *exit_code - 128);
  return fmt::format("ended with status {} and no answer", *exit_code);
}

}  // namespace

std::string ToJsonLine(const NvmlGpu& gpu) {
  Value line = Value::Map({{"pciAddress", gpu.pci_address}, {"name", gpu.name}, {"driverVersion", gpu.driver_version}});
  if (!gpu.error.empty()) line.At("error") = gpu.error;
  if (!gpu.uuid.empty()) line.At("uuid") = gpu.uuid;
  if (gpu.minor) line.At("minor") = *gpu.minor;
  if (gpu.memory_bytes) line.At("memoryBytes") = *gpu.memory_bytes;
  if (gpu.compute_capability) {
    line.At("computeMajor") = gpu.compute_capability->major;
    line.At("computeMinor") = gpu.compute_capability->minor;
  }
  line.At("migEnabled") = gpu.mig_enabled;
  for (const NvmlMig& mig : gpu.migs) {
    Value item = Value::Map({{"gpuInstance", mig.gpu_instance},
                             {"computeInstance", mig.compute_instance},
                             {"gpuSlices", mig.gpu_slices},
                             {"computeSlices", mig.compute_slices}});
    if (mig.memory_bytes) item.At("memoryBytes") = *mig.memory_bytes;
    if (!mig.uuid.empty()) item.At("uuid") = mig.uuid;
    line.At("migs").Append(std::move(item));
  }
  return ToJson(line) + "\n";
}

NvmlAnswers ParseNvmlAnswers(std::string_view lines) {
  NvmlAnswers answers;
  for (const std::string_view text : Lines(lines)) {
    const auto line = ParseJson(text, "NVML");
    if (line && line->Has("pciAddress")) answers[(*line)["pciAddress"].text()] = ReadAnswer(*line);
  }
  return answers;
}

std::optional<std::string> FindNvml(const HostFs& host, const NvmlSettings& settings) {
  constexpr auto kDirectories = std::to_array<std::string_view>(
      {"usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib/powerpc64le-linux-gnu", "usr/lib64",
       "usr/lib/x86_64-linux-gnu/nvidia/current", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64",
       "usr/local/glibc/usr/lib", "home/kubernetes/bin/nvidia/lib64", "run/opengl-driver/lib", "usr/lib"});
  for (const std::string& driver_root : settings.driver_roots) {
    // Absolute links inside a driver container's tree mean that tree.
    const auto driver = host.LocalPath(driver_root).and_then(HostFs::Open);
    if (!driver) continue;
    for (const std::string_view directory : kDirectories) {
      if (auto path = driver->LocalPath(fmt::format("/{}/libnvidia-ml.so.1", directory))) return *std::move(path);
    }
  }
  return std::nullopt;
}

NvmlAnswers AskNvml(const std::string& library, const std::vector<std::string>& addresses, Milliseconds timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  NvmlAnswers answers;
  const std::string ending = RunChild(library, addresses, timeout, answers);
  for (const std::string& address : addresses) {
    if (answers.contains(address)) continue;
    // One GPU's crash takes the unfinished ones with it, so each gets a child of its own while there is time.
    const auto left = std::chrono::floor<Milliseconds>(deadline - SteadyClock::now());
    const bool retry = addresses.size() > 1 && left.count() > 0;
    const std::string error = retry ? RunChild(library, {address}, left, answers) : ending;
    answers.try_emplace(address, NvmlGpu{.pci_address = address, .error = error});
  }
  return answers;
}

NvmlAnswers NvmlAnswersFor(const FactReader& facts, const NvmlSettings& settings, const Accelerators& devices) {
  std::vector<std::string> addresses;
  for (const Accelerator& device : devices) {
    if (device.driver == "nvidia" && device.access.unusable != kExcludedByNvidiaDriver)
      addresses.push_back(device.pci_address);
  }
  if (addresses.empty() || !settings.enabled) return {};
  if (!facts.host().live()) return ParseNvmlAnswers(facts.Text(kNvmlAnswersPath).value_or(""));
  const auto library = FindNvml(facts.host(), settings);
  return library ? AskNvml(*library, addresses, settings.timeout) : NvmlAnswers();
}

}  // namespace assay
