#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/explain/scheduler_checks.h"
#include "extender/view/cluster_view.h"

namespace assay::cli {

// Why a pod fits or does not, on each node, by the extender's own decision core.
class Explanation {
 public:
  struct Group {
    bool fits = false;
    Obstacle why;
    std::vector<std::string> nodes;
  };
  // A change to the pod that would make it fit.
  struct Remedy {
    std::string change;
    std::vector<std::string> nodes;
  };

  explicit Explanation(Value pod, extender::PlatformRule platform = {})
      : pod_(std::move(pod)), facts_(extender::ReadPodFacts(pod_)), platform_(std::move(platform)) {}

  const extender::PodFacts& pod() const { return facts_; }
  void Add(extender::Source source, const Value& object);
  void EndList(extender::Source source) { view_.EndList(source); }

  // Those that fit first, then the largest.
  std::vector<Group> Groups() const;
  std::vector<Remedy> Remedies() const;

 private:
  std::vector<std::string> NodesFitting(const extender::PodFacts& pod) const;

  const Value pod_;
  const extender::PodFacts facts_;
  const extender::PlatformRule platform_;
  extender::ClusterView view_{{}};
  std::map<Obstacle, std::vector<std::string>> ruled_out_;
  // The nodes that the scheduler would offer to the extender.
  std::vector<std::string> offered_;
  StringSet without_resource_;
};

}  // namespace assay::cli
