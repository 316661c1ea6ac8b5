#pragma once

#include <string>
#include <string_view>

namespace assay::cli::fleet_map {

// The files of page/ as one document, around the JSON of PageData.
std::string RenderPage(std::string_view json);

}  // namespace assay::cli::fleet_map
