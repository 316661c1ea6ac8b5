#pragma once

#include <string>
#include <string_view>

// kubectl prints and takes names as KIND/NAME, where the kind may be singular, plural or short.
namespace assay::cli {

// "a" for "node/a", "nodes/a" and "no/a". Any other text is returned as it is.
std::string WithoutNodeKind(std::string_view text);
// The same for "pod/", "pods/" and "po/".
std::string WithoutPodKind(std::string_view text);

}  // namespace assay::cli
