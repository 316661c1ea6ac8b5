#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/fleet/fleet_node.h"

// All that the map shows of one node. The page only draws it, so every decision is made here.
namespace assay::cli::fleet_map {

// What one node may add to the page. Counts and findings cover what is left out.
constexpr size_t kMaxHolders = 512;
constexpr size_t kMaxHoldersOfDevice = 32;
constexpr size_t kMaxDrawnDevices = 128;
constexpr size_t kMaxDrawnCaches = 256;
constexpr size_t kMaxDrawnNumaNodes = 256;
constexpr size_t kMaxDeviceKinds = 16;
constexpr size_t kMaxFindingsOfKind = 8;

// A pod, or a claim that is not reserved for exactly one pod.
struct Holder {
  // "NAMESPACE/NAME"
  std::string name;
  bool is_claim = false;
  // The claims of a pod, or the pods of a claim.
  StringSet related;
  // By "core", a device's kind or a plugin's resource.
  std::map<std::string, int64_t> amounts;
};

// kShared cores cannot be reserved.
enum class CoreUse : uint8_t { kShared, kHeld, kBestEffort, kFree, kUnknown };

// Like cores of one cache. The cluster says how many they are, and not which.
struct CoreRun {
  bool efficiency = false;
  bool isolated = false;
  CoreUse use = CoreUse::kShared;
  // Index into NodeView::holders. Nothing if the cluster does not say who has cores in this cache.
  std::optional<size_t> holder;
  int cores = 0;

  std::strong_ordering operator<=>(const CoreRun&) const = default;
};

// The cores that a last-level cache and a NUMA node have in common. Text is empty when unknown.
struct CacheView {
  // "L3 32 MiB"
  std::string title;
  std::string cpus;
  std::vector<CoreRun> runs;

  std::strong_ordering operator<=>(const CacheView&) const = default;
};

struct NumaView {
  int id = 0;
  // What its cores are in: "Package 0", or "2 packages". Empty when unknown.
  std::string packages;
  std::string memory;
  std::vector<CacheView> caches;
  int reservable = 0;
  // Free cores that claims are allocated, but that the node has not yet chosen.
  int promised = 0;
  // Without the promised ones.
  int free = 0;
  int best_effort = 0;
};

enum class DeviceUse : uint8_t {
  kFree,
  // Some of its partitions, functions or shares are free.
  kPartlyHeld,
  kHeld,
  // A vendor's device plugin offers it, and tells nobody which devices are taken.
  kPlugin,
  kNotOffered,
  // Slices or claims could not be read.
  kUnknown,
};

// A card with all that is offered of it, or what a driver offers on no known card.
struct DeviceView {
  // "GPU", "NIC", or the name of another driver.
  std::string kind;
  std::string name;
  std::string address;
  std::string details;
  std::optional<int> numa_node;
  // As in VendorPlugin. Empty when unknown.
  std::string family;
  DeviceUse use = DeviceUse::kNotOffered;
  // How many devices of slices it stands for.
  int parts = 0;
  int held_parts = 0;
  int free_parts = 0;
  // Whether it is many devices drawn as one, and no card.
  bool is_batch = false;
  std::vector<size_t> holders;
  // Why it, or a part of it, gets no new claims.
  std::string fault;
  std::string warning;
  bool stranded = false;

  // A card counts once, and as free only if all of it is.
  DeviceCount Count() const;
  std::strong_ordering operator<=>(const DeviceView&) const = default;
};

// A resource of a vendor's device plugin.
struct PluginView {
  std::string name;
  std::string family;
  int64_t total = 0;
  // Nothing if pods could not be read.
  std::optional<int64_t> free;
  // Indices into NodeView::holders, with their amounts.
  std::map<size_t, int64_t> holders;
  // At least so many, whichever devices the free ones are.
  int64_t stranded = 0;
};

// The most that one container can still require.
struct LargestRequest {
  int anywhere = 0;
  int in_numa_node = 0;
  int in_cache = 0;
  // The most accelerators of one kind that a NUMA node has free, and its cores. Zero if none has both.
  std::string device_kind;
  int64_t devices = 0;
  int cores_beside_devices = 0;
};

// Something that needs attention.
struct Findings {
  int64_t count = 0;
  // The first few.
  std::vector<std::string> texts;

  void Add(std::string text, int64_t amount = 1);
};

struct NodeView {
  std::vector<Holder> holders;
  std::vector<NumaView> numa_nodes;
  std::vector<DeviceView> devices;
  std::vector<PluginView> plugins;
  // Of the devices that are offered or held, by DeviceView::kind or PluginView::name.
  DeviceCounts device_counts;
  // "cordoned" or "not ready", or empty if the node takes pods.
  std::string closed;
  // Nothing if the node offers no cores or takes no pods.
  std::optional<LargestRequest> largest;
  Findings unhealthy;
  Findings stranded;
  // What is unknown or left out.
  std::vector<std::string> notes;
};

NodeView ViewOf(const FleetNode& node);

// A node's text, cut short, and with control characters spelt out so that none can reorder the page's own words.
std::string PageText(std::string_view text);

}  // namespace assay::cli::fleet_map
