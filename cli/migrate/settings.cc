#include "cli/migrate/settings.h"

#include <algorithm>

namespace assay::cli::migrate {
namespace {

Status AddSettingsOf(kube::Client& client, const Component& component, const StandInFiles& stand_ins,
                     NfdSettings& settings, Notes& notes) {
  if (component.program == Program::kMaster) {
    ASSAY_ASSIGN(settings.master, ReadMasterConfig(client, component, stand_ins.master, notes));
  } else if (component.program == Program::kWorker) {
    ASSAY_ASSIGN(settings.workers.emplace_back(), ReadWorkerConfig(client, component, stand_ins.worker, notes));
  } else if (component.program == Program::kTopologyUpdater && !component.flags.Switch("no-publish").value_or(false)) {
    ASSAY_ASSIGN(Value updater, ReadTopologyUpdaterConfig(client, component, notes));
    if (settings.topology_updater && *settings.topology_updater != updater) {
      return Invalid("its settings differ from those of another topology updater; give both the same");
    }
    settings.topology_updater = std::move(updater);
  }
  return {};
}

}  // namespace

Result<NfdSettings> ReadNfdSettings(kube::Client& client, const Installation& nfd, const StandInFiles& stand_ins,
                                    Notes& notes) {
  NfdSettings settings;
  for (const Component& component : nfd.components) {
    const Status added = AddSettingsOf(client, component, stand_ins, settings, notes);
    if (!added) return Within(component.Describe(), added.error());
    if (component.flags_may_be_secret) settings.may_be_secret = true;
  }
  if (settings.master.may_be_secret || std::ranges::any_of(settings.workers, &WorkerConfig::may_be_secret))
    settings.may_be_secret = true;
  return settings;
}

}  // namespace assay::cli::migrate
