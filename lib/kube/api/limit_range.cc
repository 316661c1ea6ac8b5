#include "lib/kube/api/limit_range.h"

namespace assay::kube {
namespace {

LimitRange::Item ParseLimitRangeItem(const Value& item) {
  return {item["type"].text(), item["min"].ToStringMap(), item["maxLimitRequestRatio"].ToStringMap()};
}

}  // namespace

LimitRange ParseLimitRange(const Value& object) {
  return {ParseObjectMeta(object), ParseEach(object["spec"]["limits"], ParseLimitRangeItem)};
}

}  // namespace assay::kube
