#include "lib/base/short_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "lib/base/text.h"

namespace assay {
namespace {

std::atomic<bool> whole_lists = false;

}  // namespace

void ShowWholeLists() { whole_lists = true; }

size_t ItemsToShow(size_t count, size_t usual_limit) { return whole_lists ? count : std::min(count, usual_limit); }

std::string SomeOf(const std::vector<std::string>& names, size_t usual_limit) {
  const size_t shown = ItemsToShow(names.size(), usual_limit);
  const std::string listed = Join(std::span(names).first(shown), ", ");
  return shown == names.size() ? listed : fmt::format("{} and {} more", listed, names.size() - shown);
}

}  // namespace assay
