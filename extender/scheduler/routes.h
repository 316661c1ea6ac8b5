#pragma once

#include <functional>

#include "extender/scheduler/binder.h"
#include "extender/scheduler/nominator.h"
#include "lib/http/server/server.h"

namespace assay::extender {

enum class Verb : uint8_t { kFilter, kPrioritize, kPreempt, kBind };

// The scheduler spends far longer reading a result than the extender does making it, so results leave out what the
// scheduler has no use for. Users see the reasons only when no node is feasible; otherwise at most so many nodes get
// one.
constexpr size_t kMaxReasonsBesideFeasibleNodes = 256;
ExtenderFilterResult ToFilterResult(const ExtenderArgs& args, const std::vector<NodeStatus>& statuses);
// Nodes with the lowest score are left out, and the other scores are lowered by as much.
HostPriorityList ToHostPriorityList(const ExtenderArgs& args, const std::vector<uint8_t>& scores);

// The extender's four verbs as HTTP routes. All but bind answer from memory. Usable from any thread.
class SchedulerRoutes {
 public:
  struct Options {
    // An error says why this replica may not decide on required cores.
    std::function<Status()> check_serving;
    // An error says why this caller may not bind.
    std::function<Status(const http::Peer&)> authorize_bind;
    std::function<void(const kube::Pod&)> on_filter;
  };

  SchedulerRoutes(kube::Client& client, ClusterView& view, Nominator& nominator, metrics::Registry& metrics,
                  Options options)
      : view_(view),
        nominator_(nominator),
        metrics_(metrics),
        options_(std::move(options)),
        binder_(client, view, metrics, options_.check_serving) {}

  // The routes refer to this object.
  std::vector<http::Route> Routes();
  http::Reply Handle(Verb verb, const http::Request& request);

 private:
  // For the `result` label of kCalls.
  enum class CallResult : uint8_t { kOk, kRefused, kError, kInvalid, kForbidden, kUnready };
  struct Outcome {
    CallResult result;
    http::Reply reply;
  };

  // kUnavailable while this replica does not serve; any other error is the caller's.
  Result<PodInfo> PreparePod(const kube::Pod& object) const;
  Result<Outcome> Dispatch(Verb verb, const http::Request& request);
  Result<Outcome> Filter(const std::string& body);
  Result<Outcome> Prioritize(const std::string& body);
  Result<Outcome> Preempt(const std::string& body);
  Result<Outcome> Bind(const http::Request& request);

  ClusterView& view_;
  Nominator& nominator_;
  metrics::Registry& metrics_;
  const Options options_;
  Binder binder_;
  // Guards no data. A parsed call can take many times the memory of its body, so only one exists at a time; a scheduler
  // makes these calls one after another anyway.
  Mutex one_parsed_call_;
};

}  // namespace assay::extender
