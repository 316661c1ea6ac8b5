#include "extender/core/images/settings.h"

namespace assay::images {
namespace {

constexpr int kFullWeight = 100;
constexpr size_t kMaxWeights = 16;

Status AddWeight(Weights& weights, std::string_view architecture, std::string_view number) {
  const auto platform = oci::MakePlatform("", architecture, "");
  const int weight = ParseInteger<int>(number).value_or(0);
  if (!platform) return Invalid("{} is not an architecture; write one such as arm64", Quoted(architecture));
  if (weight < 1 || weight > kFullWeight) return Invalid("{} is not a weight; write one from 1 to 100", Quoted(number));
  if (weights.size() == kMaxWeights) return Invalid("more than {} architectures", kMaxWeights);
  weights[platform->architecture] = weight;
  return {};
}

Status ReadGateSettings(const Field& section, GateSettings& gate) {
  ASSAY_TRY(section.AllowKeys({"byOs", "byVariant", "byHandler", "systemPods", "skipNamespaces"}));
  ASSAY_TRY(section["byOs"].Read(gate.by_os));
  ASSAY_TRY(section["byVariant"].Read(gate.by_variant));
  ASSAY_TRY(section["byHandler"].Read(gate.by_handler));
  ASSAY_TRY(section["systemPods"].Read(gate.system_pods));
  return section["skipNamespaces"].Read(gate.skipped_namespaces);
}

}  // namespace

Result<Weights> ParseWeights(std::string_view text) {
  Weights weights;
  for (const std::string_view piece : Split(text, ',')) {
    if (Trim(piece).empty()) continue;
    const auto [architecture, weight] = Cut(piece, '=').value_or(std::pair(piece, std::string_view("100")));
    ASSAY_TRY(AddWeight(weights, Trim(architecture), Trim(weight)));
  }
  return weights;
}

Result<Settings> LoadSettings(const std::string& path) {
  ASSAY_ASSIGN(const Value document, oci::ReadSettingsFile(path));
  const Field root(document, path);
  Settings settings;
  ASSAY_ASSIGN(settings.lookup, oci::ReadSettings(root["lookup"], DirName(path)));
  ASSAY_ASSIGN(settings.nodes, oci::ReadNodeLookupSettings(root["nodes"]));
  ASSAY_TRY(ReadGateSettings(root["gate"], settings.gate));
  ASSAY_TRY(root["pullSecrets"].Read(settings.read_pull_secrets));
  ASSAY_TRY(root["deadline"].Read(settings.deadline));
  if (settings.deadline < std::chrono::seconds(1) || settings.deadline > std::chrono::minutes(10)) {
    return root["deadline"].Reject("must be from 1s to 10m");
  }
  ASSAY_TRY(root["ignore"].Read(settings.ignored_images));
  ASSAY_TRY(root["allow32Bit"].Read(settings.allow_32_bit));
  ASSAY_ASSIGN(const auto preferred, root["prefer"].Members());
  for (const auto& [architecture, weight] : preferred) {
    const Status added = AddWeight(settings.preferred, architecture, weight.value().text());
    if (!added) return weight.Reject(added.error().message);
  }
  settings.files = settings.lookup.files;
  settings.files.insert(settings.files.begin(), path);
  return settings;
}

}  // namespace assay::images
