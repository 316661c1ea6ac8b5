#include "extender/scheduler/routes.h"

#include <algorithm>

#include "extender/scheduler/extender_metrics.h"
#include "lib/base/names.h"

namespace assay::extender {
namespace {

// In the order of Verb and of CallResult.
constexpr std::array kVerbNames = {"filter", "prioritize", "preempt", "bind"};
constexpr std::array kCallResultNames = {"ok", "refused", "error", "invalid", "forbidden", "unready"};

std::string VerbName(Verb verb) { return kVerbNames.at(static_cast<size_t>(verb)); }

}  // namespace

ExtenderFilterResult ToFilterResult(const ExtenderArgs& args, const std::vector<NodeStatus>& statuses) {
  const bool any_feasible = std::find(statuses.begin(), statuses.end(), nullptr) != statuses.end();
  size_t reasons_left = any_feasible ? kMaxReasonsBesideFeasibleNodes : statuses.size();
  ExtenderFilterResult result;
  result.node_names.reserve(statuses.size());
  if (args.nodes) result.nodes.emplace();
  for (size_t i = 0; i < statuses.size(); ++i) {
    const NodeStatus& failure = statuses[i];
    if (!failure) {
      result.node_names.push_back(args.node_names[i]);
      if (args.nodes) result.nodes->emplace_back((*args.nodes)[i]);
    } else if (reasons_left > 0 && (!any_feasible || &failure->reason() != &kNotChosen)) {
      --reasons_left;
      auto& failed = failure->reason().resolvable ? result.failed_nodes : result.failed_and_unresolvable_nodes;
      failed.push_back({args.node_names[i], failure->message()});
    }
  }
  return result;
}

HostPriorityList ToHostPriorityList(const ExtenderArgs& args, const std::vector<uint8_t>& scores) {
  const uint8_t lowest = scores.empty() ? 0 : std::ranges::min(scores);
  HostPriorityList list;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > lowest) list.push_back({args.node_names[i], scores[i] - lowest});
  }
  return list;
}

std::vector<http::Route> SchedulerRoutes::Routes() {
  std::vector<http::Route> routes;
  for (const Verb verb : {Verb::kFilter, Verb::kPrioritize, Verb::kPreempt, Verb::kBind}) {
    routes.push_back(
        {"POST", "/v1/" + VerbName(verb), [this, verb](const http::Request& in) { return Handle(verb, in); }});
  }
  return routes;
}

http::Reply SchedulerRoutes::Handle(Verb verb, const http::Request& request) {
  const auto started = SteadyClock::now();
  Result<Outcome> outcome = Dispatch(verb, request);
  if (!outcome && outcome.error().kind == Error::Kind::kUnavailable) {
    outcome = Outcome{CallResult::kUnready, http::TextReply(503, outcome.error().message)};
  } else if (!outcome) {
    outcome = Outcome{CallResult::kInvalid, http::TextReply(400, outcome.error().message)};
  }
  const std::chrono::duration<double> elapsed = SteadyClock::now() - started;
  metrics_.Observe(kCallDuration, {{"verb", VerbName(verb)}}, elapsed.count());
  metrics_.Add(kCalls,
               {{"verb", VerbName(verb)}, {"result", kCallResultNames.at(static_cast<size_t>(outcome->result))}});
  // The scheduler retries after an error, and a new connection may reach the replica that serves.
  outcome->reply.close = !options_.check_serving();
  return std::move(outcome->reply);
}

Result<SchedulerRoutes::Outcome> SchedulerRoutes::Dispatch(Verb verb, const http::Request& request) {
  if (verb == Verb::kBind) return Bind(request);
  const MutexLock lock(one_parsed_call_);
  if (verb == Verb::kFilter) return Filter(request.body);
  if (verb == Verb::kPrioritize) return Prioritize(request.body);
  return Preempt(request.body);
}

