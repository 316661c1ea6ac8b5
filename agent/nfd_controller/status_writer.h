#pragma once

#include <map>
#include <string>

#include "agent/plan/feature_group.h"
#include "lib/kube/client.h"
#include "metrics/registry.h"

namespace assay::agent {

// What the rules say of the Nodes that exist. The rest are no members.
struct GroupVerdict {
  StringSet members;
  StringSet undecided;
};

// What StatusWriter remembers of one group.
struct StatusHistory {
  // No write before this, but for a new spec.
  SteadyClock::time_point not_before;
  // Digests of the status that was last written, and of the last verdict and status that were found to agree.
  std::string written;
  std::string settled;
  // How often another program has replaced a status that was written, and when it last did.
  int overwrites = 0;
  SteadyClock::time_point last_overwrite;
};

// Writes groups' statuses, only on change and never against another writer. For one thread.
class StatusWriter {
 public:
  enum class Outcome : uint8_t {
    kCurrent,
    // An NFD master serves the group.
    kLeftToNfd,
    // Something else keeps writing the status.
    kContested,
  };

  StatusWriter(kube::Client& client, metrics::Registry& registry);

  // kConflict: the group has changed meanwhile.
  Result<Outcome> Write(const FeatureGroup& group, const GroupVerdict& verdict, StatusHistory& history);

 private:
  struct MasterCheck {
    bool found = false;
    SteadyClock::time_point expires;
  };

  bool YieldsToOtherWriter(const GroupWithStatus& stored, StatusHistory& history);
  Result<bool> HasNfdMaster(const std::string& in_namespace);

  kube::Client& client_;
  metrics::Registry& registry_;
  // By namespace.
  std::map<std::string, MasterCheck> masters_;
};

}  // namespace assay::agent
