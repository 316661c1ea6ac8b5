// Pods under a sandboxed runtime, such as gVisor or Kata, whose containers do not run on the CPUs of their cpusets.
#include "allocator/cores/cpuset_manager.h"

namespace assay {

void CpusetManager::SetHandlers(HandlerSandboxes handlers) {
  if (handlers == handlers_) return;
  handlers_ = std::move(handlers);
  Reconcile();
}

bool CpusetManager::IsSandboxed(const Pod& pod) const {
  return handlers_.KindOf(pod.handler).value_or(SandboxKind::kNone) != SandboxKind::kNone;
}

Status CpusetManager::CheckHandlerPins(const Pod& pod, std::string_view container) const {
  const std::string handler =
      pod.handler.empty() ? "the default runtime handler" : "the runtime handler " + Quoted(pod.handler);
  if (!handlers_.KindOf(pod.handler)) {
    return Unavailable("container {} asks for cores, and assay has yet to find out whether {} honours cpusets",
                       container, handler);
  }
  if (!IsSandboxed(pod)) return {};
  return Invalid("container {} cannot have cores under {}, a sandbox that ignores cpusets; use another RuntimeClass",
                 container, handler);
}

// Kata gives a pod without a CPU limit a virtual CPU for each CPU in its containers' cpusets. So such a container is
// given no cpuset, and one that it has never grows.
CpuSet CpusetManager::WithoutInflating(const Container& container, CpuSet shared) const {
  const auto kind = handlers_.KindOf(pods_.at(container.pod_uid).handler);
  if (container.runtime.has_cpu_limit || (kind && kind != SandboxKind::kVirtualMachine)) return shared;
  const CpuSet& current = container.runtime.cpuset.cpus;
  if (current.Intersects(shared)) return current & shared;
  CpuSet as_many;
  for (const int cpu : shared.Members()) {
    if (as_many.size() < current.size()) as_many.Add(cpu);
  }
  return as_many;
}

}  // namespace assay
