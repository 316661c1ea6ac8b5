// A workload that finds CUDA as any other does, by the loader's search. It prints the first GPU's memory, and with an
// argument also has the driver compile a kernel, runs it and checks its result.
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr const char* kKernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry answer(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %rd;
  ld.param.u64 %rd, [out];
  cvta.to.global.u64 %rd, %rd;
  mov.u32 %r, 42;
  st.global.u32 [%rd], %r;
  ret;
})";

template <class... Arguments>
void Call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  const int code = function == nullptr ? -1 : function(arguments...);
  if (code == 0) return;
  (void)fprintf(stderr, "%s: error %d\n", name, code);
  _Exit(1);
}

bool RunKernel(void* cuda) {
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  uint64_t on_device = 0;
  unsigned result = 0;
  std::array<void*, 1> parameters = {&on_device};
  Call(cuda, "cuDevicePrimaryCtxRetain", &context, 0);
  Call(cuda, "cuCtxSetCurrent", context);
  Call(cuda, "cuModuleLoadData", &module, kKernel);
  Call(cuda, "cuModuleGetFunction", &kernel, module, "answer");
  // Managed memory needs /dev/nvidia-uvm.
  Call(cuda, "cuMemAllocManaged", &on_device, sizeof result, 1U);
  Call(cuda, "cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, nullptr, parameters.data(), nullptr);
  Call(cuda, "cuMemcpyDtoH_v2", &result, on_device, sizeof result);
  return result == 42;
}

}  // namespace

int main(int argc, char** /*argv*/) {
  void* cuda = dlopen("libcuda.so.1", RTLD_NOW);
  if (cuda == nullptr) {
    (void)fprintf(stderr, "%s\n", dlerror());  // NOLINT(concurrency-mt-unsafe): it has one thread.
    return 1;
  }
  uint64_t bytes = 0;
  Call(cuda, "cuInit", 0U);
  Call(cuda, "cuDeviceTotalMem_v2", &bytes, 0);
  if (argc > 1 && !RunKernel(cuda)) return 1;
  printf("%llu MiB\n", static_cast<unsigned long long>(bytes >> 20U));
  return 0;
}
