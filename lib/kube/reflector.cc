#include "lib/kube/reflector.h"

#include "lib/base/backoff.h"
#include "lib/base/log.h"
#include "lib/kube/watch_stream.h"

namespace assay::kube {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

// A watch that ends sooner than this, having brought nothing, is treated as a failure.
constexpr seconds kHealthyWatch(5);
constexpr int kTooManyRequests = 429;
constexpr int kGatewayTimeout = 504;
constexpr Milliseconds kPauseBeforeRelist(200);

Request WatchRequest(const Collection& collection, const std::string& version, const Wakeup& stop) {
  const auto length = std::chrono::floor<seconds>(RandomBetween(minutes(5), minutes(10)));
  return {.verb = Verb::kWatch,
          .collection = collection,
          .query = {{"watch", "true"},
                    {"allowWatchBookmarks", "true"},
                    {"resourceVersion", version},
                    {"timeoutSeconds", std::to_string(length.count())}},
          .timeout = length + seconds(15),
          .cancel = &stop};
}

}  // namespace

Reflector::Reflector(Client& client, Collection collection, Sink& sink)
    : client_(client), collection_(std::move(collection)), sink_(sink), thread_([this] { Run(); }) {}

Reflector::~Reflector() {
  stop_.Raise();
  thread_.join();
}

void Reflector::Run() {
  Backoff backoff(Milliseconds(200), seconds(30));
  while (!stop_.raised()) {
    Status status = version_.empty() ? List() : Status();
    const auto started = SteadyClock::now();
    const std::string started_at = version_;
    if (status) status = Watch();
    if (stop_.raised()) return;
    LogFailure(status);

    if (status && sink_.NeedsList()) {
      // The pause lets a run of deletions share one list.
      version_.clear();
      stop_.Wait(kPauseBeforeRelist);
      continue;
    }

    const bool progressed = !version_.empty() && version_ != started_at;
    bool healthy = progressed || (!started_at.empty() && SteadyClock::now() - started > kHealthyWatch && status);
    if (!status && status.error().not_found()) healthy = AwaitDefinition();
    if (healthy) backoff.Reset();
    if (!healthy || !status) stop_.Wait(backoff.Next());
  }
}

Status Reflector::List() {
  sink_.BeginList();
  const auto version = client_.List(collection_, [this](const Value& object) { sink_.Listed(object); }, &stop_);
  if (!version) {
    // An expired page is no fault of the server: the list simply starts again.
    if (version.error().kind != Error::Kind::kConflict && !stop_.raised()) sink_.ListFailed(version.error());
    return Failure(version.error());
  }
  version_ = *version;
  interrupted_ = false;
  sink_.EndList();
  if (!last_logged_.empty()) LogInfo("{} can be listed again", collection_.resource);
  last_logged_.clear();
  return {};
}

Status Reflector::Watch() {
  WatchStream stream(
      [this](WatchEvent event, const Value& object) {
        if (event == WatchEvent::kChanged) sink_.Changed(object);
        if (event == WatchEvent::kDeleted) sink_.Deleted(object);
        version_ = object["metadata"]["resourceVersion"].text();
        interrupted_ = false;
      },
      client_.max_values());
  Status decoded;
  int status = 0;
  Request request = WatchRequest(collection_, version_, stop_);
  request.on_data = [&](std::string_view bytes) {
    decoded = stream.Decode(bytes);
    return decoded && !sink_.NeedsList();
  };
  request.reply_status = &status;
  const auto reply = client_.Call(request);
  if (decoded && sink_.NeedsList()) return {};
  if (decoded && reply) {
    // A cluster that was restored from a backup accepts a version from its future, and sends not even a bookmark.
    if (interrupted_) version_.clear();
    return {};
  }
  if (!decoded) status = stream.error_status();
  Error error = decoded ? reply.error() : Within("watch " + collection_.resource, decoded.error()).value();
  // The version is ahead of this server's, which is as good as expired.
  if (status == kGatewayTimeout) error.kind = Error::Kind::kConflict;
  // A server that is away or busy is asked to resume. Anything else may mean that the version is of no more use.
  interrupted_ = decoded ? error.kind == Error::Kind::kUnavailable : status == kTooManyRequests;
  if (!interrupted_) version_.clear();
  return Failure(std::move(error));
}

// Waits for a missing custom resource to be defined, without polling. False if that cannot be watched either.
bool Reflector::AwaitDefinition() {
  const std::vector<std::string_view> api = Split(collection_.api, '/');
  // The groups of Kubernetes itself are never defined that way.
  const bool is_custom =
      api.size() == 4 && (!api[2].ends_with(".k8s.io") || collection_.api == NodeResourceTopologies().api);
  if (!is_custom) return false;
  const Collection definitions{.api = "/apis/apiextensions.k8s.io/v1",
                               .resource = "customresourcedefinitions",
                               .field_selector = fmt::format("metadata.name={}.{}", collection_.resource, api[2])};
  bool defined = false;
  Request request = WatchRequest(definitions, "", stop_);
  request.query.erase("allowWatchBookmarks");
  request.on_data = [&defined](std::string_view /*event*/) {
    defined = true;
    return false;
  };
  const auto started = SteadyClock::now();
  return client_.Call(request) && SteadyClock::now() - started > (defined ? Milliseconds(500) : kHealthyWatch);
}

void Reflector::LogFailure(const Status& status) {
  if (status || status.error().kind == Error::Kind::kConflict) return;
  const std::string report = status.error().not_found()
                                 ? fmt::format("the cluster does not serve {} at {}; going on without them",
                                               collection_.resource, collection_.api)
                                 : status.error().message + "; trying again";
  if (report != last_logged_) LogWarning("{}", report);
  last_logged_ = report;
}

}  // namespace assay::kube
