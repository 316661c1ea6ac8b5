#include "labels/rules/namespace_selector.h"

#include <algorithm>

namespace assay {
namespace {

// The API server gives every namespace this label.
constexpr std::string_view kNameLabel = "kubernetes.io/metadata.name";

Result<NamespaceSelector::Requirement> ReadRequirement(const Field& field) {
  struct Form {
    bool takes_values = false;
    bool negated = false;
  };
  ASSAY_TRY(field.AllowKeys({"key", "operator", "values"}));
  ASSAY_TRY(field["key"].Require());
  ASSAY_TRY(field["operator"].Require());
  Form form;
  ASSAY_TRY(field["operator"].ReadChoice<Form>(
      form,
      {{"In", {true, false}}, {"NotIn", {true, true}}, {"Exists", {false, false}}, {"DoesNotExist", {false, true}}}));
  NamespaceSelector::Requirement requirement{.negated = form.negated};
  ASSAY_TRY(field["key"].Read(requirement.key));
  ASSAY_TRY(field["values"].Read(requirement.values));
  if (requirement.values.empty() == form.takes_values) {
    return field["values"].Reject("In and NotIn need values, and the other operators take none");
  }
  return requirement;
}

}  // namespace

bool NamespaceSelector::NeedsLabels() const {
  return std::ranges::any_of(requirements, [](const Requirement& each) { return each.key != kNameLabel; });
}

std::optional<bool> NamespaceSelector::Selects(const std::string& name, const std::optional<StringMap>& labels) const {
  if (!labels && NeedsLabels()) return std::nullopt;
  StringMap known = labels.value_or(StringMap());
  known.emplace(kNameLabel, name);
  return std::ranges::all_of(requirements, [&known](const Requirement& each) {
    const auto label = known.find(each.key);
    const bool met =
        label != known.end() && (each.values.empty() || std::ranges::count(each.values, label->second) > 0);
    return met != each.negated;
  });
}

Result<NamespaceSelector> ReadNamespaceSelector(const Field& field) {
  ASSAY_TRY(field.AllowKeys({"matchLabels", "matchExpressions"}));
  NamespaceSelector selector;
  StringMap labels;
  ASSAY_TRY(field["matchLabels"].Read(labels));
  for (const auto& [key, value] : labels) selector.requirements.push_back({key, {value}});
  ASSAY_ASSIGN(const auto items, field["matchExpressions"].Items());
  for (const Field& item : items) {
    ASSAY_ASSIGN(selector.requirements.emplace_back(), ReadRequirement(item));
  }
  return selector;
}

}  // namespace assay
