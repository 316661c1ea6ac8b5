#include <algorithm>
#include <array>

#include "labels/template/functions.h"

namespace assay::templates {
namespace {

Result<bool> Holds(std::span<const Datum> items, const Datum& wanted, Budget& budget) {
  ASSAY_TRY(budget.SpendBytes(items.size() * wanted.weight()));
  return std::ranges::find(items, wanted) != items.end();
}

Answer Has(const Call& call) { return std::ranges::find(call.Items(1), call[0]) != call.Items(1).end(); }

Answer Unique(const Call& call) {
  List kept;
  for (const Datum& item : call.Items(0)) {
    ASSAY_ASSIGN(const bool seen, Holds(kept, item, call.budget));
    if (!seen) kept.push_back(item);
  }
  return kept;
}

Answer Without(const Call& call) {
  List kept;
  for (const Datum& item : call.Items(0)) {
    ASSAY_ASSIGN(const bool unwanted, Holds(call.From(1), item, call.budget));
    if (!unwanted) kept.push_back(item);
  }
  return kept;
}

Answer Compact(const Call& call) {
  List kept;
  std::ranges::copy_if(call.Items(0), std::back_inserter(kept), &Datum::IsTrue);
  return kept;
}

Answer Insert(const Call& call, bool at_end) {
  List items = call.Items(0);
  items.insert(at_end ? items.end() : items.begin(), call[1]);
  return items;
}

Answer Drop(const Call& call, bool at_end) {
  List items = call.Items(0);
  if (!items.empty()) items.erase(at_end ? items.end() - 1 : items.begin());
  return items;
}

Answer Concatenate(const Call& call) {
  List items;
  for (const Datum& part : call.arguments) items.insert(items.end(), part.list()->begin(), part.list()->end());
  return items;
}

Answer Count(int64_t from, int64_t stop, int64_t step) {
  List numbers;
  while (step != 0 && (step > 0 ? from < stop : from > stop)) {
    if (numbers.size() * sizeof(Datum) > kMaxWeight) return Invalid("counts beyond the limit of {} bytes", kMaxWeight);
    numbers.emplace_back(from);
    if (__builtin_add_overflow(from, step, &from)) break;
  }
  return numbers;
}

Answer MakeDict(const Call& call) {
  Dict members;
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    members[call[i].ToText()] = i + 1 < call.arguments.size() ? call[i + 1] : "";
  }
  return members;
}

Answer Get(const Call& call) {
  const auto found = call.Members(0).find(call.Text(1));
  return found == call.Members(0).end() ? "" : found->second;
}

Answer Change(const Call& call, const Datum* value) {
  ASSAY_TRY(call.budget.SpendBytes(value ? value->weight() : 0));
  ASSAY_TRY(call[0].Set(call.Text(1), value));
  return call[0];
}

Answer Keys(const Call& call) {
  List keys;
  for (const Datum& map : call.arguments) {
    for (const auto& member : *map.dict()) keys.emplace_back(member.first);
  }
  return keys;
}

Answer Values(const Call& call) {
  List values;
  for (const auto& member : call.Members(0)) values.push_back(member.second);
  return values;
}

Answer Pluck(const Call& call) {
  List values;
  for (const Datum& map : call.From(1)) {
    if (const auto found = map.dict()->find(call.Text(0)); found != map.dict()->end()) values.push_back(found->second);
  }
  return values;
}

Answer Select(const Call& call, bool named) {
  Dict members = call.Members(0);
  Dict picked;
  for (const Datum& key : call.From(1)) picked.insert(members.extract(*key.text()));
  return named ? picked : members;
}

// dig KEY... DEFAULT MAP
Answer Dig(const Call& call) {
  const size_t keys = call.arguments.size() - 2;
  const Datum* part = &call.arguments.back();
  for (const Datum& key : call.arguments.first(keys)) {
    if (!part->dict() || !key.text()) return Invalid("cannot look up {} in {}", key.TypeName(), part->TypeName());
    const auto found = part->dict()->find(*key.text());
    if (found == part->dict()->end()) return call[keys];
    part = &found->second;
  }
  return *part;
}

constexpr auto kCollectionFunctions = std::to_array<Function>({
    {"list", "a*", [](const Call& c) -> Answer { return List(c.arguments.begin(), c.arguments.end()); }},
    {"first", "l", [](const Call& c) -> Answer { return c[0].IsTrue() ? c.Items(0).front() : Datum(); }, true},
    {"last", "l", [](const Call& c) -> Answer { return c[0].IsTrue() ? c.Items(0).back() : Datum(); }, true},
    {"rest", "l", [](const Call& c) { return Drop(c, false); }},
    {"initial", "l", [](const Call& c) { return Drop(c, true); }},
    {"append", "la", [](const Call& c) { return Insert(c, true); }},
    {"push", "la", [](const Call& c) { return Insert(c, true); }},
    {"prepend", "la", [](const Call& c) { return Insert(c, false); }},
    {"concat", "l*", Concatenate},
    {"reverse", "l", [](const Call& c) -> Answer { return List(c.Items(0).rbegin(), c.Items(0).rend()); }},
    {"uniq", "l", Unique},
    {"without", "la*", Without},
    {"has", "al", Has},
    {"compact", "l", Compact},
    {"until", "i", [](const Call& c) { return Count(0, c.Integer(0), c.Integer(0) < 0 ? -1 : 1); }},
    {"untilStep", "iii", [](const Call& c) { return Count(c.Integer(0), c.Integer(1), c.Integer(2)); }},
    {"dict", "a*", MakeDict},
    {"get", "ms", Get, true},
    {"hasKey", "ms", [](const Call& c) -> Answer { return c.Members(0).contains(c.Text(1)); }, true},
    {"set", "msa", [](const Call& c) { return Change(c, &c[2]); }, true},
    {"unset", "ms", [](const Call& c) { return Change(c, nullptr); }, true},
    {"keys", "m*", Keys},
    {"values", "m", Values},
    {"pluck", "sm*", Pluck},
    {"pick", "ms*", [](const Call& c) { return Select(c, true); }},
    {"omit", "ms*", [](const Call& c) { return Select(c, false); }},
    {"dig", "saaa*", Dig, true},
});

}  // namespace

std::span<const Function> CollectionFunctions() { return kCollectionFunctions; }

}  // namespace assay::templates
