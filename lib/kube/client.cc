#include "lib/kube/client.h"

#include <algorithm>
#include <array>
#include <thread>

#include "lib/base/backoff.h"
#include "lib/base/json.h"
#include "lib/base/version.h"
#include "lib/http/url.h"
#include "lib/kube/page_sizer.h"

namespace assay::kube {
namespace {

constexpr int kMaxAttempts = 3;
constexpr size_t kMaxIdleSessions = 8;

struct VerbSpelling {
  std::string_view name;
  std::string_view method;
};
// In the order of Verb.
constexpr auto kVerbSpellings = std::to_array<VerbSpelling>({{"get", "GET"},
                                                             {"list", "GET"},
                                                             {"watch", "GET"},
                                                             {"create", "POST"},
                                                             {"update", "PUT"},
                                                             {"patch", "PATCH"},
                                                             {"delete", "DELETE"}});

std::string MethodOf(Verb verb) { return std::string(kVerbSpellings[static_cast<size_t>(verb)].method); }

std::string ResourceOf(const Request& request) {
  return request.collection.resource + (request.subresource.empty() ? "" : "/" + request.subresource);
}

std::string PathOf(const Request& request, bool dry_run) {
  const Collection& collection = request.collection;
  std::string path = collection.api;
  if (!collection.in_namespace.empty()) path += "/namespaces/" + http::UrlEscape(collection.in_namespace);
  for (const std::string& segment : {collection.resource, request.name, request.subresource}) {
    if (!segment.empty()) path += "/" + http::UrlEscape(segment);
  }
  StringMap query = request.query;
  if (request.verb == Verb::kList || request.verb == Verb::kWatch) {
    query["fieldSelector"] = collection.field_selector;
    query["labelSelector"] = collection.label_selector;
  }
  if (dry_run && MethodOf(request.verb) != "GET") query["dryRun"] = "All";
  char separator = '?';
  for (const auto& [key, value] : query) {
    if (value.empty()) continue;
    path += fmt::format("{}{}={}", separator, key, http::UrlEscape(value));
    separator = '&';
  }
  return path;
}

std::string AcceptedType(const Request& request) {
  if (!request.collection.metadata_only) return "application/json";
  const char* kind = request.verb == Verb::kList ? "PartialObjectMetadataList" : "PartialObjectMetadata";
  return fmt::format("application/json;as={};g=meta.k8s.io;v=v1", kind);
}

// How long the server asks us to stay away, if it does.
std::optional<Milliseconds> RetryAfter(const http::Response& reply) {
  const auto header = reply.headers.find("retry-after");
  if ((reply.status != 429 && reply.status < 500) || header == reply.headers.end()) return std::nullopt;
  const Milliseconds asked = std::chrono::seconds(std::min(ParseInteger<unsigned>(header->second).value_or(1), 30U));
  return RandomBetween(asked, asked * 5 / 4);
}

bool CancelledWithin(Milliseconds pause, const Wakeup* cancel) {
  if (cancel != nullptr) return cancel->Wait(pause);
  std::this_thread::sleep_for(pause);
  return false;
}

bool AsksForSeveralObjects(const Request& request) {
  const auto limit = request.query.find("limit");
  return request.verb == Verb::kList && (limit == request.query.end() || limit->second != "1");
}

Milliseconds TimeSince(SteadyClock::time_point start) {
  return std::chrono::floor<Milliseconds>(SteadyClock::now() - start);
}

// Below about 4 MiB a second, compression saves more time than it costs. The server gets one second for its own work.
bool IsSlowReply(size_t bytes, Milliseconds took) {
  return took > std::chrono::seconds(1) + Milliseconds(bytes / (4 * kKiB));
}

Result<Value> Interpret(const Request& request, const http::Response& reply, size_t max_values) {
  if (reply.status / 100 == 2) {
    if (request.on_data) return Value();
    if (AsksForSeveralObjects(request)) return ParseReply(reply.body, "the reply", max_values);
    return ParseObjectReply(reply.body, "the reply", max_values, request.verb == Verb::kList ? 2 : 0);
  }
  // A proxy in front of the server may answer in plain text.
  const auto status = ParseJson(reply.body, "the reply");
  return Failure(StatusError(reply.status, status ? (*status)["message"].text() : Trim(reply.body)));
}

}  // namespace

std::string_view NameOf(Verb verb) { return kVerbSpellings[static_cast<size_t>(verb)].name; }

Client::Client(Connection connection, ClientOptions options)
    : credentials_(std::move(connection)), options_(std::move(options)) {}

std::unique_ptr<http::Client> Client::TakeSession() {
  const MutexLock lock(mutex_);
  if (idle_sessions_.empty()) return std::make_unique<http::Client>();
  std::unique_ptr<http::Client> session = std::move(idle_sessions_.back());
  idle_sessions_.pop_back();
  return session;
}

Result<http::Response> Client::SendOnce(const Request& request, http::ClientRequest& http) {
  ASSAY_TRY(credentials_.Sign(http));
  std::unique_ptr<http::Client> session = TakeSession();
  http.accepts_compression = is_link_slow_;
  const auto started = SteadyClock::now();
  Result<http::Response> reply = session->Send(http);
  if (options_.adapts_to_link && IsSlowReply(*http.received_bytes, TimeSince(started))) is_link_slow_ = true;
  const bool cancelled = http.cancel != nullptr && http.cancel->raised();
  if (options_.on_request && !cancelled)
    options_.on_request(NameOf(request.verb), ResourceOf(request), reply ? reply->status : 0);
  const MutexLock lock(mutex_);
  if (reply && idle_sessions_.size() < kMaxIdleSessions) idle_sessions_.push_back(std::move(session));
  if (!reply) return Within(connection().server, reply.error());
  return reply;
}

Result<Value> Client::Call(const Request& request) {
  size_t received_bytes = 0;
  http::ClientRequest http{
      .method = MethodOf(request.verb),
      .url = connection().server + PathOf(request, options_.dry_run),
      .headers = {{"Accept", AcceptedType(request)}, {"User-Agent", fmt::format("assay/{}", Version())}},
      .timeout = request.timeout,
      .max_reply_bytes =
          AsksForSeveralObjects(request) ? options_.max_page_bytes : std::max(options_.max_page_bytes, kMaxObjectBytes),
      .received_bytes = &received_bytes,
      .on_data = request.on_data,
      .cancel = request.cancel != nullptr ? request.cancel : options_.cancel};
  if (!request.body.is_null()) {
    Value body = request.body;
    // When a delete has a body, the server ignores the options in its URL.
    if (options_.dry_run && request.verb == Verb::kDelete) body.At("dryRun") = Value::List({"All"});
    http.body = ToJson(body);
    http.headers["Content-Type"] =
        request.verb == Verb::kPatch ? "application/strategic-merge-patch+json" : "application/json";
  }
  Result<http::Response> reply = SendOnce(request, http);
  for (int attempt = 1; reply && attempt < kMaxAttempts; ++attempt) {
    if (reply->status == 401 && attempt == 1) {
      credentials_.Forget();
    } else {
      const auto pause = request.may_wait ? RetryAfter(*reply) : std::nullopt;
      if (!pause || CancelledWithin(*pause, http.cancel)) break;
    }
    reply = SendOnce(request, http);
  }
  if (request.reply_status != nullptr) *request.reply_status = reply ? reply->status : 0;
  if (request.reply_bytes != nullptr) *request.reply_bytes = received_bytes;
  Result<Value> result = reply ? Interpret(request, *reply, options_.max_values) : Failure(reply.error());
  if (result) return result;
  return Within(Trim(fmt::format("{} {} {}", NameOf(request.verb), ResourceOf(request), request.name)), result.error());
}

Result<Value> Client::Get(const Collection& collection, const std::string& name) {
  return Call({.verb = Verb::kGet, .collection = collection, .name = name});
}

Result<Value> Client::Create(const Collection& collection, Value object) {
  return Call({.verb = Verb::kCreate, .collection = collection, .body = std::move(object)});
}

Result<std::string> Client::List(const Collection& collection, const std::function<void(const Value&)>& on_item,
                                 const Wakeup* cancel) {
  int status = 0;
  size_t bytes = 0;
  Request request{
      .verb = Verb::kList, .collection = collection, .cancel = cancel, .reply_status = &status, .reply_bytes = &bytes};
  PageSizer sizer = options_.adapts_to_link
                        ? PageSizer::Measuring(options_.page_size, options_.max_page_bytes, request.timeout)
                        : PageSizer(options_.page_size);
  while (true) {
    request.query["limit"] = std::to_string(sizer.limit());
    const auto started = SteadyClock::now();
    const Result<Value> reply = Call(request);
    if (!reply) {
      const bool is_over_limit = reply.error().kind == Error::Kind::kInvalid && status < 400;
      // A longer time-out would not do: the API server ends a request after a minute, and a proxy may do so sooner.
      const bool broke_off = options_.adapts_to_link && status == 0 && bytes > 0;
      if ((is_over_limit || broke_off) && sizer.Shrink()) continue;
      return Failure(reply.error());
    }
    sizer.PageArrived(bytes, TimeSince(started));
    const Value& page = *reply;
    // Anything but a list must not pass for an empty one.
    const std::string& version = page["metadata"]["resourceVersion"].text();
    if (version.empty() || !page.Has("items"))
      return Unavailable("list {}: the reply is not a list", collection.resource);
    for (const Value& item : page["items"].items()) on_item(item);
    const std::string& next = page["metadata"]["continue"].text();
    if (next.empty()) return version;
    if (next == request.query["continue"])
      return Unavailable("list {}: the server repeats a page", collection.resource);
    request.query["continue"] = next;
  }
}

Status Client::ListRestarting(const Collection& collection, const std::function<void()>& on_begin,
                              const std::function<void(const Value&)>& on_item) {
  for (int attempt = 1;; ++attempt) {
    on_begin();
    const auto listed = List(collection, on_item);
    if (listed) return {};
    if (listed.error().kind != Error::Kind::kConflict || attempt == kMaxAttempts) return Failure(listed.error());
  }
}

}  // namespace assay::kube
