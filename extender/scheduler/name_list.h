#pragma once

#include <string_view>
#include <vector>

namespace assay::extender {

constexpr size_t kMaxNodeNames = 200'000;

// Whether it could be a node's name, and so needs no escaping in JSON.
bool IsPlainName(std::string_view name);

// Nearly all of a scheduler's call is the list of names at its end, always in one form: `,"NodeNames":["a","b"]}`.
// Splitting that takes a third of the time that parsing does. Gives the text between the brackets; if the body does not
// end so, nothing, and no names.
std::string_view SplitTrailingNames(std::string_view body, std::vector<std::string_view>& names);

}  // namespace assay::extender
