#include <algorithm>
#include <cerrno>

#include "probes/runtimes/elf_file.h"
#include "probes/runtimes/handlers.h"
#include "probes/runtimes/kata.h"
#include "probes/runtimes/launch.h"
#include "probes/runtimes/program_version.h"
#include "probes/runtimes/toml.h"

namespace assay::runtimes {
namespace {

// Handlers' names are arbitrary; what one needs follows from its shim.
enum class Family { kOci, kKata, kGvisor, kFirecracker, kOther };

Family FamilyOf(const HandlerSpec& spec, std::string_view shim) {
  const auto is = [&](std::string_view word) {
    return spec.type.starts_with(fmt::format("io.containerd.{}", word)) ||
           BaseName(shim).starts_with(fmt::format("containerd-shim-{}", word));
  };
  if (is("kata")) return Family::kKata;
  if (is("runsc")) return Family::kGvisor;
  if (is("aws-firecracker")) return Family::kFirecracker;
  return shim.empty() || is("runc") || is("runtime.v1.linux") ? Family::kOci : Family::kOther;
}

// Empty where CRI-O runs the binary itself.
Result<std::string> ShimOf(const HandlerSpec& spec) {
  if (!spec.shim.empty() || spec.type == "oci" || spec.type == "pod") return spec.shim;
  if (spec.type.starts_with('/')) return spec.type;
  if (spec.type == "io.containerd.runtime.v1.linux") return "containerd-shim";
  if (spec.type.empty()) return Invalid("it has no runtime_type");
  const std::vector<std::string_view> parts = Split(spec.type, '.');
  if (parts.size() < 2 || spec.type.find('/') != std::string::npos) {
    return Invalid("its runtime_type {} is neither like io.containerd.runc.v2 nor an absolute path", Quoted(spec.type));
  }
  return fmt::format("containerd-shim-{}-{}", parts[parts.size() - 2], parts.back());
}

// kNotFound only if nothing at all is there.
Status CheckExecutable(const HostFs& host, const std::string& path) {
  const auto status = host.Stat(path);
  if (!status) {
    const auto target = host.ReadLink(path);
    if (target && (status.error().not_found() || status.error() == SystemFailure(path, ELOOP).value())) {
      return Invalid("{} is a dangling link to {}", path, *target);
    }
    if (status.error().not_found()) return Fail(Error::Kind::kNotFound, "{} is missing", path);
    return Failure(status.error());
  }
  if (!S_ISREG(status->st_mode)) return Invalid("{} is not a file", path);
  if ((status->st_mode & 0111U) == 0) return Invalid("{} is not executable", path);
  return {};
}

// As Go's LookPath: the first executable file wins, whatever it holds.
Result<std::string> LookUp(const HostFs& host, const std::string& name, const std::vector<std::string>& directories) {
  if (name.starts_with('/')) return CheckExecutable(host, name).map([&] { return name; });
  std::optional<Error> first_fault;
  for (const std::string& directory : directories) {
    std::string path = fmt::format("{}/{}", directory, name);
    const Status status = CheckExecutable(host, path);
    if (status) return path;
    if (!first_fault && !status.error().not_found()) first_fault = status.error();
  }
  if (first_fault) return Failure(*first_fault);
  return Invalid("{} is not found in {}", name, Join(directories, ":"));
}

Status CheckFormat(const HandlerEnvironment& environment, const std::string& path) {
  ASSAY_ASSIGN(const Descriptor file, environment.host.OpenFile(path));
  std::string interpreter;
  if (const auto elf = ElfFile::Open(file.get())) {
    if (elf->architecture() != environment.architecture) {
      return Invalid("{} is built for the architecture {}, not {}", path, elf->architecture(),
                     environment.architecture);
    }
    if (elf->IsTruncated()) return Invalid("{} is cut short", path);
    interpreter = elf->Interpreter();
  } else {
    const std::string start = ReadAt(file.get(), 0, 256);
    if (!start.starts_with("#!")) return Invalid("{} is neither a program nor a script", path);
    // The kernel takes a carriage return for part of the name.
    const std::string_view line = Trim(Split(start, '\n').front().substr(2), " \t");
    interpreter = line.substr(0, line.find_first_of(" \t"));
  }
  if (!environment.has_interpreters || interpreter.empty() || environment.host.Exists(interpreter)) return {};
  return Invalid("{} needs the interpreter {}, which is missing", path, Quoted(interpreter));
}

// Checks that one handler's programs, devices and plugins are there, and records the evidence.
class HandlerChecker {
 public:
  HandlerChecker(const HandlerEnvironment& environment, RuntimeHandler& handler)
      : environment_(environment), handler_(handler) {}

