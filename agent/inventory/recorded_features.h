#pragma once

#include <string>

#include "probes/inventory.h"
#include "probes/network/network.h"
#include "probes/nfd/sources.h"

// Which of NFD's features a NodeInventory has: not those that change when a pod starts, and of those that can hold
// secrets only what is in use. Whatever these functions take out they mark as unknown.
namespace assay {

// All features of a source, but for the kernel's configuration, virtual interfaces, and disks that may be volumes.
Probed<Features> ProbeLastingFeatures(const HostFs& host, const NfdSource& source, const WorkerSettings& settings,
                                      const std::string& node_name, const Probed<PciBus>& pci);

// What ObserveFacts needs, whichever sources are turned on.
Features ProbeSystemFeatures(const HostFs& host, const WorkerSettings& settings);

// Adds the options of the kernel's configuration that `needs` names, as the daemon's scanner has read them, and notes
// which parameters of the command line it names.
void AddKernelFactsInUse(const Inventory& inventory, const WorkerSettings& settings, const NfdNeeds& needs,
                         Features& kernel);
void KeepParametersInUse(const NfdNeeds& needs, KernelCommandLine& parameters);

// A pod's start loads modules for its network, file systems and ciphers. This leaves those that `needs` names, and the
// drivers of PCI functions.
void KeepLastingModules(const HostFs& host, const NfdNeeds& needs, Features& kernel);

// Leaves in "network.device" the interfaces of the adapters. Those that are `lent` to a pod are as in `earlier`.
void KeepLastingInterfaces(const NetworkAdapters& adapters, const StringSet& lent, const Features& earlier,
                           Features& network);

// Those of core.noPublishFeatures, which the admin keeps from the cluster.
void WithholdUnpublishedFeatures(const NfdSource& source, const WorkerSettings& settings, Features& features);

// Drops all that is known of a feature.
void MarkFeatureUnknown(const std::string& name, Features& features);

}  // namespace assay
