#include "probes/accelerators/nvidia_cdi.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/base/yaml.h"
#include "probes/accelerators/nvidia_files.h"

namespace assay {
namespace {

// Best first. The operator's is meant for its own pods, and lacks the files for graphics.
constexpr auto kNvidiaCdiKinds = std::to_array<std::string_view>(
    {"nvidia.com/gpu", "k8s.device-plugin.nvidia.com/gpu", "management.nvidia.com/gpu"});
// Eight GPUs with seven MIG devices each take a fifth of that.
constexpr size_t kMaxCdiSpecBytes = kMiB;

auto RankOfCdiKind(std::string_view kind) { return std::ranges::find(kNvidiaCdiKinds, kind); }

Result<std::optional<NvidiaCdiSpec>> ReadNvidiaCdiSpec(const HostFs& host, const std::string& path) {
  const auto text = host.Read(path, kMaxCdiSpecBytes);
  if (!text && !text.error().not_found() && MatchesWildcard("*nvidia*", BaseName(path))) return Failure(text.error());
  if (!text || text->find(kNvidiaCdiKinds[0]) == std::string::npos) return std::nullopt;
  return ParseNvidiaCdiSpec(*text, path);
}

// A specification is written once, and outlives the driver that it was made for.
Status CheckIsCurrent(const HostFs& host, std::string_view driver_version, ContainerEdits& edits) {
  // These come and go with NVIDIA's daemons, and CUDA works without them.
  std::erase_if(edits.mounts, [&host](const CdiMount& mount) {
    const std::string_view name = BaseName(mount.host_path);
    return (name == "socket" || name == "nvidia-mps") && !host.Exists(mount.host_path);
  });
  const auto is_cuda = [driver_version](const CdiMount& mount) {
    return BaseName(mount.host_path).starts_with("libcuda.so") && MayBeOfDriver(mount.host_path, driver_version);
  };
  if (std::ranges::none_of(edits.mounts, is_cuda)) return Invalid("it lacks libcuda.so.{}", driver_version);
  for (const CdiMount& mount : edits.mounts) {
    if (!host.Exists(mount.host_path)) return Invalid("{} is gone", Quoted(mount.host_path));
  }
  for (const CdiHook& hook : edits.hooks) {
    if (!host.Exists(hook.path)) return Invalid("{} is gone", Quoted(hook.path));
  }
  return {};
}

}  // namespace

Result<std::optional<NvidiaCdiSpec>> ParseNvidiaCdiSpec(std::string_view text, const std::string& path) {
  ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml(text, path, {.bytes = kMaxCdiSpecBytes}));
  if (documents.empty()) return std::nullopt;
  NvidiaCdiSpec spec{.kind = documents[0]["kind"].text()};
  if (RankOfCdiKind(spec.kind) == kNvidiaCdiKinds.end()) return std::nullopt;
  const Field document(documents[0], path);
  ASSAY_TRY(ReadContainerEdits(document["containerEdits"], spec.common));
  ASSAY_ASSIGN(const std::vector<Field> devices, document["devices"].Items());
  for (const Field& device : devices) {
    ContainerEdits edits;
    ASSAY_TRY(ReadContainerEdits(device["containerEdits"], edits));
    spec.devices.push_back(std::move(edits.nodes));
  }
  return spec;
}

std::optional<NvidiaCdiSpec> FindNvidiaCdiSpec(const HostFs& host, const std::vector<std::string>& directories,
                                               std::string_view driver_version, std::vector<std::string>& warnings) {
  std::optional<NvidiaCdiSpec> best;
  std::vector<std::string> reasons;
  StringSet seen;
  // As for a runtime, the later directory wins.
  for (const std::string& directory : directories | std::views::reverse) {
    if (!seen.insert(host.Resolve(directory).value_or(directory)).second) continue;
    for (const std::string& name : host.List(directory).value_or(std::vector<std::string>())) {
      if (name.starts_with(kCdiFilePrefix) || (!name.ends_with(".yaml") && !name.ends_with(".json"))) continue;
      const std::string path = fmt::format("{}/{}", directory, name);
      auto read = ReadNvidiaCdiSpec(host, path);
      if (!read) reasons.push_back(read.error().message);
      if (!read || !*read) continue;
      NvidiaCdiSpec& spec = **read;
      if (const Status current = CheckIsCurrent(host, driver_version, spec.common); !current) {
        reasons.push_back(fmt::format("{} is stale: {}", path, current.error().message));
      } else if (!best || RankOfCdiKind(spec.kind) < RankOfCdiKind(best->kind)) {
        best = std::move(spec);
      }
    }
  }
  if (best) return best;
  for (const std::string& reason : reasons) {
    warnings.push_back(fmt::format("{}; the file is not used until `nvidia-ctk cdi generate` has written it again",
                                   Printable(reason)));
  }
  return std::nullopt;
}

}  // namespace assay
