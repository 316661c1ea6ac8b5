#pragma once

#include "lib/kube/api/meta.h"

namespace assay::kube {

struct LimitRange : ObjectMeta {
  struct Item {
    // "Container", "Pod" or "PersistentVolumeClaim"
    std::string type;
    ResourceList min;
    ResourceList max_limit_request_ratio;
  };
  // spec.limits
  std::vector<Item> limits;
};

LimitRange ParseLimitRange(const Value& object);

}  // namespace assay::kube
