#pragma once

#include <string>

#include "agent/config/config_file.h"
#include "cli/migrate/survey.h"

namespace assay::cli::migrate {

// The values of assay's chart with which it does what this NFD does. Only what differs from the chart's defaults.
Result<Value> MakeChartValues(const Installation& nfd, const NfdSettings& settings, const WorkerPools& pools,
                              const Survey& survey, Notes& notes);

// The daemons that the chart makes of some values.
struct Daemons {
  ConfigFile config;
  // Only its node selector, affinity and tolerations.
  kube::PodSpec pod;
};
// `source` names the values in errors.
Result<Daemons> ReadChartValues(const Value& values, const std::string& source);

}  // namespace assay::cli::migrate
