#include "probes/nfd/needs.h"

namespace assay {

NfdNeeds NfdNeeds::Everything() {
  NfdNeeds needs;
  needs.everything_ = true;
  return needs;
}

void NfdNeeds::Add(std::string_view feature) { whole_.emplace(feature); }

void NfdNeeds::Add(std::string_view feature, std::string_view element) {
  parts_[std::string(feature)].emplace(element);
}

void NfdNeeds::Merge(const NfdNeeds& other) {
  everything_ = everything_ || other.everything_;
  whole_.insert(other.whole_.begin(), other.whole_.end());
  for (const auto& [feature, elements] : other.parts_) parts_[feature].insert(elements.begin(), elements.end());
}

bool NfdNeeds::Wants(std::string_view feature) const { return WantsAllOf(feature) || parts_.contains(feature); }

bool NfdNeeds::Wants(std::string_view feature, std::string_view element) const {
  const auto part = parts_.find(feature);
  return WantsAllOf(feature) || (part != parts_.end() && part->second.contains(element));
}

bool NfdNeeds::WantsAllOf(std::string_view feature) const { return everything_ || whole_.contains(feature); }

StringSet NfdNeeds::ElementsOf(std::string_view feature) const {
  const auto part = parts_.find(feature);
  return part == parts_.end() ? StringSet() : part->second;
}

}  // namespace assay
