#pragma once

#include "labels/desired.h"
#include "probes/features.h"
#include "probes/nfd/local_files.h"
#include "probes/nfd/worker_settings.h"

namespace assay {

// "local.label" and "local.feature"; nothing if the settings turn the source off.
Features LocalFeatures(const LocalFiles& scan, const WorkerSettings& settings);

// The labels of features.d, with keys as written and origins "file/NAME", and its problems.
Desired LocalLabels(const LocalFiles& scan, const WorkerSettings& settings);

}  // namespace assay