  Status Check(const std::vector<std::string>& needs) {
    const HandlerSpec& spec = handler_.spec;
    ASSAY_ASSIGN(const std::string shim, ShimOf(spec));
    if (!shim.empty()) {
      ASSAY_ASSIGN(main_program_, FindProgram("shim", shim));
    }
    if (spec.type == "vm" && !MatchesWildcard("containerd-shim-*-v2", BaseName(shim))) {
      return Invalid("CRI-O runs a runtime_type \"vm\" only from a shim named containerd-shim-NAME-v2, not {}", shim);
    }
    ASSAY_TRY(CheckFamily(FamilyOf(spec, shim)));
    if (spec.type != "vm" && spec.monitor.starts_with('/')) ASSAY_TRY(FindProgram("monitor", spec.monitor));
    ASSAY_TRY(environment_.plugins.CheckSnapshotter(environment_.host, spec.snapshotter));
    if (!spec.snapshotter.empty()) AddEvidence("snapshotter " + spec.snapshotter);
    ASSAY_TRY(environment_.plugins.CheckSandboxer(environment_.host, spec.sandboxer));
    for (const std::string& path : needs) ASSAY_TRY(RequirePath("path", path));

    const auto [version, source] = VersionOf(environment_.host, main_program_);
    handler_.version = version;
    if (!version.empty())
      AddEvidence(fmt::format("version {} of {}, from {}", version, BaseName(main_program_), source));
    return {};
  }

 private:
  void AddEvidence(std::string_view evidence) { handler_.evidence.push_back(Printable(evidence)); }

  Result<std::string> FindProgram(std::string_view role, const std::string& name) {
    std::vector<std::string> directories = environment_.search_path;
    if (role == "shim" && !environment_.runtime_directory.empty() &&
        std::ranges::count(directories, environment_.runtime_directory) == 0) {
      directories.push_back(environment_.runtime_directory);
    }
    auto path = LookUp(environment_.host, name, directories);
    const Status status = path.and_then([&](const std::string& found) { return CheckFormat(environment_, found); });
    if (!status) return Fail(status.error().kind, "the {} {}", role, status.error().message);
    const std::string real = environment_.host.Resolve(*path).value_or(*path);
    AddEvidence(real == *path ? fmt::format("{} {}", role, real) : fmt::format("{} {} -> {}", role, *path, real));
    return path;
  }

  Status RequirePath(std::string_view role, const std::string& path) {
    const auto status = environment_.host.Stat(path);
    if (!status && status.error().not_found()) return Invalid("the {} {} is missing", role, path);
    if (!status) return Failure(status.error());
    AddEvidence(fmt::format("{} {}", role, path));
    return {};
  }

  // Microsoft's hypervisor stands in for KVM on Azure's hosts.
  Status RequireHypervisor() {
    return RequirePath("device", environment_.host.Exists("/dev/mshv") ? "/dev/mshv" : "/dev/kvm");
  }

  Result<Value> OwnConfiguration(const std::string& path) {
    if (path.empty()) return Value();
    ASSAY_TRY(RequirePath("configuration", path));
    return ReadToml(environment_.host, path);
  }

