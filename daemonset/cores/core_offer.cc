#include "daemonset/cores/core_offer.h"

#include <algorithm>

#include "base/quantity.h"

namespace assay::daemon {

CoreOffer MakeOffer(const OfferFacts& facts, const kube::Node& node, SteadyClock::time_point now) {
  const std::string origin = "service/cores";
  const auto published = node.capacity.find(kReservedCoresResource);
  const bool was_offered = published != node.capacity.end();
  const int64_t published_amount = was_offered ? ParseWholeQuantity(published->second).value_or(0) : 0;
  const auto& report = facts.summary.report;
  const bool connecting = facts.link.up || facts.link.reason.empty();
  const bool short_gap = was_offered && !connecting && now < facts.link.since + kLongestNriGap;

  CoreOffer offer;
  int64_t amount = 0;
  if (!facts.unavailable.empty() || (!connecting && !short_gap)) {
    offer.withdrawn = facts.unavailable.empty() ? facts.link.reason : facts.unavailable;
    const std::string text = FormatCoreReport({.unavailable = offer.withdrawn});
    if (facts.enabled) offer.desired.annotations[std::string(kCoresAnnotation)] = {text, origin};
  } else if (facts.link.up && report && report->unavailable.empty()) {
    offer.report = report;
    offer.report->devices = facts.devices;
    offer.desired.annotations[std::string(kCoresAnnotation)] = {FormatCoreReport(*offer.report), origin};
    amount = facts.reservable;
  } else {
    offer.desired.undecided.insert(origin);
    // No more than before, unless the kubelet has zeroed it.
    if (was_offered) amount = published_amount > 0 ? published_amount : facts.reservable;
    if (short_gap) offer.expires = facts.link.since + kLongestNriGap;
  }

  if (facts.summary.requested) {
    // Pods that were bound here without the scheduler are no reason to begin offering.
    if (was_offered || amount > 0) amount = std::max<int64_t>(amount, *facts.summary.requested);
  } else if (was_offered) {
    amount = std::max(amount, published_amount);
  }
  if (amount > 0) offer.desired.resources[std::string(kReservedCoresResource)] = {std::to_string(amount), origin};
  return offer;
}

}  // namespace assay::daemon
