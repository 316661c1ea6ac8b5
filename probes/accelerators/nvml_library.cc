#include "probes/accelerators/nvml_library.h"

#include <algorithm>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace assay {
namespace {

// An image made from scratch lacks some of the libraries that NVML links, so the host's are loaded first. Putting their
// directory on the search path instead would also replace this program's C library.
Result<void*> OpenWithDependencies(const std::string& path, std::string_view directory, int depth = 0) {
  constexpr int kLimit = 8;
  std::string error;
  for (int attempt = 0; attempt < kLimit; ++attempt) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
    error = dlerror();  // NOLINT(concurrency-mt-unsafe): no thread has started yet.
    const auto missing = Cut(error, ':');
    if (depth >= kLimit || !missing || !missing->second.starts_with(" cannot open") ||
        missing->first.find('/') != std::string_view::npos ||
        !OpenWithDependencies(fmt::format("{}/{}", directory, missing->first), directory, depth + 1)) {
      break;
    }
  }
  return Unavailable("{}", error);
}

}  // namespace

Result<NvmlLibrary> NvmlLibrary::Open(const std::string& path, std::span<char*> only_gpus) {
  NvmlLibrary nvml;
  ASSAY_ASSIGN(nvml.library_, OpenWithDependencies(path, DirName(path)));
  // NVML opens this by name for the compute capability. Without it, only that fact is missing.
  nvml.cuda_ = OpenWithDependencies(fmt::format("{}/libcuda.so.1", DirName(path)), DirName(path)).value_or(nullptr);
  constexpr unsigned kAttachNoGpu = 2;
  if (!only_gpus.empty() && nvml.Call("nvmlInitWithFlags", kAttachNoGpu) == kNvmlSuccess) {
    // Asking for a GPU's handle attaches that one.
    const auto attaches = [&nvml](const char* address) {
      void* device = nullptr;
      return nvml.Call("nvmlDeviceGetHandleByPciBusId_v2", address, &device) == kNvmlSuccess;
    };
    if (std::ranges::any_of(only_gpus, attaches)) return nvml;
    nvml.Call("nvmlShutdown");
  }
  if (const int code = nvml.Call("nvmlInit_v2"); code != kNvmlSuccess) return Unavailable("{}", nvml.Explain(code));
  return nvml;
}

std::string NvmlLibrary::Explain(int code) const {
  auto* explain = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
  const char* text = explain == nullptr ? nullptr : explain(code);
  return fmt::format("{} (error {})", text == nullptr ? "failed" : text, code);
}

}  // namespace assay
