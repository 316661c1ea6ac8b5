#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/kube/api/meta.h"
#include "lib/kube/collections.h"
#include "lib/kube/credentials.h"
#include "lib/kube/reply.h"

namespace assay::kube {

// A patch is a strategic merge patch.
enum class Verb : uint8_t { kGet, kList, kWatch, kCreate, kUpdate, kPatch, kDelete };

// As RBAC spells it.
std::string_view NameOf(Verb verb);

struct Request {
  Verb verb = Verb::kGet;
  Collection collection;
  std::string name;
  std::string subresource;
  StringMap query;
  Value body;
  Milliseconds timeout = std::chrono::seconds(30);
  // Whether it is sent again after the pause that a busy server asks for.
  bool may_wait = true;
  std::function<bool(std::string_view)> on_data;
  // In place of the client's own.
  const Wakeup* cancel = nullptr;
  // Receives the HTTP status, or 0 if no whole reply came.
  int* reply_status = nullptr;
  // Receives how much of the reply's body has come, even if not all of it.
  size_t* reply_bytes = nullptr;
};

struct ClientOptions {
  // Every write is only tried out by the server.
  bool dry_run = false;
  // Ends requests and waits when raised.
  const Wakeup* cancel = nullptr;
  // Called after each request; status 0 means that no reply came.
  std::function<void(std::string_view verb, std::string_view resource, int status)> on_request;
  // Beyond these, a list asks for smaller pages. A program with little memory sets less.
  size_t max_page_bytes = kReplyLimits.bytes;
  size_t max_values = kReplyLimits.values;
  // The most objects that a list asks for at a time.
  int page_size = 100;
  // For a program outside the cluster, whose link may be slow. Lists then size their pages by the last one's bytes and
  // time, and after a slow reply the server is asked to compress.
  bool adapts_to_link = false;
};

// The Kubernetes API. Usable from any thread.
// Errors: 404 is kNotFound, 409 and 410 are kConflict, any other refusal is kInvalid, and the rest kUnavailable.
class Client {
 public:
  explicit Client(Connection connection, ClientOptions options = {});

  const Connection& connection() const { return credentials_.connection(); }
  bool dry_run() const { return options_.dry_run; }
  size_t max_values() const { return options_.max_values; }

  // The reply's document, or null if `on_data` took it.
  Result<Value> Call(const Request& request);
  Result<Value> Get(const Collection& collection, const std::string& name);
  Result<Value> Create(const Collection& collection, Value object);

  // Hands over every page's items and gives the list's resource version. After an error they were not all.
  Result<std::string> List(const Collection& collection, const std::function<void(const Value&)>& on_item,
                           const Wakeup* cancel = nullptr);

  // List, started again if it expires midway. `on_begin` is called before each attempt.
  Status ListRestarting(const Collection& collection, const std::function<void()>& on_begin,
                        const std::function<void(const Value&)>& on_item);

  // Typed forms: `parse` is one of lib/kube/api's, such as ParseNode.
  template <class T>
  Result<T> Get(const Collection& collection, const std::string& name, T (*parse)(const Value&)) {
    return Get(collection, name).map(parse);
  }
  template <class T>
  Result<std::vector<T>> ListAll(const Collection& collection, T (*parse)(const Value&)) {
    std::vector<T> objects;
    const auto add = [&](const Value& item) { objects.push_back(parse(item)); };
    ASSAY_TRY(ListRestarting(collection, [&] { objects.clear(); }, add));
    return objects;
  }
  // For a collection that is too large to hold. After an error, `visit` has not had every object.
  template <class T, class Visit>
  Status ForEach(const Collection& collection, T (*parse)(const Value&), const Visit& visit) {
    ASSAY_TRY(List(collection, [&](const Value& item) { visit(parse(item)); }));
    return {};
  }
  // The objects in the reply to one list request, which follows no further pages.
  template <class T>
  Result<std::vector<T>> ListPage(const Request& request, T (*parse)(const Value&)) {
    ASSAY_ASSIGN(const Value page, Call(request));
    return ParseEach(page["items"], parse);
  }

 private:
  std::unique_ptr<http::Client> TakeSession();
  Result<http::Response> SendOnce(const Request& request, http::ClientRequest& http);

  Credentials credentials_;
  const ClientOptions options_;
  std::atomic<bool> is_link_slow_ = false;
  Mutex mutex_;
  std::vector<std::unique_ptr<http::Client>> idle_sessions_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::kube
