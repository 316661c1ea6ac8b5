#include "lib/kube/event_recorder.h"

#include "lib/base/hash.h"
#include "lib/base/log.h"

namespace assay::kube {
namespace {

constexpr size_t kMaxQueuedEvents = 256;
constexpr Milliseconds kPauseBetweenEvents(20);

std::string_view ApiVersionOf(std::string_view kind) {
  if (kind == "ResourceClaim") return "resource.k8s.io/v1";
  return kind == "NodeFeatureGroup" ? "nfd.k8s-sigs.io/v1alpha1" : "v1";
}

}  // namespace

EventRecorder::EventRecorder(Client& client, std::string reporting_instance)
    : client_(client), reporting_instance_(std::move(reporting_instance)), queue_({.max_waiting = kMaxQueuedEvents}) {}

void EventRecorder::Record(Event event) {
  const std::string occurrence = event.recurs ? FormatMicroTimestamp(WallClock::now()) : "";
  const std::string name = fmt::format("{}.{}", Trim(Truncate(event.regarding.name, 200), ".-"),
                                       StableHash(event.regarding.uid + event.reason + event.note + occurrence));
  queue_.Add(name, [this, name, event = std::move(event)](const Wakeup& stop) {
    Deliver(name, event, stop);
    return WorkQueue::Outcome::kDone;
  });
}

// Retries in place and holds up the other events, so that a server that is away gets one request for each back-off.
void EventRecorder::Deliver(const std::string& name, const Event& event, const Wakeup& stop) {
  Backoff backoff(std::chrono::seconds(1), std::chrono::minutes(1));
  Status created = Create(name, event, stop);
  while (!created && created.error().kind == Error::Kind::kUnavailable && !stop.Wait(backoff.Next())) {
    created = Create(name, event, stop);
  }
  if (!created && created.error().kind == Error::Kind::kInvalid) LogWarning("{}", created.error().message);
  stop.Wait(kPauseBetweenEvents);
}

Status EventRecorder::Create(const std::string& name, const Event& event, const Wakeup& stop) {
  const ObjectReference& about = event.regarding;
  Value regarding = Value::Map(
      {{"apiVersion", ApiVersionOf(about.kind)}, {"kind", about.kind}, {"name", about.name}, {"uid", about.uid}});
  if (!about.in_namespace.empty()) regarding.At("namespace") = about.in_namespace;
  const Collection events{"/apis/events.k8s.io/v1", "events",
                          about.in_namespace.empty() ? "default" : about.in_namespace};
  Value body = Value::Map({{"apiVersion", "events.k8s.io/v1"},
                           {"kind", "Event"},
                           {"metadata", Value::Map({{"name", name}})},
                           {"eventTime", FormatMicroTimestamp(WallClock::now())},
                           {"type", event.type == EventType::kWarning ? "Warning" : "Normal"},
                           {"reportingController", "assay.node/assay"},
                           {"reportingInstance", Truncate(reporting_instance_, 128)},
                           {"action", event.reason},
                           {"reason", event.reason},
                           {"note", Truncate(event.note, 900)},
                           {"regarding", regarding}});
  ASSAY_TRY(client_.Call({.verb = Verb::kCreate, .collection = events, .body = std::move(body), .cancel = &stop}));
  return {};
}

}  // namespace assay::kube
