#pragma once

#include "probes/nfd/sources.h"

namespace assay {

inline Features ProbeNfdSources(const HostFs& host, const NfdProbeRequest& request, Gaps& gaps) {
  Features features;
  for (const NfdSource& source : NfdSources()) features.Merge(ProbeNfdSource(source.name, host, request, gaps));
  return features;
}

}  // namespace assay
