#pragma once

#include <string>
#include <vector>

// Long lists in messages are cut short, unless the user of the command-line tool asks for them whole.
namespace assay {

// For the whole process, like the form of its log.
void ShowWholeLists();

// How many of `count` items a message names.
size_t ItemsToShow(size_t count, size_t usual_limit);

// "a, b, c and 4 more"
std::string SomeOf(const std::vector<std::string>& names, size_t usual_limit = 3);

}  // namespace assay
