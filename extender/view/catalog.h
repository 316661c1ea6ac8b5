#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <string>

#include "extender/core/pod_facts.h"
#include "labels/rules/namespace_selector.h"

namespace assay::extender {

// The one fact that is kept of each object of some kind, by "NAMESPACE/NAME".
template <class Fact>
class Register {
 public:
  struct Entry {
    Fact fact;
    uint32_t listing = 0;
  };

  // Nothing erases it.
  void Put(const Value& object, std::optional<Fact> fact) {
    const std::string key = object["metadata"]["namespace"].text() + "/" + object["metadata"]["name"].text();
    if (fact) {
      entries_[key] = {*std::move(fact), listing_};
    } else {
      entries_.erase(key);
    }
  }
  void BeginList() { ++listing_; }
  void EndList() {
    std::erase_if(entries_, [this](const auto& entry) { return entry.second.listing != listing_; });
  }

  const Fact* Find(const std::string& in_namespace, const std::string& name) const {
    const auto found = entries_.find(in_namespace + "/" + name);
    return found == entries_.end() ? nullptr : &found->second.fact;
  }
  // '0' follows '/'.
  auto In(const std::string& in_namespace) const {
    return std::ranges::subrange(entries_.lower_bound(in_namespace + "/"), entries_.lower_bound(in_namespace + "0"));
  }

 private:
  std::map<std::string, Entry> entries_;
  uint32_t listing_ = 0;
};

struct Budget {
  // A pod's selector has the same form.
  NamespaceSelector selector;
  int64_t disruptions_allowed = 0;
};

// The objects that pods refer to.
struct Catalog {
  // Of each RuntimeClass.
  Register<std::string> handlers;
  Register<DeviceKinds> claims;
  Register<Budget> budgets;

  bool BreaksBudget(const std::vector<const PodProfile*>& victims) const;
};

// Nothing for one that selects no pod.
std::optional<Budget> ReadBudget(const Value& budget);

}  // namespace assay::extender
