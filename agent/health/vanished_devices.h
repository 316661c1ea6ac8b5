#pragma once

#include <map>
#include <string>
#include <vector>

#include "labels/devices/catalog.h"

namespace assay::agent {

// Notices the offered devices that go, and come back.
class VanishedDevices {
 public:
  // By name, the kind of each device that was offered and is not in this catalog.
  StringMap Observe(const std::vector<Device>& catalog);
  // When the declarations change, a device that goes is no fault.
  void ForgetDeclared();

 private:
  struct Seen {
    std::string kind;
    std::vector<std::string> hardware_paths;
  };

  std::map<std::string, Seen, std::less<>> seen_;
};

}  // namespace assay::agent
