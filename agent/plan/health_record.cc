#include "agent/plan/health_record.h"

#include "allocator/state/ledger.h"
#include "lib/base/json.h"
#include "probes/pci/pci.h"

namespace assay {
namespace {

Value FaultValue(const DeviceFault& fault) {
  return Value::Map({{"reason", ToString(fault.reason)}, {"message", fault.message}});
}

Value FaultsValue(const DeviceFaults& faults) {
  std::vector<Value::Member> members;
  for (const auto& [key, fault] : faults) members.push_back({key, FaultValue(fault)});
  return Value::Map(std::move(members));
}

Result<DeviceFault> ReadFault(const Field& field) {
  const std::optional<FaultReason> reason = ParseFaultReason(field["reason"].value().text());
  if (!reason) return field["reason"].Reject("is unknown to this release");
  return DeviceFault{*reason, field["message"].value().text()};
}

Result<DeviceFaults> ReadFaults(const Field& field) {
  constexpr size_t kMaxNameBytes = 512;
  DeviceFaults faults;
  ASSAY_ASSIGN(const auto members, field.Members());
  for (const auto& [key, member] : members) {
    if (key.size() > kMaxNameBytes) {
      return field.Reject(fmt::format("has a name over the limit of {} bytes", kMaxNameBytes));
    }
    ASSAY_ASSIGN(faults[key], ReadFault(member));
  }
  return faults;
}

Result<HealthSummary> ReadSummary(const Field& document) {
  HealthSummary summary;
  ASSAY_ASSIGN(summary.faults, ReadFaults(document["faults"]));
  ASSAY_ASSIGN(summary.warnings, ReadFaults(document["warnings"]));
  return summary;
}

Value GpuErrorValue(const GpuError& error) {
  Value value = FaultValue(error.fault);
  value.At("address") = error.address;
  value.At("binding") = error.binding;
  if (error.xid) value.At("xid") = *error.xid;
  if (error.gpu_instance) value.At("gpuInstance") = *error.gpu_instance;
  if (error.energy) value.At("energy") = *error.energy;
  return value;
}

Result<GpuError> ReadGpuError(const Field& field) {
  const Value& value = field.value();
  if (!IsPciAddress(value["address"].text())) return field["address"].Reject("is not a PCI address");
  ASSAY_ASSIGN(DeviceFault fault, ReadFault(field));
  return GpuError{.address = value["address"].text(),
                  .fault = std::move(fault),
                  .xid = ParseInteger<int>(value["xid"].text()),
                  .gpu_instance = ParseInteger<int>(value["gpuInstance"].text()),
                  .energy = ParseInteger<uint64_t>(value["energy"].text()),
                  .binding = ParseInteger<uint64_t>(value["binding"].text()).value_or(0)};
}

// All of a Node's annotations share 256 KiB.
DeviceFaults FirstFaults(const DeviceFaults& faults, const StringSet& preferred) {
  constexpr size_t kMaxListed = 64;
  DeviceFaults listed;
  for (const bool is_preferred : {true, false}) {
    for (const auto& [key, fault] : faults) {
      if (listed.size() == kMaxListed || preferred.contains(key) != is_preferred) continue;
      listed[key] = {fault.reason, std::string(Truncate(fault.message, 250))};
    }
  }
  return listed;
}

}  // namespace

std::string FormatHealthRecord(const HealthRecord& record, const std::string& boot_id) {
  Value document = Value::Map({{"version", 1},
                               {"bootId", boot_id},
                               {"faults", FaultsValue(record.summary.faults)},
                               {"warnings", FaultsValue(record.summary.warnings)},
                               {"gpuErrors", Value::List()}});
  for (const GpuError& error : record.gpu_errors) document.At("gpuErrors").Append(GpuErrorValue(error));
  return ToJson(document) + "\n";
}

Result<HealthRecord> ParseHealthRecord(std::string_view text, std::string_view origin, const std::string& boot_id) {
  ASSAY_ASSIGN(const Value value, ParseJson(text, origin));
  if (value["version"].integer() != 1) return Invalid("{}: this release reads only version 1", origin);
  HealthRecord record;
  if (value["bootId"].text() != boot_id) return record;
  const Field document(value, std::string(origin));
  ASSAY_ASSIGN(record.summary, ReadSummary(document));
  ASSAY_ASSIGN(const std::vector<Field> errors, document["gpuErrors"].Items());
  for (const Field& error : errors) {
    ASSAY_ASSIGN(record.gpu_errors.emplace_back(), ReadGpuError(error));
  }
  return record;
}

Result<HealthRecord> ReadHealthRecord(const HostFs& host) {
  const std::string path = fmt::format("{}/{}", kStateDirectory, kHealthFileName);
  const auto text = host.Read(path, DocumentLimits().bytes);
  if (!text) return text.error().not_found() ? Result<HealthRecord>() : Failure(text.error());
  return ParseHealthRecord(*text, path, BootId(host));
}

std::string FormatHealthAnnotation(const HealthSummary& summary, const StringSet& held) {
  return ToJson(Value::Map({{"v", 1},
                            {"faults", FaultsValue(FirstFaults(summary.faults, held))},
                            {"warnings", FaultsValue(FirstFaults(summary.warnings, {}))}}));
}

Result<HealthSummary> ParseHealthAnnotation(std::string_view text) {
  ASSAY_ASSIGN(const Value value, ParseJson(text, kHealthAnnotation));
  if (value["v"].integer() != 1) return Invalid("{}: is from a later release", kHealthAnnotation);
  return ReadSummary(Field(value, std::string(kHealthAnnotation)));
}

}  // namespace assay
