#include "labels/rules/needs.h"

#include "labels/rules/match.h"

namespace assay {
namespace {

void AddReferences(const StringMap& values, NfdNeeds& needs) {
  for (const auto& item : values) {
    if (const auto reference = ParseReference(item.second)) needs.Add(reference->feature, reference->element);
  }
}

// A template may print "@" values, and may build any part of them.
void AddPrintedReferences(std::string_view source, NfdNeeds& needs) {
  while (const auto parts = Cut(source, '@')) {
    source = parts->second;
    const std::string written = "@" + std::string(source.substr(0, source.find_first_of("{%\"`@ \n")));
    if (const auto reference = ParseReference(written)) {
      needs.Add(reference->feature);
    } else {
      needs.Merge(NfdNeeds::Everything());
    }
  }
}

void AddTerm(const Term& term, bool templated, NfdNeeds& needs) {
  const std::string feature = Lower(term.feature);
  // A template sees the whole of a matched instance, but of the kernel's options, modules and parameters only those
  // that matched.
  const bool sees_all = templated && !feature.starts_with("kernel.") && feature != "assay.cmdline";
  if (term.name || !term.expressions || term.expressions->empty() || sees_all) needs.Add(feature);
  // Of some features, an inventory has only the elements that are named.
  if (term.name && term.name->op == Operator::kIn) {
    for (const std::string& name : term.name->values) needs.Add(feature, name);
  }
  if (!term.expressions) return;
  for (const auto& expression : *term.expressions) needs.Add(feature, expression.first);
}

}  // namespace

void AddNeeds(const RuleSet& set, NfdNeeds& needs) {
  for (const Rule& rule : set.rules) {
    if (rule.state == Rule::State::kInvalid) continue;
    for (const Term* term : rule.Terms()) AddTerm(*term, rule.labels_template || rule.vars_template, needs);
    AddReferences(rule.labels, needs);
    AddReferences(rule.resources, needs);
    if (rule.labels_template) AddPrintedReferences(rule.labels_template->source(), needs);
  }
}

void AddNeeds(const NodeFeature& object, NfdNeeds& needs) { AddReferences(object.labels, needs); }

}  // namespace assay
