#pragma once

#include <vector>

#include "allocator/cores/huge_pages.h"
#include "lib/base/host_fs.h"

namespace assay::agent {

// As sysfs has them now. A count that cannot be read is zero.
std::vector<HugePagePool> ReadHugePagePools(const HostFs& host);

}  // namespace assay::agent
