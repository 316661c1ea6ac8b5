// Another vendor's device plugin and DRA driver, for a real kubelet. Its argument is the kubelet's directory.
//
// The plugin has one vendor.example.com/card on NUMA node 1, which adds nothing to a container. The driver
// vendor.example.com answers every claim with the device "nic" of the pool "pool", as vendor.example.com/nic=it in CDI.
#include <unistd.h>

#include "lib/base/flags.h"
#include "lib/rpc/dra.pb.h"
#include "lib/rpc/grpc_client.h"
#include "lib/rpc/grpc_server.h"

namespace assay::test {
namespace {

// A field of a protobuf message, for text or a message under 128 bytes.
std::string WireField(int number, std::string_view bytes) {
  return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(bytes.size())}.append(bytes);
}

rpc::GrpcMethod Always(const std::string& answer) {
  return [answer](const std::string& /*request*/) -> Result<std::string> { return answer; };
}

Result<dra::PrepareResponse> Prepare(const dra::Claims& request) {
  dra::PrepareResponse response;
  for (const dra::Claim& claim : request.claims()) {
    auto& entry = *response.add_claims();
    entry.set_uid(claim.uid());
    dra::Device& device = *entry.mutable_outcome()->add_devices();
    device.set_pool_name("pool");
    device.set_device_name("nic");
    device.add_cdi_device_ids("vendor.example.com/nic=it");
  }
  return response;
}

Result<dra::UnprepareResponse> Unprepare(const dra::Claims& request) {
  dra::UnprepareResponse response;
  for (const dra::Claim& claim : request.claims()) {
    auto& entry = *response.add_claims();
    entry.set_uid(claim.uid());
    entry.mutable_outcome();
  }
  return response;
}

Status Serve(const std::string& kubelet) {
  dra::PluginInfo info;
  info.set_type("DRAPlugin");
  info.set_name("vendor.example.com");
  info.add_supported_versions("v1.DRAPlugin");
  const std::string driver = "/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/";
  ASSAY_ASSIGN(
      const auto server,
      rpc::GrpcServer::Start({kubelet + "/device-plugins/vendor.sock", kubelet + "/plugins_registry/vendor.sock"},
                             {{"/v1beta1.DevicePlugin/GetDevicePluginOptions", Always("")},
                              {"/v1beta1.DevicePlugin/ListAndWatch", nullptr},
                              {"/v1beta1.DevicePlugin/Allocate", Always(WireField(1, ""))},
                              {"/pluginregistration.Registration/GetInfo", Always(info.SerializeAsString())},
                              {"/pluginregistration.Registration/NotifyRegistrationStatus", Always("")},
                              {driver + "NodePrepareResources", rpc::UnaryMethod<dra::Claims>(Prepare)},
                              {driver + "NodeUnprepareResources", rpc::UnaryMethod<dra::Claims>(Unprepare)}}));
  const std::string numa_node_1 = WireField(1, "\x08\x01");
  server->Broadcast(WireField(1, WireField(1, "card-0") + WireField(2, "Healthy") + WireField(3, numa_node_1)),
                    std::chrono::hours(1));
  const std::string registration =
      WireField(1, "v1beta1") + WireField(2, "vendor.sock") + WireField(3, "vendor.example.com/card");
  ASSAY_TRY(rpc::GrpcClient(kubelet + "/device-plugins/kubelet.sock")
                .CallBytes("/v1beta1.Registration/Register", registration, std::chrono::minutes(1)));
  pause();
  return {};
}

}  // namespace
}  // namespace assay::test

int main(int count, char** arguments) { return count == 2 ? assay::ExitCode(assay::test::Serve(arguments[1])) : 2; }
