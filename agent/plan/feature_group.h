#pragma once

#include <optional>
#include <string>

#include "lib/base/file.h"
#include "lib/kube/api/meta.h"
#include "lib/kube/client.h"

// NFD's NodeFeatureGroup, to and from the API server.
namespace assay {

constexpr std::string_view kGroupKind = "NodeFeatureGroup";
// Of a group's rules as JSON, and of all groups by FeatureGroup::Size().
constexpr size_t kMaxGroupSpecBytes = 64 * kKiB;
constexpr size_t kMaxGroupsBytes = 32 * kMiB;

kube::Collection NodeFeatureGroups();

// What is kept of each group. Tenants write groups, so it has neither compiled rules nor a list of nodes.
struct FeatureGroup {
  std::string in_namespace;
  std::string name;
  std::string uid;
  std::string creation_timestamp;
  // The spec as JSON. Nothing if it is over the limit.
  std::optional<std::string> spec;
  // DigestOfMembers of the status.
  std::string status_digest;

  // Estimated bytes of memory, with the controller's own state for the group.
  size_t Size() const;
  bool HasSameSpec(const FeatureGroup& other) const { return uid == other.uid && spec == other.spec; }
};
FeatureGroup ParseFeatureGroup(const Value& object);

// A group that is read in order to write its status.
struct GroupWithStatus : FeatureGroup {
  std::string resource_version;
  StringSet members;
};
GroupWithStatus ParseGroupWithStatus(const Value& object);

// Both fail if the group has changed since it was read.
Status WriteGroupStatus(kube::Client& client, const GroupWithStatus& group);
Status RemoveGroupStatus(kube::Client& client, const kube::ObjectMeta& group);

std::string DigestOfMembers(const StringSet& names);

}  // namespace assay
