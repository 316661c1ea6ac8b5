#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/mutex.h"
#include "lib/base/result.h"
#include "lib/base/wakeup.h"

namespace assay::rpc {

// From a request's bytes to the response's. An error becomes the call's status.
using GrpcMethod = std::function<Result<std::string>(const std::string&)>;
// By path: "/package.Service/Method". A call to an empty one stays open, as a stream for Broadcast.
using GrpcMethods = std::map<std::string, GrpcMethod, std::less<>>;

// `handle` takes a Request and gives the Result of a message.
template <class Request, class Handle>
GrpcMethod UnaryMethod(Handle handle) {
  return [handle = std::move(handle)](const std::string& bytes) -> Result<std::string> {
    Request request;
    if (!request.ParseFromString(bytes)) return Invalid("the request is malformed");
    ASSAY_ASSIGN(const auto response, handle(request));
    return response.SerializeAsString();
  };
}

// Serves unary gRPC calls on unix sockets. Methods run on its one thread, so a slow one delays the others.
// Idle connections stay open: the kubelet takes its connection as the sign that a plugin is alive.
class GrpcServer {
 public:
  // The sockets appear in the order given.
  static Result<std::unique_ptr<GrpcServer>> Start(const std::vector<std::string>& sockets, GrpcMethods methods);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  // Waits for a running method. Removes the sockets, except any that a successor has replaced.
  ~GrpcServer();

  // Sends a message on every stream: now, to each that opens later, and again after each `period`. An empty message
  // ends that, and is not sent.
  void Broadcast(const std::string& message, Milliseconds period) ASSAY_EXCLUDES(mutex_);

 private:
  struct Listener {
    std::string path;
    Descriptor socket;
    ino_t inode = 0;
  };

  explicit GrpcServer(GrpcMethods methods) : methods_(std::move(methods)) {}
  void Serve() ASSAY_EXCLUDES(mutex_);

  GrpcMethods methods_;
  std::vector<Listener> listeners_;
  Mutex mutex_;
  std::string broadcast_ ASSAY_GUARDED_BY(mutex_);
  Milliseconds period_ ASSAY_GUARDED_BY(mutex_){};
  Wakeup broadcast_changed_;
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace assay::rpc
