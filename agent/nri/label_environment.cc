#include "agent/nri/label_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "allocator/cores/latch.h"
#include "lib/base/wildcard_list.h"

namespace assay::agent {
namespace {

constexpr size_t kMaxEntries = 64;

bool IsNameCharacter(unsigned char c) { return c == '_' || (c < 128 && std::isalnum(c) != 0); }

bool IsVariableName(std::string_view name) {
  return !name.empty() && name.size() <= 512 && std::ranges::all_of(name, IsNameCharacter) &&
         std::isdigit(static_cast<unsigned char>(name.front())) == 0 && name != kReservedCpusVariable;
}

std::string VariableFor(std::string_view label) {
  std::string name = "ASSAY_NODE_LABEL_" + Upper(label);
  std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
  return name;
}

Status AddLabelVariable(std::string_view entry, const SharedLabels& shared, StringMap& variables) {
  const auto named = Cut(entry, '=');
  const std::string_view label = named ? Trim(named->second) : entry;
  const std::string name = named ? std::string(Trim(named->first)) : VariableFor(label);
  if (!MatchesAnyWildcard(shared.allowed, label))
    return Invalid("{} is not in the node's nri.nodeLabels", Quoted(label));
  if (!IsVariableName(name)) return Invalid("{} cannot name a variable; use letters, digits and _", Quoted(name));
  if (const auto found = shared.labels.find(label); found != shared.labels.end()) variables[name] = found->second;
  return {};
}

}  // namespace

SharedLabels ShareLabels(const StringMap& node_labels, std::vector<std::string> allowed) {
  SharedLabels shared{.allowed = std::move(allowed)};
  for (const auto& label : node_labels) {
    if (MatchesAnyWildcard(shared.allowed, label.first)) shared.labels.insert(label);
  }
  return shared;
}

LabelEnvironment EnvironmentFor(std::string_view annotation, const SharedLabels& shared) {
  LabelEnvironment environment;
  annotation = Trim(annotation);
  if (annotation == "false") return environment;
  if (annotation == "true") {
    for (const auto& [label, value] : shared.labels) environment.variables[VariableFor(label)] = value;
    return environment;
  }
  std::vector<std::string_view> entries = Split(annotation, ',');
  if (entries.size() > kMaxEntries) {
    environment.problem = Error{.message = fmt::format("only the first {} entries count", kMaxEntries)};
  }
  entries.resize(std::min(entries.size(), kMaxEntries));
  for (const std::string_view entry : entries) {
    if (Trim(entry).empty()) continue;
    const Status added = AddLabelVariable(Trim(entry), shared, environment.variables);
    if (!added && !environment.problem) environment.problem = added.error();
  }
  return environment;
}

}  // namespace assay::agent
