#include "agent/dra/kubelet_plugin.h"

#include <array>

#include "agent/host_directory.h"
#include "lib/base/log.h"
#include "lib/rpc/dra.pb.h"

namespace assay::agent {
namespace {

constexpr std::array kDraVersions = {"v1", "v1beta1"};
constexpr std::array kHealthServices = {"v1.DRAResourceHealth", "v1alpha1.DRAResourceHealth"};
// The kubelet calls a device's health unknown after 30 seconds without news, and a prepare can hold a message up
// for 10.
constexpr std::chrono::seconds kHealthPeriod(10);

std::string DriverSocket(std::string_view directory) {
  return fmt::format("{}/plugins/{}/dra.sock", directory, kDomain);
}

std::string RegistrationSocket(std::string_view directory) {
  return fmt::format("{}/plugins_registry/{}-reg.sock", directory, kDomain);
}

Result<std::unique_ptr<rpc::GrpcServer>> ServeOnHost(const HostFs& host, const std::string& socket,
                                                     rpc::GrpcMethods methods) {
  ASSAY_ASSIGN(const std::string directory, MakeOnHost(host, DirName(socket)));
  return rpc::GrpcServer::Start({fmt::format("{}/{}", directory, BaseName(socket))}, std::move(methods));
}

// A string that is not UTF-8 would make the kubelet discard the whole message.
std::string AsciiOnly(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string ClaimError(const dra::Claim& claim, const Error& error) {
  const std::string text = fmt::format("claim {}/{}: {}", claim.in_namespace(), claim.name(), error.message);
  LogWarning("{}", text);
  return AsciiOnly(text);
}

void AddDevice(const PreparedDevice& prepared, const std::string& pool, dra::Prepared& outcome) {
  dra::Device& device = *outcome.add_devices();
  device.add_request_names(prepared.request);
  device.set_pool_name(pool);
  device.set_device_name(prepared.device);
  for (const std::string& id : prepared.cdi_ids) device.add_cdi_device_ids(id);
  if (!prepared.share_id.empty()) device.set_share_id(prepared.share_id);
}

}  // namespace

Result<std::unique_ptr<KubeletPlugin>> KubeletPlugin::Start(const HostFs& host, const std::string& directory,
                                                            std::string pool, Hooks hooks) {
  std::unique_ptr<KubeletPlugin> plugin(new KubeletPlugin(directory, std::move(pool), std::move(hooks)));
  ASSAY_ASSIGN(plugin->driver_, ServeOnHost(host, DriverSocket(directory), plugin->DriverMethods()));
  ASSAY_ASSIGN(plugin->registrar_, ServeOnHost(host, RegistrationSocket(directory), plugin->RegistrationMethods()));
  return plugin;
}

bool KubeletPlugin::Serves(const HostFs& host, const std::string& directory) const {
  return directory == directory_ && host.Exists(DriverSocket(directory)) && host.Exists(RegistrationSocket(directory));
}

void KubeletPlugin::ReportHealth(const StringMap& devices) {
  if (devices == reported_health_) return;
  reported_health_ = devices;
  dra::HealthList list;
  for (const auto& [name, fault] : devices) {
    dra::DeviceHealth& entry = *list.add_devices();
    entry.mutable_device()->set_pool_name(pool_);
    entry.mutable_device()->set_device_name(name);
    entry.set_health(fault.empty() ? dra::DeviceHealth::HEALTHY : dra::DeviceHealth::UNHEALTHY);
    // The kubelet goes by when a message arrives, and not by this.
    entry.set_last_updated_time(WallClock::to_time_t(WallClock::now()));
    entry.set_message(AsciiOnly(std::string(Truncate(fault, kKiB))));
  }
  driver_->Broadcast(list.SerializeAsString(), kHealthPeriod);
}

KubeletPlugin::Registration KubeletPlugin::registration() const {
  const MutexLock lock(mutex_);
  return registration_;
}

rpc::GrpcMethods KubeletPlugin::DriverMethods() const {
  const auto prepare = [this](const dra::Claims& request) -> Result<dra::PrepareResponse> {
    dra::PrepareResponse response;
    for (const dra::Claim& claim : request.claims()) {
      auto& entry = *response.add_claims();
      entry.set_uid(claim.uid());
      dra::Prepared& outcome = *entry.mutable_outcome();
      if (const auto devices = hooks_.prepare({claim.in_namespace(), claim.name(), claim.uid()})) {
        for (const PreparedDevice& device : *devices) AddDevice(device, pool_, outcome);
      } else {
        outcome.set_error(ClaimError(claim, devices.error()));
      }
    }
    hooks_.on_change();
    return response;
  };
  const auto unprepare = [this](const dra::Claims& request) -> Result<dra::UnprepareResponse> {
    dra::UnprepareResponse response;
    for (const dra::Claim& claim : request.claims()) {
      auto& entry = *response.add_claims();
      entry.set_uid(claim.uid());
      const Status done = hooks_.unprepare({claim.in_namespace(), claim.name(), claim.uid()});
      entry.mutable_outcome()->set_error(done ? "" : ClaimError(claim, done.error()));
    }
    hooks_.on_change();
    return response;
  };
  rpc::GrpcMethods methods;
  for (const char* version : kDraVersions) {
    const std::string service = fmt::format("/k8s.io.kubelet.pkg.apis.dra.{}.DRAPlugin/", version);
    methods[service + "NodePrepareResources"] = rpc::UnaryMethod<dra::Claims>(prepare);
    methods[service + "NodeUnprepareResources"] = rpc::UnaryMethod<dra::Claims>(unprepare);
  }
  for (const char* service : kHealthServices) methods[fmt::format("/{}/NodeWatchResources", service)] = nullptr;
  return methods;
}

rpc::GrpcMethods KubeletPlugin::RegistrationMethods() {
  const auto describe = [this](const dra::Empty& /*request*/) -> Result<dra::PluginInfo> {
    dra::PluginInfo info;
    info.set_type("DRAPlugin");
    info.set_name(std::string(kDomain));
    info.set_endpoint(DriverSocket(directory_));
    for (const char* version : kDraVersions) info.add_supported_versions(fmt::format("{}.DRAPlugin", version));
    for (const char* service : kHealthServices) info.add_supported_versions(service);
    return info;
  };
  const auto notify = [this](const dra::RegistrationStatus& status) -> Result<dra::Empty> {
    if (status.plugin_registered()) LogInfo("registered with the kubelet as the DRA driver {}", kDomain);
    {
      const MutexLock lock(mutex_);
      registration_ = {.accepted = status.plugin_registered()};
      if (!status.plugin_registered())
        registration_.refusal = Invalid("the kubelet refuses the driver: {}", Quoted(status.error())).value();
    }
    hooks_.on_change();
    return dra::Empty();
  };
  return {
      {"/pluginregistration.Registration/GetInfo", rpc::UnaryMethod<dra::Empty>(describe)},
      {"/pluginregistration.Registration/NotifyRegistrationStatus", rpc::UnaryMethod<dra::RegistrationStatus>(notify)}};
}

}  // namespace assay::agent
