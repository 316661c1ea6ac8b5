#include "daemonset/cores/pod_watch.h"

#include "kube/pod.h"

namespace assay::daemon {
namespace {

// With its UID.
std::pair<std::string, KnownPod> ReadKnownPod(const Value& object) {
  kube::Pod pod = kube::ParsePod(object);
  return {std::move(pod.uid), KnownPod{pod.finished, ReadPodRequest(object), ReadPodClaims(object)}};
}

}  // namespace

PodWatch::PodWatch(kube::Client& client, const std::string& node_name, SharedKeeper& keeper) : keeper_(keeper) {
  watcher_.emplace(client, kube::PodsOnNode(node_name), static_cast<Sink&>(*this));
}

void PodWatch::Listed(const Value& object) { listing_.insert(ReadKnownPod(object)); }

void PodWatch::Changed(const Value& object) {
  auto pod = ReadKnownPod(object);
  const bool same = keeper_.Read([&pod](const CoreKeeper& keeper) {
    return keeper.Knows(pod.first) && keeper.known_pods()->at(pod.first) == pod.second;
  });
  if (!same) keeper_.Update([&pod](CoreKeeper& keeper) { keeper.SetPod(pod.first, std::move(pod.second)); });
}

void PodWatch::Deleted(const Value& object) {
  const std::string uid = kube::ParsePod(object).uid;
  keeper_.Update([&uid](CoreKeeper& keeper) { keeper.SetPod(uid, std::nullopt); });
}

void PodWatch::EndList() {
  keeper_.Update([this](CoreKeeper& keeper) { keeper.SetPods(std::exchange(listing_, {})); });
}

}  // namespace assay::daemon
