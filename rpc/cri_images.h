#pragma once

#include <string>

#include "base/result.h"
#include "base/timestamp.h"
#include "base/value.h"

namespace assay::rpc {

// The OCI configuration of an image that the runtime holds, or kNotFound. It pulls nothing.
Result<Value> GetLocalImageConfig(const std::string& socket, const std::string& image, Milliseconds timeout);

}  // namespace assay::rpc