  // A shim for one hypervisor is often a script that names the file and runs the real shim.
  std::string KataConfigurationOfWrapper() const {
    const std::string script = environment_.host.Read(main_program_, 16 * kKiB).value_or("");
    LaunchCommand wrapper;
    for (const std::string_view line : Lines(script)) {
      for (const std::string& word : UnquotedWords(line.substr(0, line.find('#'))))
        ReadEnvironmentFile(word, wrapper.environment);
    }
    const std::string path = wrapper.PathVariable("KATA_CONF_FILE");
    return path.find('$') == std::string::npos ? path : "";
  }

  std::string KataConfigurationFile() const {
    if (!handler_.spec.config_file.empty()) return handler_.spec.config_file;
    if (BaseName(main_program_) != "containerd-shim-kata-v2") return KataConfigurationOfWrapper();
    for (const char* directory : {"/etc", "/opt/kata/share/defaults", "/usr/share/defaults"}) {
      std::string path = fmt::format("{}/kata-containers/configuration.toml", directory);
      if (environment_.host.Exists(path)) return path;
    }
    return "";
  }

  Status CheckFamily(Family family) {
    if (family == Family::kOci) return CheckOci();
    if (family == Family::kKata) return CheckKata();
    if (family == Family::kGvisor) return CheckGvisor();
    return family == Family::kFirecracker ? RequireHypervisor() : Status();
  }

  Status CheckOci() {
    const std::string& binary = handler_.spec.binary;
    ASSAY_ASSIGN(main_program_, FindProgram("binary", binary.empty() ? "runc" : binary));
    const std::string_view name = BaseName(main_program_);
    if (name == "krun" || name == "crun-krun" || name == "crun-vm" || name == "kata-runtime")
      return RequireHypervisor();
    return {};
  }

  Status CheckGvisor() {
    ASSAY_ASSIGN(const Value config, OwnConfiguration(handler_.spec.config_file));
    const std::string& binary = config["binary_name"].text();
    ASSAY_ASSIGN(main_program_, FindProgram("binary", binary.empty() ? "runsc" : binary));
    return config["runsc_config"]["platform"].text() == "kvm" ? RequirePath("device", "/dev/kvm") : Status();
  }

  Status CheckKata() {
    const std::string config_file = KataConfigurationFile();
    if (config_file.empty()) return RequireHypervisor();
    ASSAY_TRY(RequirePath("configuration", config_file));
    ASSAY_ASSIGN(const KataHypervisor hypervisor, ReadKataHypervisor(environment_.host, config_file));
    if (!hypervisor.is_remote()) ASSAY_TRY(RequireHypervisor());
    for (const auto& [role, path, is_program] : PathsNeededBy(hypervisor)) {
      ASSAY_TRY(is_program ? FindProgram(role, path).map([](const auto&) {}) : RequirePath(role, path));
    }
    ASSAY_ASSIGN(const std::string protection, FindGuestProtection(environment_, hypervisor));
    if (!protection.empty()) AddEvidence("confidential guests by " + protection);
    return {};
  }

  const HandlerEnvironment& environment_;
  RuntimeHandler& handler_;
  // The one whose version is the handler's.
  std::string main_program_;
};

}  // namespace

std::optional<SandboxKind> SandboxKindOf(const HandlerSpec& spec) {
  const auto shim = ShimOf(spec);
  if (!shim) return std::nullopt;
  const Family family = FamilyOf(spec, *shim);
  const std::string_view binary = BaseName(spec.binary);
  if (family == Family::kGvisor || binary.starts_with("runsc")) return SandboxKind::kUserSpaceKernel;
  if (family == Family::kKata || family == Family::kFirecracker || binary == "kata-runtime" || spec.type == "vm") {
    return SandboxKind::kVirtualMachine;
  }
  return SandboxKind::kNone;
}

Status CheckHandler(const HandlerEnvironment& environment, const std::vector<std::string>& needs,
                    RuntimeHandler& handler) {
  return HandlerChecker(environment, handler).Check(needs);
}

}  // namespace assay::runtimes
