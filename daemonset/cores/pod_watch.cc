#include "daemonset/cores/pod_watch.h"

#include "kube/pod.h"

namespace assay::daemon {

PodWatch::PodWatch(kube::Client& client, const std::string& node_name, SharedKeeper& keeper) : keeper_(keeper) {
  watcher_.emplace(client, kube::PodsOnNode(node_name), static_cast<Sink&>(*this));
}

bool PodWatch::Put(const Value& object) {
  const kube::Pod pod = kube::ParsePod(object);
  KnownPod known{pod.finished, ReadPodRequest(object), ReadPodClaims(object)};
  const auto [entry, added] = pods_.try_emplace(pod.uid);
  if (!added && entry->second == known) return false;
  entry->second = std::move(known);
  return true;
}

void PodWatch::Changed(const Value& object) {
  if (Put(object)) Tell();
}

void PodWatch::Deleted(const Value& object) {
  if (pods_.erase(kube::ParsePod(object).uid) > 0) Tell();
}

void PodWatch::Tell() {
  KnownPods copy = pods_;
  keeper_.Update([&](CoreKeeper& keeper) { keeper.SetPods(std::move(copy)); });
}

}  // namespace assay::daemon
