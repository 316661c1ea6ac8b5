#include "extender/images/resolver/namespace_wishes.h"

namespace assay::images {

NamespaceWishes::NamespaceWishes(kube::Client& client, std::function<void()> on_settled)
    : on_settled_(std::move(on_settled)) {
  watcher_.emplace(client, kube::Collection{.api = "/api/v1", .resource = "namespaces"}, static_cast<Sink&>(*this));
}

std::optional<Wishes> NamespaceWishes::Find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  if (!current_) return std::nullopt;
  const auto found = current_->find(name);
  return found == current_->end() ? Wishes() : found->second;
}

void NamespaceWishes::Note(const Value& object, ByName& wishes) {
  const std::string& name = object["metadata"]["name"].text();
  if (Wishes parsed = ParseWishes(object["metadata"]); parsed != Wishes()) {
    wishes[name] = std::move(parsed);
  } else {
    wishes.erase(name);
  }
}

void NamespaceWishes::EndList() {
  const std::scoped_lock lock(mutex_);
  current_ = std::exchange(listing_, {});
  on_settled_();
}

void NamespaceWishes::Changed(const Value& object) {
  const std::scoped_lock lock(mutex_);
  Note(object, *current_);
}

void NamespaceWishes::Deleted(const Value& object) {
  const std::scoped_lock lock(mutex_);
  current_->erase(object["metadata"]["name"].text());
}

void NamespaceWishes::ListFailed(const Error& /*error*/) {
  const std::scoped_lock lock(mutex_);
  if (!current_) current_.emplace();
  on_settled_();
}

}  // namespace assay::images
