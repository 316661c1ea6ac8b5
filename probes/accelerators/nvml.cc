#include "probes/accelerators/nvml.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "lib/base/json.h"
#include "lib/base/own_program.h"
#include "lib/base/process.h"
#include "lib/base/wildcard_list.h"
#include "probes/accelerators/family.h"
#include "probes/accelerators/nvidia_files.h"

namespace assay {
namespace {

template <class Integer>
std::optional<Integer> NumberIn(const Value& value) {
  return ParseInteger<Integer>(value.text());
}

NvmlGpu ReadAnswer(const Value& line) {
  NvmlGpu gpu{.pci_address = line["pciAddress"].text(),
              .name = line["name"].text(),
              .uuid = line["uuid"].text(),
              .driver_version = line["driverVersion"].text(),
              .minor = NumberIn<uint16_t>(line["minor"]),
              .memory_bytes = NumberIn<uint64_t>(line["memoryBytes"]),
              .mig_enabled = line["migEnabled"].is_true(),
              .mig_capable = line["migCapable"].is_true() || line["migEnabled"].is_true(),
              .vgpu = line["vgpu"].is_true(),
              .cuda_version = NumberIn<int>(line["cudaVersion"]).value_or(0),
              .clique = line["clique"].text(),
              .link_peers = line["linkPeers"].ToStrings()};
  std::erase(gpu.link_peers, "");
  if (!line["error"].text().empty()) gpu.error = Error{Error::Kind::kUnavailable, line["error"].text()};
  const auto major = NumberIn<uint16_t>(line["computeMajor"]);
  const auto minor = NumberIn<uint16_t>(line["computeMinor"]);
  if (major && minor) gpu.compute_capability = {*major, *minor};
  for (const Value& mig : line["migs"].items()) {
    const auto number = [&mig](std::string_view key) { return NumberIn<uint16_t>(mig[key]).value_or(0); };
    MigFacts facts{number("gpuSlices"), number("computeSlices"), number("multiprocessors")};
    for (size_t i = 0; i < kMigEngineNames.size(); ++i) facts.engines[i] = number(kMigEngineNames[i]);
    gpu.migs.push_back({number("gpuInstance"), number("computeInstance"), facts, NumberIn<uint64_t>(mig["memoryBytes"]),
                        mig["uuid"].text(), mig["suffix"].text()});
  }
  return gpu;
}

// The child writes each answer as soon as it has it, so those before a hang or crash survive. Returns the error
// for the GPUs without an answer.
Failure RunChild(const std::string& library, const std::vector<std::string>& addresses, Milliseconds timeout,
                 NvmlAnswers& answers) {
  const Descriptor output(memfd_create("nvml", MFD_CLOEXEC));
  const Descriptor errors(open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (!output || !errors) return SystemFailure("cannot start", errno);
  ProcessSpec spec{.arguments = {OwnProgram(), std::string(kNvmlChildFlag), library}};
  spec.arguments.insert(spec.arguments.end(), addresses.begin(), addresses.end());
  auto child = Process::Start(spec, output.get(), errors.get());
  if (!child) return Failure(child.error());
  const std::optional<int> exit_code = child->Wait(timeout);
  const auto text = ReadFile(fmt::format("/proc/self/fd/{}", output.get()), kMiB);
  answers.merge(ParseNvmlAnswers(text.value_or("")));
  if (!exit_code) return Unavailable("no answer within {} ms", timeout.count());
  if (*exit_code > 128) return Unavailable("crashed with signal {}", *exit_code - 128);
  return Unavailable("ended with status {} and no answer", *exit_code);
}

}  // namespace

std::string ToJsonLine(const NvmlGpu& gpu) {
  Value line = Value::Map({{"pciAddress", gpu.pci_address}, {"name", gpu.name}, {"driverVersion", gpu.driver_version}});
  if (gpu.error) line.At("error") = gpu.error->message;
  if (!gpu.uuid.empty()) line.At("uuid") = gpu.uuid;
  if (gpu.minor) line.At("minor") = *gpu.minor;
  if (gpu.memory_bytes) line.At("memoryBytes") = *gpu.memory_bytes;
  if (gpu.compute_capability) {
    line.At("computeMajor") = gpu.compute_capability->major;
    line.At("computeMinor") = gpu.compute_capability->minor;
  }
  line.At("migEnabled") = gpu.mig_enabled;
  line.At("migCapable") = gpu.mig_capable;
  line.At("vgpu") = gpu.vgpu;
  line.At("cudaVersion") = gpu.cuda_version;
  if (!gpu.clique.empty()) line.At("clique") = gpu.clique;
  line.At("linkPeers") = gpu.link_peers;
  for (const NvmlMig& mig : gpu.migs) {
    Value item = Value::Map({{"gpuInstance", mig.gpu_instance},
                             {"computeInstance", mig.compute_instance},
                             {"gpuSlices", mig.facts.gpu_slices},
                             {"computeSlices", mig.facts.compute_slices},
                             {"multiprocessors", mig.facts.multiprocessors}});
    for (size_t i = 0; i < kMigEngineNames.size(); ++i) item.At(kMigEngineNames[i]) = mig.facts.engines[i];
    if (mig.memory_bytes) item.At("memoryBytes") = *mig.memory_bytes;
    if (!mig.uuid.empty()) item.At("uuid") = mig.uuid;
    if (!mig.suffix.empty()) item.At("suffix") = mig.suffix;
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

std::optional<std::string> FindNvml(const HostFs& host, const NvmlSettings& settings, std::string_view driver_version) {
  std::vector<std::string> copies;
  for (const std::string& driver_root : settings.driver_roots) {
    // Absolute links inside a driver container's tree mean that tree.
    const auto driver = host.LocalPath(driver_root).and_then(HostFs::Open);
    if (!driver) continue;
    for (const std::string& library : FindNvidiaLibrary(*driver, "libnvidia-ml.so.1")) {
      if (auto path = driver->LocalPath(library)) copies.push_back(*std::move(path));
    }
  }
  if (copies.empty()) return std::nullopt;
  const auto matching = std::ranges::find_if(copies, [suffix = fmt::format(".so.{}", driver_version)](
                                                         const std::string& path) { return path.ends_with(suffix); });
  return matching == copies.end() ? copies.front() : *matching;
}

std::string NvmlAdvice(std::string_view error) {
  if (error == kNvmlNotFound)
    return "install it with the driver, or add the directory that holds the driver to nvml.driverRoots";
  if (error.ends_with("(error 18)"))
    return "reboot to load the new driver, or put the running one's directory first in nvml.driverRoots";
  if (error.starts_with("no answer within")) return "raise nvml.timeout, or start nvidia-persistenced";
  // Without access to /dev/nvidiactl, NVML says that the driver is not loaded, that it lacks permission, or nothing.
  constexpr std::array kWithoutAccess = {"*(error 4)", "*(error 9)", "*(error 17)", "*(error 999)"};
  return MatchesAnyWildcard(kWithoutAccess, error) ? std::string(kNeedsPrivilege)
                                                   : "check the driver with nvidia-smi on the node";
}

NvmlAnswers QueryNvml(const std::string& library, const std::vector<std::string>& addresses, Milliseconds timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  NvmlAnswers answers;
  const Failure ending = RunChild(library, addresses, timeout, answers);
  for (const std::string& address : addresses) {
    if (answers.contains(address)) continue;
    // One GPU's crash takes the unfinished ones with it, so each gets a child of its own while there is time.
    const auto left = std::chrono::floor<Milliseconds>(deadline - SteadyClock::now());
    const bool retry = addresses.size() > 1 && left.count() > 0;
    const Failure failure = retry ? RunChild(library, {address}, left, answers) : ending;
    answers.try_emplace(address, NvmlGpu{.pci_address = address, .error = failure.value()});
  }
  return answers;
}

NvmlAnswers NvmlAnswersFor(const SysfsReader& facts, const NvmlSettings& settings, const Accelerators& devices) {
  std::vector<std::string> addresses;
  std::string_view driver_version;
  for (const Accelerator& device : devices) {
    if (device.driver != "nvidia" || device.access.unusable == kExcludedByNvidiaDriver) continue;
    addresses.push_back(device.pci_address);
    driver_version = device.driver_version;
  }
  if (addresses.empty() || !settings.enabled) return {};
  if (!facts.host().live()) return ParseNvmlAnswers(facts.Text(kNvmlAnswersPath).value_or(""));
  const auto library = FindNvml(facts.host(), settings, driver_version);
  if (library) return QueryNvml(*library, addresses, settings.timeout);
  NvmlAnswers answers;
  for (const std::string& address : addresses) answers[address] = {address, Unavailable("{}", kNvmlNotFound).value()};
  return answers;
}

Status ReadNvmlSettings(const Field& field, NvmlSettings& settings) {
  ASSAY_TRY(field.AllowKeys({"enabled", "driverRoots", "timeout"}));
  ASSAY_TRY(field["enabled"].Read(settings.enabled));
  ASSAY_TRY(field["driverRoots"].Read(settings.driver_roots));
  for (const std::string& root : settings.driver_roots) {
    if (!root.starts_with('/')) return field["driverRoots"].Reject(Quoted(root) + " must be an absolute path");
  }
  ASSAY_TRY(field["timeout"].Read(settings.timeout));
  if (settings.timeout <= Milliseconds(0) || settings.timeout > std::chrono::minutes(10)) {
    return field["timeout"].Reject("must be above 0 and at most 10m; `enabled: false` turns NVML off");
  }
  return {};
}

}  // namespace assay
