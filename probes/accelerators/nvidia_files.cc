#include "probes/accelerators/nvidia_files.h"

#include <algorithm>
#include <array>

#include "lib/base/wildcard_list.h"
#include "probes/accelerators/host_library.h"
#include "probes/host_glob.h"

namespace assay {
namespace {

constexpr auto kNvidiaLibraryDirectories = std::to_array<std::string_view>(
    {// The loader's own.
     "/usr/lib/*-linux-gnu", "/lib/*-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib", "/lib",
     // Debian, Ubuntu, Jetson, RPM Fusion.
     "/usr/lib/*-linux-gnu/nvidia/*", "/usr/lib/*-linux-gnu/nvidia", "/usr/lib/nvidia*", "/usr/lib64/nvidia",
     // Talos.
     "/usr/local/glibc/usr/lib", "/usr/local/glibc/lib", "/usr/local/lib", "/usr/local/lib64",
     // GKE and its OS.
     "/home/kubernetes/bin/nvidia/lib64", "/var/lib/nvidia/lib64", "/usr/local/nvidia/lib64",
     // Bottlerocket.
     "/usr/lib/nvidia/tesla", "/usr/lib/nvidia/tesla/*", "/*-bottlerocket-linux-gnu/sys-root/usr/lib/nvidia/tesla",
     // Flatcar and Container Linux.
     "/opt/nvidia/current/usr/lib64", "/opt/nvidia/current/lib64", "/opt/nvidia/lib64",
     // NixOS, WSL, and a driver root that is the library's own directory.
     "/run/opengl-driver/lib", "/usr/lib/wsl/lib", "/"});

// Without NVIDIA's hooks nothing updates a container's ld.so.cache, and setting LD_LIBRARY_PATH would replace the
// image's. Every loader searches one of these unasked: the first in Debian, Ubuntu, Arch, Wolfi and with musl, and the
// second in RHEL, Fedora and SUSE.
constexpr auto kLoaderDirectories = std::to_array<std::string_view>({"/usr/lib", "/usr/lib64"});
// CUDA's images have its lib64 in LD_LIBRARY_PATH, and its bin in PATH.
constexpr std::string_view kCudaImageDriverDirectory = "/usr/local/nvidia";
constexpr std::string_view kGkeDriverDirectory = "/home/kubernetes/bin/nvidia";

// They come with the driver, and have versions of their own.
constexpr auto kSeparatelyVersioned =
    std::to_array<std::string_view>({"libnvidia-egl-*.so.*", "libnvidia-nvvm70.so.*", "libnvidia-api.so.*"});
constexpr auto kNvidiaPrograms =
    std::to_array<std::string_view>({"nvidia-smi", "nvidia-debugdump", "nvidia-persistenced", "nvidia-cuda-mps-control",
                                     "nvidia-cuda-mps-server", "nvidia-imex", "nvidia-imex-ctl"});
// What tells the loaders of EGL, Vulkan and OpenCL of the driver: where each looks, and for which files.
constexpr auto kNvidiaConfigFiles = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"/usr/share", "glvnd/egl_vendor.d/*nvidia*.json"},
    {"/usr/share", "egl/egl_external_platform.d/*nvidia*.json"},
    {"/usr/share", "nvidia/nvoptix.bin"},
    {"/etc", "vulkan/icd.d/nvidia*.json"},
    {"/etc", "vulkan/implicit_layer.d/nvidia*.json"},
    {"/etc", "OpenCL/vendors/nvidia.icd"},
});

std::string_view LibraryStem(std::string_view name) { return name.substr(0, name.find(".so")); }

// Collects the mounts of one installation of the driver.
class NvidiaMounter {
 public:
  // `cuda` is libcuda's path in `root`.
  NvidiaMounter(const HostFs& root, std::string prefix, const std::string& cuda, std::string_view driver_version)
      : root_(root), prefix_(std::move(prefix)), cuda_(cuda), directory_(DirName(cuda)), version_(driver_version) {
    if (version_.empty()) version_ = BaseName(cuda).substr(std::min(BaseName(cuda).size(), sizeof "libcuda.so"));
  }

  NvidiaFiles Collect() && {
    AddLibraries();
    AddPrograms();
    AddConfigFiles();
    for (const std::string& file : Glob(root_, fmt::format("/lib/firmware/nvidia/{}/gsp*.bin", version_)))
      Add(file, file);
    for (const char* socket : {"/run/nvidia-persistenced/socket", "/run/nvidia-fabricmanager/socket"}) {
      Add(socket, socket, {"nosuid", "nodev", "noexec", "rbind", "rprivate"});
    }
    NvidiaFiles files{.root = prefix_};
    for (auto& [container_path, mount] : mounts_) files.mounts.push_back(std::move(mount));
    return files;
  }

 private:
  // The first file for a place wins, and one that is not there is left out.
  void Add(std::string_view path, const std::string& container_path,
           std::vector<std::string> options = {"ro", "nosuid", "nodev", "rbind", "rprivate"}) {
    const auto resolved = root_.Resolve(path);
    if (resolved)
      mounts_.try_emplace(container_path, CdiMount{prefix_ + *resolved, container_path, std::move(options)});
  }

