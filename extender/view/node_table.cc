#include "extender/view/node_table.h"

#include <algorithm>

namespace assay::extender {
namespace {

auto FindTenant(NodeAccount& account, PodKey pod, bool nominee) {
  return std::ranges::find_if(account.tenants, [&](const Tenant& tenant) {
    return tenant.key == pod && (tenant.tenure == Tenant::Tenure::kNominated) == nominee;
  });
}

bool Reports(const NodeAccount& account, PodKey pod) {
  return std::ranges::find(account.holds, pod, &ReportedHold::pod) != account.holds.end();
}

}  // namespace

NodeTable::NodeTable() {
  entries_.push_back({.detail = {{unknown_}}});
  summaries_.push_back(Summarize(entries_.back().detail));
}

NodeId NodeTable::Ensure(std::string_view name) {
  NodeId id = index_.Find(name);
  if (id != kNoNode) return id;
  if (spare_.empty()) {
    spare_.push_back(entries_.size());
    entries_.emplace_back();
    summaries_.emplace_back();
  }
  id = spare_.back();
  spare_.pop_back();
  entries_[id] = {.name = std::string(name), .detail = {{unknown_}}};
  summaries_[id] = summaries_[kNoNode];
  index_.Set(name, id);
  return id;
}

void NodeTable::Refresh(NodeId id, bool improved) {
  Entry& entry = entries_[id];
  if (!entry.exists && entry.detail.account.tenants.empty()) {
    index_.Set(entry.name, kNoNode);
    entry = {};
    summaries_[id] = summaries_[kNoNode];
    improved_.erase(id);
    spare_.push_back(id);
    return;
  }
  const CoreCounts before = entry.detail.claimable;
  improved |= summaries_[id].contested;
  summaries_[id] = Summarize(entry.detail);
  if (improved || !FitsIn(entry.detail.claimable, before)) improved_.insert(id);
}

void NodeTable::Put(NodeFacts facts) {
  if (facts.name.empty()) return;
  const NodeId id = Ensure(facts.name);
  Entry& entry = entries_[id];
  NodeAccount& account = entry.detail.account;
  entry.listing = listing_;
  const bool added = !std::exchange(entry.exists, true);
  existing_ += added ? 1 : 0;
  const bool another_machine = *account.machine != facts.machine;
  if (!added && !another_machine && account.free == facts.free && account.holds == facts.holds) return;
  if (another_machine) account.machine = machines_.Intern(facts.machine);
  account.free = std::move(facts.free);
  account.holds = std::move(facts.holds);
  std::erase_if(account.ended, [&](PodKey pod) { return !Reports(account, pod); });
  Refresh(id, added || another_machine);
}

void NodeTable::Erase(std::string_view name) {
  const NodeId id = index_.Find(name);
  Entry& entry = entries_[id];
  if (!std::exchange(entry.exists, false)) return;
  --existing_;
  NodeAccount& account = entry.detail.account;
  account = {.machine = unknown_, .tenants = std::move(account.tenants)};
  Refresh(id);
}

void NodeTable::EndList() {
  for (const Entry& entry : entries_) {
    if (entry.exists && entry.listing != listing_) Erase(entry.name);
  }
}

NodeId NodeTable::Admit(std::string_view node, Tenant tenant) {
  const NodeId id = Ensure(node);
  NodeAccount& account = entries_[id].detail.account;
  const auto known = FindTenant(account, tenant.key, tenant.tenure == Tenant::Tenure::kNominated);
  if (known == account.tenants.end()) {
    account.tenants.push_back(std::move(tenant));
  } else if (*known != tenant) {
    *known = std::move(tenant);
  } else {
    return id;
  }
  Refresh(id);
  return id;
}

void NodeTable::Dismiss(NodeId id, PodKey pod, bool nominee) {
  NodeAccount& account = entries_[id].detail.account;
  const auto known = FindTenant(account, pod, nominee);
  if (known == account.tenants.end()) return;
  account.tenants.erase(known);
  Refresh(id);
}

void NodeTable::End(NodeId id, PodKey pod) {
  NodeAccount& account = entries_[id].detail.account;
  if (!Reports(account, pod) || std::ranges::count(account.ended, pod) > 0) return;
  account.ended.push_back(pod);
  Refresh(id);
}

}  // namespace assay::extender
