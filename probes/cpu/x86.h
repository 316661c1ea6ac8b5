#pragma once

#include "probes/cpu/cpu.h"
#include "probes/cpu/cpuid.h"
#include "probes/cpu/cpuinfo.h"

namespace assay {

// What an x86 CPU says of itself, whichever way it was asked.
struct X86Signature {
  // "GenuineIntel"
  std::string vendor;
  int family = 0;
  int model = 0;
  std::optional<int> stepping;
  std::string brand;
  std::optional<int> level;

  static X86Signature FromCpuid(const Cpuid& cpuid);
  static X86Signature FromCpuinfo(const CpuinfoFile& cpuinfo);
  // From /sys/devices/system/cpu/modalias, which has no brand and no stepping.
  static X86Signature FromModalias(std::string_view modalias);

  CpuIdentity Identity() const;
};

}  // namespace assay
