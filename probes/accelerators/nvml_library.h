#pragma once

#include <dlfcn.h>

#include <span>
#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace assay {

// Values of nvmlReturn_t.
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlUninitialized = 1;
constexpr int kNvmlNotSupported = 3;
constexpr int kNvmlNoPermission = 4;
constexpr int kNvmlTimeout = 10;
constexpr int kNvmlFunctionNotFound = 13;
constexpr int kNvmlGpuIsLost = 15;
constexpr int kNvmlResetRequired = 16;

// NVIDIA's management library, loaded and initialised. It can hang or crash, so only child processes load it.
class NvmlLibrary {
 public:
  // Before any thread starts.
  // Given the addresses of `only_gpus`, it leaves the other GPUs closed, where the driver allows that.
  static Result<NvmlLibrary> Open(const std::string& path, std::span<char*> only_gpus = {});

  template <class... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    return CallIn(library_, name, arguments...);
  }
  // "TEXT (error CODE)"
  std::string Explain(int code) const;

 protected:
  // Older drivers lack newer functions.
  template <class... Arguments>
  static int CallIn(void* library, const char* name, Arguments... arguments) {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    return function == nullptr ? kNvmlFunctionNotFound : function(arguments...);
  }

  void* library_ = nullptr;
  // Null if the driver has no libcuda.
  void* cuda_ = nullptr;
};

}  // namespace assay