Result<PodInfo> SchedulerRoutes::PreparePod(const kube::Pod& object) const {
  PodInfo pod = ToPodInfo(object);
  // The view may keep the pod, so the parts of unbounded size go. They matter only for pods from the API server.
  pod.node.clear();
  pod.nominated_node.clear();
  pod.placement.clear();
  if (pod.profile) {
    PodProfile profile = *pod.profile;
    profile.labels.clear();
    for (const ContainerRequest& container : profile.request.containers) {
      if (!IsDnsLabel(container.name)) return Invalid("Pod: {} is not a container's name", Quoted(container.name));
    }
    pod.profile = std::make_shared<const PodProfile>(std::move(profile));
  }
  if (pod.requires_cores()) ASSAY_TRY(options_.check_serving());
  return pod;
}

Result<SchedulerRoutes::Outcome> SchedulerRoutes::Filter(const std::string& body) {
  ASSAY_ASSIGN(const ExtenderArgs args, ParseExtenderArgs(body));
  options_.on_filter(args.pod);
  ASSAY_ASSIGN(const PodInfo pod, PreparePod(args.pod));
  const auto now = SteadyClock::now();
  std::vector<NodeStatus> statuses = view_.Filter(pod, args.node_names, now);
  if (options_.check_serving()) {
    view_.LookBeyondSample(pod, args.pod, args.node_names, statuses, now);
    nominator_.SyncChanged();
  }
  std::map<const FailureReason*, int> rejections;
  for (const NodeStatus& failure : statuses) {
    if (failure && &failure->reason() != &kNotChosen) ++rejections[&failure->reason()];
  }
  for (const auto& [reason, nodes] : rejections) {
    metrics_.Add(kRejections, {{"verb", "filter"}, {"reason", std::string(reason->name)}}, nodes);
  }
  const ExtenderFilterResult result = ToFilterResult(args, statuses);
  const bool refused = result.node_names.empty() && !statuses.empty();
  return Outcome{refused ? CallResult::kRefused : CallResult::kOk, {.body = FormatResult(result)}};
}

Result<SchedulerRoutes::Outcome> SchedulerRoutes::Prioritize(const std::string& body) {
  ASSAY_ASSIGN(const ExtenderArgs args, ParseExtenderArgs(body));
  ASSAY_ASSIGN(const PodInfo pod, PreparePod(args.pod));
  const std::vector<uint8_t> scores = view_.Score(pod, args.node_names, SteadyClock::now());
  return Outcome{CallResult::kOk, {.body = FormatResult(ToHostPriorityList(args, scores))}};
}

Result<SchedulerRoutes::Outcome> SchedulerRoutes::Preempt(const std::string& body) {
  ASSAY_ASSIGN(ExtenderPreemptionArgs args, ParseExtenderPreemptionArgs(body));
  ASSAY_ASSIGN(const PodInfo pod, PreparePod(args.pod));
  const auto victims = view_.Preempt(pod, args.node_names, std::move(args.victims), SteadyClock::now());
  CallResult call_result = CallResult::kRefused;
  ExtenderPreemptionResult result;
  for (size_t i = 0; i < victims.size(); ++i) {
    if (!victims[i]) continue;
    call_result = CallResult::kOk;
    // The scheduler fails the whole call if a node comes back without victims.
    if (!victims[i]->uids.empty()) result.node_name_to_victims.emplace_back(args.node_names[i], *victims[i]);
  }
  return Outcome{call_result, {.body = FormatResult(result)}};
}

Result<SchedulerRoutes::Outcome> SchedulerRoutes::Bind(const http::Request& request) {
  if (const Status allowed = options_.authorize_bind(request.peer); !allowed) {
    return Outcome{CallResult::kForbidden, http::TextReply(403, allowed.error().message)};
  }
  ASSAY_ASSIGN(const ExtenderBindingArgs args, ParseExtenderBindingArgs(request.body));
  ASSAY_TRY(options_.check_serving());
  const Status bound = binder_.Bind(args);
  CallResult call_result = CallResult::kOk;
  if (!bound) call_result = bound.error().kind == Error::Kind::kConflict ? CallResult::kRefused : CallResult::kError;
  return Outcome{call_result, {.body = FormatResult(ExtenderBindingResult{bound})}};
}

}  // namespace assay::extender
