#include "probes/nfd/sources.h"

#include "probes/nfd/scan.h"

namespace assay {
namespace {

void ScanFakeSource(SourceScan& source) {
  source.Probe("fake.flag", [](FeatureScan& scan) { scan.flags() = scan.request().settings.fake.flags; });
  source.Probe("fake.attribute",
               [](FeatureScan& scan) { scan.attributes() = scan.request().settings.fake.attributes; });
  source.Probe("fake.instance", [](FeatureScan& scan) { scan.instances() = scan.request().settings.fake.instances; });
}

}  // namespace

void ScanCpuSource(SourceScan& source);
void ScanKernelSource(SourceScan& source);
void ScanMemorySource(SourceScan& source);
void ScanNetworkSource(SourceScan& source);
void ScanPciSource(SourceScan& source);
void ScanStorageSource(SourceScan& source);
void ScanSystemSource(SourceScan& source);
void ScanUsbSource(SourceScan& source);

const std::vector<NfdSource>& NfdSources() {
  static const std::vector<NfdSource> kSources = {
      {"cpu", "cpu module", ScanCpuSource},
      {"fake", "", ScanFakeSource},
      {"kernel", "module misc", ScanKernelSource},
      {"memory", "memory node nd", ScanMemorySource},
      {"network", "net pci", ScanNetworkSource},
      {"pci", "pci", ScanPciSource},
      {"storage", "block", ScanStorageSource},
      {"system", "", ScanSystemSource},
      {"usb", "usb", ScanUsbSource},
  };
  return kSources;
}

Features ProbeNfdSource(std::string_view name, const HostFs& host, const NfdProbeRequest& request, Gaps& gaps,
                        const PciBus& bus) {
  SourceScan scan(host, request, bus, gaps);
  for (const NfdSource& source : NfdSources()) {
    if (source.name == name && request.settings.feature_sources.contains(name)) source.probe(scan);
  }
  return scan.TakeFeatures();
}

}  // namespace assay
