#pragma once

#include <string_view>

#include "lib/base/file.h"
#include "lib/base/result.h"
#include "lib/base/wakeup.h"
#include "lib/rpc/nri.pb.h"

namespace assay::rpc {

constexpr std::string_view kNriPluginService = "nri.pkg.api.v1alpha1.Plugin";

// What a container runtime asks of a plugin, one call at a time. A call that takes longer than the runtime's limit,
// two seconds by default, costs the connection.
class NriPlugin {
 public:
  virtual ~NriPlugin() = default;

  virtual void Configure(const nri::ConfigureRequest& runtime) = 0;
  // While `more` is set, further parts follow and the updates must be empty.
  virtual nri::Updates Synchronize(const nri::SynchronizeRequest& part) = 0;
  // An error fails this creation alone.
  virtual Result<nri::CreateContainerResponse> CreateContainer(const nri::Subject& subject) = 0;
  // The container's cgroup is made, and its program has yet to run. In containerd, an error fails this start alone.
  virtual Status StartContainer(const nri::Container& container) = 0;
  // An error fails this update alone.
  virtual Result<nri::Updates> UpdateContainer(const nri::Subject& subject) = 0;
  virtual nri::Updates StopContainer(const nri::Subject& subject) = 0;
  // The other events in nri::Event, whichever way the runtime's version sends them.
  virtual void Notify(nri::Event event, const nri::PodSandbox& pod, const nri::Container& container) = 0;
};

// Registers on a socket that is connected to a runtime, and serves the runtime until either side ends. Says why it
// ended. `index` is two digits: plugins are called in its order.
//
// It never sends an update unasked, which can deadlock containerd.
Error ServeNri(Descriptor socket, std::string_view name, std::string_view index, NriPlugin& plugin, const Wakeup& stop);

}  // namespace assay::rpc
