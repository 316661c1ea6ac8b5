#pragma once

#include <string>
#include <vector>

#include "lib/rpc/dra.pb.h"
#include "lib/rpc/grpc_client.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {

// A kubelet's calls to a DRA driver, for machines that no real kubelet runs on. Failures are thrown.
class FakeKubelet {
 public:
  explicit FakeKubelet(const Tree& root) : root_(root) { root.MakeDirectory("var/lib/kubelet/pods"); }

  // Whether Register would not have to wait.
  bool HasDriver() const { return rpc::GrpcClient(root_.Path(kRegistrationSocket)).Connect().has_value(); }

  // Waits for the driver's socket, and accepts it.
  dra::PluginInfo Register() {
    rpc::GrpcClient client(root_.Path(kRegistrationSocket));
    Eventually([&] { return client.Connect().has_value(); });
    auto info =
        Must(client.Call<dra::PluginInfo>("/pluginregistration.Registration/GetInfo", dra::Empty(), kLongestWork));
    dra::RegistrationStatus status;
    status.set_plugin_registered(true);
    Must(client.Call<dra::Empty>("/pluginregistration.Registration/NotifyRegistrationStatus", status, kLongestWork));
    endpoint_ = root_.Path(info.endpoint());
    return info;
  }

  // `claims` are ResourceClaims. The outcomes are in their order.
  std::vector<dra::Prepared> PrepareAll(const std::vector<Value>& claims, const char* version = "v1") const {
    std::vector<dra::Prepared> outcomes;
    const auto response = Call<dra::PrepareResponse>(version, "NodePrepareResources", claims);
    for (const auto& entry : response.claims()) outcomes.push_back(entry.outcome());
    return outcomes;
  }
  dra::Prepared Prepare(const Value& claim) const { return PrepareAll({claim}).at(0); }
  // The error.
  std::string Unprepare(const Value& claim) const {
    return Call<dra::UnprepareResponse>("v1", "NodeUnprepareResources", {claim}).claims(0).outcome().error();
  }

 private:
  static constexpr const char* kRegistrationSocket = "var/lib/kubelet/plugins_registry/assay.node-reg.sock";
  static constexpr Milliseconds kLongestWork = std::chrono::minutes(1);

  template <class Response>
  Response Call(const char* version, const char* method, const std::vector<Value>& claims) const {
    dra::Claims request;
    for (const Value& object : claims) {
      dra::Claim& claim = *request.add_claims();
      claim.set_in_namespace(object["metadata"]["namespace"].text());
      claim.set_name(object["metadata"]["name"].text());
      claim.set_uid(object["metadata"]["uid"].text());
    }
    const std::string path = fmt::format("/k8s.io.kubelet.pkg.apis.dra.{}.DRAPlugin/{}", version, method);
    auto response = Must(rpc::GrpcClient(endpoint_).Call<Response>(path, request, kLongestWork));
    const auto answers = [](const auto& entry, const dra::Claim& claim) { return entry.uid() == claim.uid(); };
    if (!std::ranges::equal(response.claims(), request.claims(), answers)) {
      throw std::runtime_error("the driver does not answer each claim once");
    }
    return response;
  }

  const Tree& root_;
  std::string endpoint_;
};

}  // namespace assay::test
