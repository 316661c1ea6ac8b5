#include <array>

#include "probes/nfd/line_stream.h"
#include "probes/nfd/scan.h"

namespace assay {
namespace {

constexpr std::string_view kOptionPrefix = "CONFIG_";
// In NFD's order. "{}" is the release.
constexpr std::array<std::string_view, 11> kConfigPaths = {
    "/proc/config.gz",
    "/usr/src/linux-{}/.config",
    "/usr/src/linux-rt-{}/.config",
    "/usr/src/linux/.config",
    "/usr/lib/modules/{}/config",
    "/usr/lib/ostree-boot/config-{}",
    "/usr/lib/kernel/config-{}",
    "/usr/src/linux-headers-{}/.config",
    "/lib/modules/{}/build/.config",
    "/usr/src/linux-rt-headers-{}/.config",
    "/boot/config-{}",
};

std::optional<std::string> ReadRelease(FeatureScan& scan) {
  if (auto release = scan.Text("/proc/sys/kernel/osrelease")) return release;
  // Other tools' snapshots have only "Linux version RELEASE ...".
  const std::string banner = scan.Text("/proc/version").value_or("");
  const std::vector<std::string_view> words = Words(banner);
  if (words.size() < 3) return std::nullopt;
  return std::string(words[2]);
}

void ScanVersion(FeatureScan& scan) {
  auto release = ReadRelease(scan);
  if (!release) return;
  for (char& character : *release) {
    if (kLabelCharacters.find(character) == std::string_view::npos) character = '_';
  }
  const std::string_view full = Trim(*release, "-_.");
  StringMap& version = scan.attributes();
  version["full"] = full;
  std::vector<std::string_view> parts = LeadingVersionParts(full, 3);
  if (parts.empty()) return;
  parts.resize(3);
  version["major"] = parts[0];
  version["minor"] = parts[1];
  version["revision"] = parts[2];
}

// `wanted` is nothing for all options. A generated file names each option once, so it need not be read to its end.
Result<StringMap> ReadOptions(const HostFs& host, std::string_view path, std::optional<StringSet> wanted,
                              bool generated) {
  StringMap options;
  const auto visit = [&](std::string_view line) {
    const bool unset = line.ends_with(" is not set") && line.starts_with("# ");
    if (unset) line.remove_prefix(2);
    if (!line.starts_with(kOptionPrefix)) return true;
    const auto option = Cut(line.substr(kOptionPrefix.size()), unset ? ' ' : '=');
    if (!option || (wanted && !wanted->contains(option->first))) return true;
    const std::string name(option->first);
    if (!unset) options[name] = Trim(option->second, "\"");
    if (wanted && generated) wanted->erase(name);
    return !wanted || !wanted->empty();
  };
  ASSAY_TRY(StreamLines(host, path, visit));
  return options;
}

// NFD's pod sees the host's /boot as /host-boot, and so on.
std::string WithoutNfdMount(std::string_view path) {
  constexpr std::string_view kMount = "/host-";
  return path.starts_with(kMount) ? fmt::format("/{}", path.substr(kMount.size())) : std::string(path);
}

void ScanConfig(FeatureScan& scan) {
  const NfdNeeds& needs = scan.request().needs;
  std::optional<StringSet> wanted;
  if (!needs.WantsAllOf("kernel.config")) wanted = needs.ElementsOf("kernel.config");

  std::vector<Error> errors;
  const auto try_file = [&](std::string_view path, bool generated) {
    auto options = ReadOptions(scan.host(), path, wanted, generated);
    if (!options) {
      errors.push_back(options.error());
      return false;
    }
    scan.attributes() = *std::move(options);
    return true;
  };
  const std::string& own_file = scan.request().settings.kernel_config_file;
  if (!own_file.empty() && try_file(WithoutNfdMount(own_file), false)) return;
  const auto release = ReadRelease(scan);
  for (const std::string_view pattern : kConfigPaths) {
    if (!release && pattern.find("{}") != std::string_view::npos) continue;
    if (try_file(fmt::format(fmt::runtime(pattern), release.value_or("")), true)) return;
  }
  for (const Error& error : errors) scan.Report(error);
  if (scan.host().partial() && !scan.Exists("/usr/src")) {
    scan.AddError("the kernel's configuration is in no mounted folder; mount /usr/src, or the folder that has it");
  }
}

Result<StringSet> ReadLoadedModules(const HostFs& host) {
  StringSet modules;
  ASSAY_TRY(StreamLines(host, "/proc/modules", [&](std::string_view line) {
    if (!line.empty()) modules.emplace(line.substr(0, line.find_first_of(kWhitespace)));
    return true;
  }));
  return modules;
}

Result<StringSet> ReadBuiltinModules(const HostFs& host, std::string_view release) {
  constexpr std::string_view kSuffix = ".ko";
  StringSet modules;
  const auto visit = [&](std::string_view line) {
    if (line.ends_with(kSuffix)) modules.emplace(BaseName(line.substr(0, line.size() - kSuffix.size())));
    return true;
  };
  Status status = StreamLines(host, fmt::format("/lib/modules/{}/modules.builtin", release), visit);
  // The link from /lib is not there when only some of the host's directories are mounted.
  if (!status && status.error().not_found()) {
    status = StreamLines(host, fmt::format("/usr/lib/modules/{}/modules.builtin", release), visit);
  }
  ASSAY_TRY(status);
  return modules;
}

void ScanLoadedModules(FeatureScan& scan) {
  if (auto modules = scan.Take(ReadLoadedModules(scan.host()))) scan.flags() = *std::move(modules);
}

void ScanEnabledModules(FeatureScan& scan) {
  const auto release = ReadRelease(scan);
  if (!release) return;
  auto builtin = scan.Take(ReadBuiltinModules(scan.host(), *release));
  if (!builtin) return;
  ScanLoadedModules(scan);
  scan.flags().merge(*builtin);
}

void ScanSelinux(FeatureScan& scan) {
  if (!scan.Exists("/sys/fs")) return;
  scan.attributes()["enabled"] = BoolElement(scan.Text("/sys/fs/selinux/enforce").value_or("").starts_with('1'));
}

void ScanKvm(FeatureScan& scan) {
  scan.attributes()["enabled"] = BoolElement(scan.Exists("/sys/devices/virtual/misc/kvm"));
}

}  // namespace

std::vector<NfdFeature> KernelFeatures() {
  return {
      {"kernel.version", ScanVersion},
      {"kernel.config", ScanConfig},
      {"kernel.loadedmodule", ScanLoadedModules},
      {"kernel.enabledmodule", ScanEnabledModules},
      {"kernel.selinux", ScanSelinux},
      {"kernel.kvm", ScanKvm},
  };
}

}  // namespace assay
