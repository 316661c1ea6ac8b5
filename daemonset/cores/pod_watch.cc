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
  if (same) return;
  KnownPods pods = CopyOfKnown();
  pods[pod.first] = std::move(pod.second);
  Tell(std::move(pods));
}

void PodWatch::Deleted(const Value& object) {
  KnownPods pods = CopyOfKnown();
  if (pods.erase(kube::ParsePod(object).uid) > 0) Tell(std::move(pods));
}

KnownPods PodWatch::CopyOfKnown() const {
  return keeper_.Read([](const CoreKeeper& keeper) { return keeper.known_pods().value_or(KnownPods()); });
}

void PodWatch::Tell(KnownPods pods) {
  keeper_.Update([&pods](CoreKeeper& keeper) { keeper.SetPods(std::move(pods)); });
}

}  // namespace assay::daemon
