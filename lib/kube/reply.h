#pragma once

#include <string_view>

#include "lib/base/file.h"
#include "lib/base/result.h"
#include "lib/base/value.h"

// What the API server sends, in a reply or a watch event alike.
namespace assay::kube {

// The API server's own limit on an object is 3 MiB; a page holds many.
constexpr DocumentLimits kReplyLimits = {.bytes = 64 * kMiB, .depth = 200, .values = 4'000'000};

// Whatever the limit on a page, one object may have this many. Escapes can make its JSON several times its stored size.
constexpr size_t kMaxObjectBytes = 16 * kMiB;

// What is nested deeper than the limit reads as null. An object's author can write its managedFields, and one such
// object must not fail every list and watch that has it.
Result<Value> ParseReply(std::string_view text, std::string_view origin, size_t max_values = kReplyLimits.values);

// The same for a text that holds a single object, within `envelope` lists and maps, and so cannot be asked for in
// smaller pieces. If it has too many values, its large lists and maps read as a text that says so.
Result<Value> ParseObjectReply(std::string_view text, std::string_view origin, size_t max_values, size_t envelope);

// The error that a Status object stands for.
Error StatusError(int code, std::string_view message);
// Whether such an error is a 403, which a user gets who lacks the right.
bool IsForbidden(const Error& error);

}  // namespace assay::kube
