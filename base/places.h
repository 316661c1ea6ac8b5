#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace assay {

// Pieces of hardware that are spoken for. A place is a path, and takes in all below it: "0000:3b:00.0" is a card, and
// "0000:3b:00.0/mig-7-0" a part of that card.
class TakenPlaces {
 public:
  void Add(const std::vector<std::string>& places) { taken_.insert(places.begin(), places.end()); }

  bool Overlap(const std::vector<std::string>& places) const {
    return std::ranges::any_of(places, [this](const std::string& place) { return Overlaps(place); });
  }

 private:
  bool Overlaps(const std::string& place) const {
    for (size_t end = place.size(); end != std::string::npos && end > 0; end = place.rfind('/', end - 1)) {
      if (taken_.contains(std::string_view(place).substr(0, end))) return true;
    }
    const auto below = taken_.lower_bound(place + "/");
    return below != taken_.end() && below->starts_with(place + "/");
  }

  StringSet taken_;
};

}  // namespace assay
