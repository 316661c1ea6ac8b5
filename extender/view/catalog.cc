#include "extender/view/catalog.h"

namespace assay::extender {

bool Catalog::BreaksBudget(const std::vector<const PodProfile*>& victims) const {
  std::map<const Budget*, int64_t> disruptions;
  for (const PodProfile* victim : victims) {
    for (const auto& [key, entry] : budgets.In(victim->in_namespace)) {
      const Budget& budget = entry.fact;
      if (budget.selector.Selects(victim->in_namespace, victim->labels).value_or(false) &&
          ++disruptions[&budget] > budget.disruptions_allowed) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Budget> ReadBudget(const Value& budget) {
  const Field field = Field(budget, "PodDisruptionBudget")["spec"]["selector"];
  auto selector = ReadNamespaceSelector(field);
  if (!field.present() || !selector) return std::nullopt;
  return Budget{*std::move(selector), budget["status"]["disruptionsAllowed"].integer().value_or(0)};
}

}  // namespace assay::extender
