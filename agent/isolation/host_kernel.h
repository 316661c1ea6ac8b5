#pragma once

#include <string>
#include <vector>

#include "allocator/isolation/kernel_files.h"
#include "allocator/isolation/level.h"
#include "lib/base/host_fs.h"

namespace assay::agent {

// The one place where assay writes to the host's cgroups and interrupts.
class HostKernel : public KernelFiles {
 public:
  explicit HostKernel(HostFs host) : host_(std::move(host)) {}

  Result<std::string> Read(const std::string& path) const override;
  Status Write(const std::string& path, std::string_view value) override;
  bool Exists(const std::string& path) const override { return host_.Exists(path); }
  bool IsWritable(const std::string& path) const override;
  std::vector<std::string> List(std::string_view directory) const override;

 private:
  const HostFs host_;
};

// The highest level that can be had, and what rules out the next, with the way out.
struct IsolationSupport {
  IsolationLevel level = IsolationLevel::kContainers;
  std::string reason;
};

// From the kernel, the mounts and this process's capabilities. It writes nothing.
IsolationSupport FindIsolationSupport(const HostFs& host);

}  // namespace assay::agent
