#include "tests/lab/registry/faulty_registry.h"

namespace assay::test {

FaultyRegistry::FaultyRegistry(const LoopbackCertificate* certificate)
    : server_(
          [this](const SeenRequest& request) {
            std::unique_lock lock(mutex_);
            const Fault fault = fault_;
            lock.unlock();
            const std::optional<ServedReply> reply = fault ? fault(request) : std::nullopt;
            return reply ? *reply : Serve(request);
          },
          certificate) {}

std::string FaultyRegistry::Push(const std::string& name, const BuiltImage& image) {
  const auto [repository, tag] = *Cut(name, ':');
  const std::scoped_lock lock(mutex_);
  for (const ImagePart& part : image.parts) {
    by_path_[fmt::format("/v2/{}/{}/{}", repository, part.media_type.empty() ? "blobs" : "manifests", part.digest)] =
        part;
  }
  by_path_[fmt::format("/v2/{}/manifests/{}", repository, tag)] = image.top();
  return address() + "/" + name;
}

void FaultyRegistry::SetFault(Fault fault) {
  const std::scoped_lock lock(mutex_);
  fault_ = std::move(fault);
}

std::shared_ptr<Wakeup> FaultyRegistry::Hang() {
  auto release = std::make_shared<Wakeup>();
  SetFault([release](const SeenRequest&) { return ServedReply{release->Wait() ? 500 : 503}; });
  return release;
}

ServedReply FaultyRegistry::Serve(const SeenRequest& request) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_path_.find(request.path);
  // Like the strictest real ones, it shows a manifest only to a client that asks for its type.
  if (found == by_path_.end() || request.accept.find(found->second.media_type) == std::string::npos) return {404};
  const ImagePart& part = found->second;
  const std::string type = part.media_type.empty() ? "application/octet-stream" : part.media_type;
  return {200, part.bytes, {{"Docker-Content-Digest", part.digest}, {"Content-Type", type}}};
}

}  // namespace assay::test
