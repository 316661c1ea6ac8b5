#include "lib/rpc/nri_plugin.h"

#include "lib/base/text.h"
#include "lib/rpc/grpc_wire.h"
#include "lib/rpc/ttrpc.h"
#include "lib/rpc/ttrpc.pb.h"

namespace assay::rpc {
namespace {

using Channel = TtrpcMessage::Channel;
using Type = TtrpcMessage::Type;

// Runtimes with NRI 0.12 or later call these by name, and older ones through StateChange.
constexpr std::array<std::pair<std::string_view, nri::Event>, 6> kNotifications = {{
    {"RunPodSandbox", nri::RUN_POD_SANDBOX},
    {"StopPodSandbox", nri::STOP_POD_SANDBOX},
    {"RemovePodSandbox", nri::REMOVE_POD_SANDBOX},
    {"StartContainer", nri::START_CONTAINER},
    {"PostStartContainer", nri::POST_START_CONTAINER},
    {"RemoveContainer", nri::REMOVE_CONTAINER},
}};

std::string Subscription() {
  unsigned mask = 0;
  for (unsigned event = 1; event <= nri::Event_MAX; ++event) {
    if (nri::Event_IsValid(static_cast<int>(event))) mask |= 1U << (event - 1);
  }
  nri::ConfigureResponse response;
  response.set_events(static_cast<int32_t>(mask));
  return response.SerializeAsString();
}

// One connection to a runtime: registers the plugin, and passes it the runtime's calls.
class Session {
 public:
  Session(Descriptor socket, NriPlugin& plugin, const Wakeup& stop)
      : connection_(std::move(socket), stop), plugin_(plugin) {}

  Status Run(std::string_view name, std::string_view index) {
    ASSAY_TRY(Register(name, index));
    // A runtime holds a new plugin back while containers are being created, so this is generous.
    const auto deadline = SteadyClock::now() + std::chrono::minutes(1);
    while (true) {
      ASSAY_ASSIGN(TtrpcMessage message, connection_.Receive(synchronized_ ? std::nullopt : std::optional(deadline)));
      if (message.channel == Channel::kPlugin && message.type == Type::kRequest) {
        ASSAY_TRY(Answer(std::move(message)));
      } else if (ttrpc::Response reply;
                 message.type == Type::kResponse && reply.ParseFromString(message.data) && reply.status().code() != 0) {
        return Invalid("the runtime refuses the plugin: {}", Printable(reply.status().message()));
      }
    }
  }

 private:
  // The answer may come after the runtime's first call.
  Status Register(std::string_view name, std::string_view index) {
    nri::RegisterPluginRequest registration;
    registration.set_plugin_name(std::string(name));
    registration.set_plugin_idx(std::string(index));
    ttrpc::Request request;
    request.set_service("nri.pkg.api.v1alpha1.Runtime");
    request.set_method("RegisterPlugin");
    request.set_payload(registration.SerializeAsString());
    return connection_.Send({Channel::kRuntime, 1, Type::kRequest, request.SerializeAsString()});
  }

  Status Answer(TtrpcMessage message) {
    ttrpc::Request request;
    if (!request.ParseFromString(std::exchange(message.data, {}))) return Invalid("a request is malformed");
    const auto asked = SteadyClock::now();
    ttrpc::Response response;
    // Go's client wants a status even on success.
    ttrpc::Status& status = *response.mutable_status();
    if (auto payload = Dispatch(request)) {
      response.set_payload(*std::move(payload));
    } else {
      status.set_code(static_cast<int32_t>(CodeOf(payload.error().kind)));
      status.set_message(payload.error().message);
    }
    // An error would fail a container that may have asked for nothing. Hanging up lets it start, and the next
    // connection begins with the whole state.
    if (malformed_) return Invalid("a {} request is malformed", Quoted(request.method()));
    // containerd before 1.7.26 keeps the connection of a plugin that is late here, and never calls it again.
    const std::chrono::nanoseconds allowed(request.timeout_nano());
    if (request.method() == "Synchronize" && allowed.count() != 0 && SteadyClock::now() - asked > allowed / 4 * 3) {
      return Unavailable("Synchronize took too long for the runtime");
    }
    return connection_.Send({Channel::kPlugin, message.stream, Type::kResponse, response.SerializeAsString()});
  }

  template <class Request, class Handle>
  Result<std::string> With(const ttrpc::Request& envelope, Handle handle) {
    Request request;
    malformed_ = !request.ParseFromString(envelope.payload());
    if (malformed_) return "";
    return handle(request);
  }

  Result<std::string> Dispatch(const ttrpc::Request& request) {
    const std::string_view method = request.service() == kNriPluginService ? request.method() : std::string_view();
    if (method == "Shutdown") return "";
    if (method == "Configure") {
      return With<nri::ConfigureRequest>(request, [&](const auto& runtime) {
        plugin_.Configure(runtime);
        return Subscription();
      });
    }
    if (method == "Synchronize") {
      return With<nri::SynchronizeRequest>(request, [&](const auto& part) {
        nri::Updates updates = plugin_.Synchronize(part);
        updates.set_more(part.more());
        synchronized_ = !part.more();
        return updates.SerializeAsString();
      });
    }
    if (method == "CreateContainer") {
      return With<nri::Subject>(request, [&](const auto& subject) {
        return plugin_.CreateContainer(subject).map([](const auto& reply) { return reply.SerializeAsString(); });
      });
    }
    if (method == "UpdateContainer") {
      return With<nri::Subject>(request, [&](const auto& it) {
        return plugin_.UpdateContainer(it).map([](const auto& reply) { return reply.SerializeAsString(); });
      });
    }
    if (method == "StopContainer") {
      return With<nri::Subject>(request, [&](const auto& it) { return plugin_.StopContainer(it).SerializeAsString(); });
    }
    if (method == "StateChange") {
      return With<nri::StateChangeEvent>(request, [&](const auto& change) { return Notify(change.event(), change); });
    }
    for (const auto& [name, event] : kNotifications) {
      if (name != method) continue;
      return With<nri::Subject>(request, [&, kind = event](const auto& subject) { return Notify(kind, subject); });
    }
    return Fail(Error::Kind::kUsage, "no method {}", Quoted(request.method()));
  }

  template <class Message>
  Result<std::string> Notify(nri::Event event, const Message& message) {
    if (event == nri::START_CONTAINER) {
      ASSAY_TRY(plugin_.StartContainer(message.container()));
    } else {
      plugin_.Notify(event, message.pod(), message.container());
    }
    return "";
  }

  TtrpcConnection connection_;
  NriPlugin& plugin_;
  bool synchronized_ = false;
  bool malformed_ = false;
};

}  // namespace

Error ServeNri(Descriptor socket, std::string_view name, std::string_view index, NriPlugin& plugin,
               const Wakeup& stop) {
  return Session(std::move(socket), plugin, stop).Run(name, index).error();
}

}  // namespace assay::rpc
