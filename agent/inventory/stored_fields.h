#pragma once

#include <array>
#include <string_view>

#include "agent/inventory/group_needs.h"
#include "agent/inventory/machine_record.h"

// The stored name of each field and enumerator in the sections of a NodeInventory. To add a field, add its line; a test
// fails until it is there. A field that has its default value is not stored, so neither a name nor a default may change
// within kInventoryVersion.
namespace assay::stored {

template <class T>
struct Tag {};

// In the order of the enumerators.
constexpr auto EnumNames(Tag<Error::Kind> /*type*/) {
  return std::to_array<std::string_view>({"notFound", "invalid", "conflict", "unavailable", "usage"});
}
constexpr auto EnumNames(Tag<ProbeOutcome> /*type*/) {
  return std::to_array<std::string_view>({"pending", "found", "absent", "failed"});
}
constexpr auto EnumNames(Tag<CoreKind> /*type*/) {
  return std::to_array<std::string_view>({"performance", "efficiency"});
}
constexpr auto EnumNames(Tag<DeviceKind> /*type*/) { return kDeviceKindNames; }
constexpr auto EnumNames(Tag<PartitionKind> /*type*/) {
  return std::to_array<std::string_view>({"mig", "compute", "sriov"});
}
constexpr auto EnumNames(Tag<FaultReason> /*type*/) { return kFaultReasonNames; }
constexpr auto EnumNames(Tag<RuntimeHandler::State> /*type*/) {
  return std::to_array<std::string_view>({"ready", "pending", "broken"});
}

// Each calls field(NAME, MEMBER).
void VisitFields(Tag<Error> /*type*/, const auto& field) {
  field("kind", &Error::kind);
  field("message", &Error::message);
}

void VisitFields(Tag<ProbeStatus> /*type*/, const auto& field) {
  field("outcome", &ProbeStatus::outcome);
  field("failure", &ProbeStatus::failure);
  field("readErrors", &ProbeStatus::read_errors);
}

template <class T>
void VisitFields(Tag<Probed<T>> /*type*/, const auto& field) {
  VisitFields(Tag<ProbeStatus>(), field);
  field("value", &Probed<T>::value);
}

void VisitFields(Tag<CpuIdentity> /*type*/, const auto& field) {
  field("arch", &CpuIdentity::arch);
  field("variant", &CpuIdentity::variant);
  field("level", &CpuIdentity::level);
  field("vendor", &CpuIdentity::vendor);
  field("model", &CpuIdentity::model);
  field("microarch", &CpuIdentity::microarch);
}

void VisitFields(Tag<Core> /*type*/, const auto& field) {
  field("cpus", &Core::cpus);
  field("package", &Core::package);
  field("numaNode", &Core::numa_node);
  field("lastCache", &Core::last_cache);
  field("kind", &Core::kind);
}

void VisitFields(Tag<Package> /*type*/, const auto& field) {
  field("id", &Package::id);
  field("cpus", &Package::cpus);
}

void VisitFields(Tag<Cache> /*type*/, const auto& field) {
  field("level", &Cache::level);
  field("bytes", &Cache::bytes);
  field("cpus", &Cache::cpus);
}

void VisitFields(Tag<NumaNode> /*type*/, const auto& field) {
  field("id", &NumaNode::id);
  field("cpus", &NumaNode::cpus);
  field("memoryBytes", &NumaNode::memory_bytes);
  field("distances", &NumaNode::distances);
  field("device", &NumaNode::device);
  field("allowed", &NumaNode::allowed);
}

void VisitFields(Tag<KubeletConfig> /*type*/, const auto& field) {
  field("reservedCpus", &KubeletConfig::reserved_cpus);
  field("cgroupRoot", &KubeletConfig::cgroup_root);
  field("staticCpuPolicy", &KubeletConfig::static_cpu_policy);
  field("running", &KubeletConfig::running);
}

void VisitFields(Tag<Topology> /*type*/, const auto& field) {
  field("online", &Topology::online);
  field("offline", &Topology::offline);
  field("cores", &Topology::cores);
  field("packages", &Topology::packages);
  field("caches", &Topology::caches);
  field("numaNodes", &Topology::numa_nodes);
  field("coreKinds", &Topology::core_kinds);
  field("isolated", &Topology::isolated);
  field("nohzFull", &Topology::nohz_full);
  field("disallowed", &Topology::disallowed);
  field("kubelet", &Topology::kubelet);
}

void VisitFields(Tag<MachineMemory> /*type*/, const auto& field) {
  field("usableBytes", &MachineMemory::usable_bytes);
  field("gib", &MachineMemory::gib);
  field("pageKib", &MachineMemory::page_kib);
}

void VisitFields(Tag<PciFunction> /*type*/, const auto& field) {
  field("address", &PciFunction::address);
  field("classId", &PciFunction::class_id);
  field("vendorId", &PciFunction::vendor_id);
  field("deviceId", &PciFunction::device_id);
  field("piecedTogether", &PciFunction::pieced_together);
}

void VisitFields(Tag<PciBus> /*type*/, const auto& field) { field("functions", &PciBus::functions); }

void VisitFields(Tag<DeviceAccess> /*type*/, const auto& field) {
  field("nodes", &DeviceAccess::nodes);
  field("uuid", &DeviceAccess::uuid);
  field("unusable", &DeviceAccess::unusable);
  field("moduleId", &DeviceAccess::module_id);
  field("withheld", &DeviceAccess::withheld);
}

void VisitFields(Tag<MigFacts> /*type*/, const auto& field) {
  field("gpuSlices", &MigFacts::gpu_slices);
  field("computeSlices", &MigFacts::compute_slices);
  field("multiprocessors", &MigFacts::multiprocessors);
  field("engines", &MigFacts::engines);
}

void VisitFields(Tag<NvidiaFacts> /*type*/, const auto& field) {
  field("name", &NvidiaFacts::name);
  field("machine", &NvidiaFacts::machine);
  field("cudaVersion", &NvidiaFacts::cuda_version);
  field("migCapable", &NvidiaFacts::mig_capable);
  field("vgpu", &NvidiaFacts::vgpu);
  field("clique", &NvidiaFacts::clique);
}

void VisitFields(Tag<AmdComputeNode> /*type*/, const auto& field) {
  field("simds", &AmdComputeNode::simds);
  field("simdsPerUnit", &AmdComputeNode::simds_per_unit);
  field("memoryBytes", &AmdComputeNode::memory_bytes);
}

void VisitFields(Tag<AmdFacts> /*type*/, const auto& field) {
  field("productName", &AmdFacts::product_name);
  field("driverSourceVersion", &AmdFacts::driver_source_version);
  field("partitionMode", &AmdFacts::partition_mode);
  field("partitionsCompute", &AmdFacts::partitions_compute);
  field("partitionsMemory", &AmdFacts::partitions_memory);
  field("nodes", &AmdFacts::nodes);
}

void VisitFields(Tag<Partition> /*type*/, const auto& field) {
  field("kind", &Partition::kind);
  field("id", &Partition::id);
  field("profile", &Partition::profile);
  field("pciAddress", &Partition::pci_address);
  field("driver", &Partition::driver);
  field("memoryBytes", &Partition::memory_bytes);
  field("access", &Partition::access);
  field("mig", &Partition::mig);
}

void VisitFields(Tag<ComputeCapability> /*type*/, const auto& field) {
  field("major", &ComputeCapability::major);
  field("minor", &ComputeCapability::minor);
}

void VisitFields(Tag<DeviceFault> /*type*/, const auto& field) {
  field("reason", &DeviceFault::reason);
  field("message", &DeviceFault::message);
}

void VisitFields(Tag<Accelerator> /*type*/, const auto& field) {
  field("kind", &Accelerator::kind);
  field("vendor", &Accelerator::vendor);
  field("product", &Accelerator::product);
  field("pciAddress", &Accelerator::pci_address);
  field("vendorId", &Accelerator::vendor_id);
  field("deviceId", &Accelerator::device_id);
  field("classId", &Accelerator::class_id);
  field("pcieRoot", &Accelerator::pcie_root);
  field("numaNode", &Accelerator::numa_node);
  field("driver", &Accelerator::driver);
  field("driverVersion", &Accelerator::driver_version);
  field("memoryBytes", &Accelerator::memory_bytes);
  field("computeCapability", &Accelerator::compute_capability);
  field("architecture", &Accelerator::architecture);
  field("linkLayer", &Accelerator::link_layer);
  field("linkPeers", &Accelerator::link_peers);
  field("linkGroup", &Accelerator::link_group);
  field("nvidia", &Accelerator::nvidia);
  field("amd", &Accelerator::amd);
  field("access", &Accelerator::access);
  field("partitions", &Accelerator::partitions);
  field("integrated", &Accelerator::integrated);
  field("migEnabled", &Accelerator::mig_enabled);
  field("id", &Accelerator::id);
  field("fault", &Accelerator::fault);
}

void VisitFields(Tag<AttachedDevice> /*type*/, const auto& field) {
  field("declaration", &AttachedDevice::declaration);
  field("id", &AttachedDevice::id);
  field("count", &AttachedDevice::count);
  field("pciAddresses", &AttachedDevice::pci_addresses);
  field("parentAddress", &AttachedDevice::parent_address);
  field("usbPort", &AttachedDevice::usb_port);
  field("path", &AttachedDevice::path);
  field("containerPath", &AttachedDevice::container_path);
  field("vendorId", &AttachedDevice::vendor_id);
  field("deviceId", &AttachedDevice::device_id);
  field("classId", &AttachedDevice::class_id);
  field("pcieRoot", &AttachedDevice::pcie_root);
  field("numaNode", &AttachedDevice::numa_node);
  field("driver", &AttachedDevice::driver);
  field("access", &AttachedDevice::access);
}

void VisitFields(Tag<HandlerSpec> /*type*/, const auto& field) {
  field("type", &HandlerSpec::type);
  field("shim", &HandlerSpec::shim);
  field("binary", &HandlerSpec::binary);
  field("configFile", &HandlerSpec::config_file);
  field("declaredIn", &HandlerSpec::declared_in);
  field("monitor", &HandlerSpec::monitor);
  field("snapshotter", &HandlerSpec::snapshotter);
  field("sandboxer", &HandlerSpec::sandboxer);
}

void VisitFields(Tag<RuntimeHandler> /*type*/, const auto& field) {
  field("name", &RuntimeHandler::name);
  field("state", &RuntimeHandler::state);
  field("reason", &RuntimeHandler::reason);
  field("version", &RuntimeHandler::version);
  field("spec", &RuntimeHandler::spec);
  field("evidence", &RuntimeHandler::evidence);
  field("features", &RuntimeHandler::features);
}

void VisitFields(Tag<Runtime> /*type*/, const auto& field) {
  field("name", &Runtime::name);
  field("version", &Runtime::version);
  field("distribution", &Runtime::distribution);
  field("socket", &Runtime::socket);
  field("running", &Runtime::running);
  field("rootDirectory", &Runtime::root_directory);
  field("files", &Runtime::files);
  field("defaultHandler", &Runtime::default_handler);
  field("cdi", &Runtime::cdi);
  field("nri", &Runtime::nri);
  field("cdiDirectories", &Runtime::cdi_directories);
  field("handlers", &Runtime::handlers);
}

void VisitFields(Tag<KernelParameter> /*type*/, const auto& field) {
  field("name", &KernelParameter::name);
  field("value", &KernelParameter::value);
}

void VisitFields(Tag<Features> /*type*/, const auto& field) {
  field("flags", &Features::flags);
  field("attributes", &Features::attributes);
  field("instances", &Features::instances);
  field("unknown", &Features::unknown);
  field("knownElements", &Features::known_elements);
}

void VisitFields(Tag<GroupNeeds> /*type*/, const auto& field) {
  field("features", &GroupNeeds::features);
  field("kernelOptions", &GroupNeeds::kernel_options);
  field("kernelOptionPatterns", &GroupNeeds::kernel_option_patterns);
}

void VisitFields(Tag<GroupFacts> /*type*/, const auto& field) {
  field("answered", &GroupFacts::answered);
  field("features", &GroupFacts::features);
  field("truncatedPatterns", &GroupFacts::truncated_patterns);
}

void VisitFields(Tag<NetworkVirtualFunction> /*type*/, const auto& field) {
  field("pciAddress", &NetworkVirtualFunction::pci_address);
  field("driver", &NetworkVirtualFunction::driver);
}

void VisitFields(Tag<NetworkAdapter> /*type*/, const auto& field) {
  field("pciAddress", &NetworkAdapter::pci_address);
  field("ids", &NetworkAdapter::ids);
  field("numaNode", &NetworkAdapter::numa_node);
  field("driver", &NetworkAdapter::driver);
  field("driverVersion", &NetworkAdapter::driver_version);
  field("interfaces", &NetworkAdapter::interfaces);
  field("virtualFunctions", &NetworkAdapter::virtual_functions);
}

// Times of expiry are left out of these two: hooks renew them all the time, with the same values.
void VisitFields(Tag<LocalValue> /*type*/, const auto& field) { field("text", &LocalValue::text); }

void VisitFields(Tag<LocalFile> /*type*/, const auto& field) {
  field("labels", &LocalFile::labels);
  field("features", &LocalFile::features);
  field("withheld", &LocalFile::withheld);
  field("problems", &LocalFile::problems);
  field("conclusive", &LocalFile::conclusive);
}

void VisitFields(Tag<LocalFiles> /*type*/, const auto& field) {
  field("files", &LocalFiles::files);
  field("problems", &LocalFiles::problems);
  field("conclusive", &LocalFiles::conclusive);
}

void VisitFields(Tag<RuleFileText> /*type*/, const auto& field) {
  field("path", &RuleFileText::path);
  field("fromFlag", &RuleFileText::from_flag);
  field("text", &RuleFileText::text);
}

void VisitFields(Tag<ConfigTexts> /*type*/, const auto& field) {
  field("own", &ConfigTexts::own);
  field("nfdWorker", &ConfigTexts::nfd_worker);
}

void VisitFields(Tag<OfferEvidence> /*type*/, const auto& field) {
  field("ceded", &OfferEvidence::plugin_families);
  field("lackingFiles", &OfferEvidence::lacking_files);
}

}  // namespace assay::stored
