#pragma once

#include <memory>

#include "extender/core/platform.h"
#include "extender/images/verdict.h"

namespace assay::images {

// The verdict as the extender's decision core takes it. Without one, the pod waits.
extender::PlatformRule ToPlatformRule(std::shared_ptr<const Verdict> verdict);

}  // namespace assay::images
