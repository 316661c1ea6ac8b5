#include "cli/object_names.h"

#include <algorithm>
#include <initializer_list>

#include "lib/base/text.h"

namespace assay::cli {
namespace {

std::string WithoutKind(std::string_view text, std::initializer_list<std::string_view> spellings) {
  const auto parts = Cut(text, '/');
  const bool has_kind = parts && std::ranges::find(spellings, Lower(parts->first)) != spellings.end();
  return std::string(has_kind ? parts->second : text);
}

}  // namespace

std::string WithoutNodeKind(std::string_view text) { return WithoutKind(text, {"node", "nodes", "no"}); }

std::string WithoutPodKind(std::string_view text) { return WithoutKind(text, {"pod", "pods", "po"}); }

}  // namespace assay::cli
