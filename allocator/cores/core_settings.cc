#include "allocator/cores/core_settings.h"

#include "allocator/cores/core_map.h"

namespace assay {

Status ReadCoreSettings(const Field& section, CoreSettings& settings) {
  ASSAY_TRY(section.AllowKeys({"enabled", "keepShared", "systemCpus", "confineOthers", "namespaces", "offerAs",
                               "isolation", "isolatedNamespaces", "preferIsolated", "shareIsolated", "pinGuaranteed"}));
  ASSAY_TRY(section["enabled"].Read(settings.enabled));
  ASSAY_TRY(section["keepShared"].Read(settings.keep_shared, 1, kMaxCores));
  ASSAY_TRY(section["systemCpus"].Read(settings.system_cpus));
  ASSAY_TRY(section["confineOthers"].Read(settings.confine_others));
  ASSAY_TRY(section["preferIsolated"].Read(settings.prefer_isolated));
  ASSAY_TRY(section["shareIsolated"].Read(settings.share_isolated));
  ASSAY_TRY(section["pinGuaranteed"].Read(settings.pin_guaranteed));
  using enum IsolationLevel;
  ASSAY_TRY(section["isolation"].ReadChoice(
      settings.isolation,
      {{NameOf(kContainers), kContainers}, {NameOf(kExclusive), kExclusive}, {NameOf(kIsolated), kIsolated}}));
  ASSAY_TRY(section["isolatedNamespaces"].Read(settings.isolated_namespaces));
  ASSAY_TRY(section["offerAs"].ReadChoice(
      settings.offer_as, {{"resource", CoresOfferedAs::kResource}, {"claims", CoresOfferedAs::kClaims}}));
  return section["namespaces"].Read(settings.namespaces);
}

Status ReadNriSettings(const Field& section, NriSettings& settings) {
  ASSAY_TRY(section.AllowKeys({"socket", "nodeLabels"}));
  ASSAY_TRY(section["socket"].Read(settings.socket));
  if (!settings.socket.starts_with('/')) return section["socket"].Reject("must be an absolute path on the host");
  return section["nodeLabels"].Read(settings.node_labels);
}

}  // namespace assay