  // A mount cannot make a link, so the file is mounted under each of its names. The loader knows it for one file.
  void AddLibrary(std::string_view path, std::string_view name) {
    for (const std::string_view directory : kLoaderDirectories) Add(path, fmt::format("{}/{}", directory, name));
  }

  bool IsDriverLibrary(std::string_view name) const {
    return name.ends_with(".so." + version_) || MatchesAnyWildcard(kSeparatelyVersioned, name);
  }

  void AddLibrariesOf(const std::string& directory) {
    const std::vector<std::string> names = root_.List(directory).value_or(std::vector<std::string>());
    std::set<std::string_view> stems = {"libGLX_indirect"};
    for (const std::string& name : names) {
      if (IsDriverLibrary(name)) stems.insert(LibraryStem(name));
    }
    for (const std::string& name : names) {
      if (!stems.contains(LibraryStem(name))) continue;
      const std::string file = root_.Resolve(fmt::format("{}/{}", directory, name)).value_or("");
      if (!IsDriverLibrary(BaseName(file))) continue;
      AddLibrary(file, name);
      // Its users open it by this name, which only a package for developers has.
      if (LibraryStem(name) == "libnvidia-opticalflow") AddLibrary(file, "libnvidia-opticalflow.so");
    }
  }

  void AddLibraries() {
    const bool is_gke = prefix_.empty() && DirName(directory_) == kGkeDriverDirectory;
    // As GKE's own plugin does.
    if (is_gke) Add(kGkeDriverDirectory, std::string(kCudaImageDriverDirectory));
    for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
      AddLibrary(cuda_, name);
      // Triton looks for it in ld.so.cache and LD_LIBRARY_PATH alone.
      if (!is_gke) Add(cuda_, fmt::format("{}/lib64/{}", kCudaImageDriverDirectory, name));
    }
    StringSet directories = {directory_, directory_ + "/vdpau"};
    // Debian keeps some of them in nvidia/current, and the rest above that.
    if (const size_t own = directory_.find("-linux-gnu/nvidia"); own != std::string::npos) {
      directories.insert(directory_.substr(0, directory_.find('/', own)));
    }
    for (const std::string& library : FindNvidiaLibrary(root_, "libnvidia-ml.so.1")) {
      if (MayBeOfDriver(library, version_)) AddLibrary(library, "libnvidia-ml.so.1");
    }
    for (const std::string& directory : directories) AddLibrariesOf(directory);
  }

  void AddPrograms() {
    const std::string beside_libraries = fmt::format("{}/bin", DirName(directory_));
    for (const std::string_view program : kNvidiaPrograms) {
      for (const char* directory : {beside_libraries.c_str(), "/usr/bin", "/usr/local/bin", "/opt/bin", "/bin"}) {
        Add(fmt::format("{}/{}", directory, program), fmt::format("/usr/bin/{}", program));
      }
    }
  }

  void AddConfigFiles() {
    const std::string beside_libraries(DirName(directory_));
    for (const auto& [place, pattern] : kNvidiaConfigFiles) {
      for (const char* directory : {"/etc", "/usr/share", "/usr/local/share", beside_libraries.c_str()}) {
        for (const std::string& file : Glob(root_, fmt::format("{}/{}", directory, pattern))) {
          Add(file, fmt::format("{}/{}/{}", place, DirName(pattern), BaseName(file)));
        }
      }
    }
  }

  const HostFs& root_;
  const std::string prefix_;
  const std::string cuda_;
  const std::string directory_;
  std::string version_;
  // By their path in the container.
  std::map<std::string, CdiMount> mounts_;
};

}  // namespace

std::vector<std::string> FindNvidiaLibrary(const HostFs& root, std::string_view name) {
  return FindHostLibrary(root, name, kNvidiaLibraryDirectories);
}

bool MayBeOfDriver(std::string_view library, std::string_view driver_version) {
  return driver_version.empty() || !MatchesWildcard("*.so.*.*", BaseName(library)) ||
         library.ends_with(fmt::format(".so.{}", driver_version));
}

Result<NvidiaFiles> FindNvidiaFiles(const HostFs& host, const std::vector<std::string>& driver_roots,
                                    std::string_view driver_version) {
  std::string other_version;
  for (const std::string& driver_root : driver_roots) {
    // Absolute links inside a driver container's tree mean that tree.
    const auto root = host.LocalPath(driver_root).and_then(HostFs::Open);
    if (!root) continue;
    std::string prefix = host.Resolve(driver_root).value_or(driver_root);
    if (prefix == "/") prefix.clear();
    for (const std::string& cuda : FindNvidiaLibrary(*root, "libcuda.so.1")) {
      if (MayBeOfDriver(cuda, driver_version)) return NvidiaMounter(*root, prefix, cuda, driver_version).Collect();
      other_version = prefix + cuda;
    }
  }
  if (!other_version.empty()) {
    return Unavailable("the driver {} is running, and its libraries are of another version ({}); reboot the node",
                       driver_version, Printable(other_version));
  }
  return Unavailable(
      "libcuda.so.1 is not found; install the driver's libraries, or add the directory that holds the driver to "
      "nvml.driverRoots");
}

}  // namespace assay
