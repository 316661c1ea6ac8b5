#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "allocator/cores/core_settings.h"
#include "labels/compose.h"
#include "labels/devices/offer.h"
#include "labels/devices/sharing.h"
#include "labels/vendors/vendor_labels.h"
#include "lib/base/field.h"
#include "probes/devices/invalid_declarations.h"
#include "probes/health/health_settings.h"
#include "probes/machine.h"

namespace assay {

// What is left of 63 characters after "AssayReady.".
constexpr size_t kMaxInstanceName = 52;

// The settings of NFD's topology updater, for the node's NodeResourceTopology.
struct TopologyUpdaterSettings {
  // By a node's name or "*", the resources to leave out.
  std::map<std::string, std::vector<std::string>> exclude_list;
  bool pods_fingerprint = true;

  bool operator==(const TopologyUpdaterSettings&) const = default;
};

// The settings of one node.
struct Config {
  std::string instance;
  std::optional<Milliseconds> rescan_interval;
  std::string startup_taint;
  bool publish_slices = true;
  OfferModes offer;
  ShareCounts share;
  MigStrategy mig_strategy = MigStrategy::kMixed;
  bool vendor_labels = false;
  std::vector<Declaration> declared;
  std::vector<InvalidDeclaration> invalid_declared;
  HealthSettings health;
  NvmlSettings nvml;
  RuntimeSettings runtimes;
  LabelSettings labels;
  CoreSettings cores;
  NriSettings nri;
  // Empty for the usual places.
  std::string kubelet_directory;

  struct Nfd {
    bool rules = true;
    bool node_features = true;
    bool adopt = true;
    std::optional<std::string> instance;
    std::string features_directory{kFeaturesDirectory};
    std::string rules_directory = "/etc/kubernetes/node-feature-discovery/custom.d";
    Milliseconds grace_period = std::chrono::seconds(10);
    bool resource_topology = false;
    TopologyUpdaterSettings topology_updater;
  } nfd;

  // The daemon publishes what the kernel shows to anyone, and serves nothing on the node.
  bool labels_only() const { return labels.labels_only; }
  // A node has one ledger and one pool of slices, which are the unnamed instance's.
  bool owns_node_resources() const { return instance.empty() && !labels_only(); }
  // Zero for none.
  Milliseconds RescanInterval() const { return rescan_interval.value_or(labels.worker.sleep_interval); }
  // With its default labels off, NFD is taken to be still running.
  bool AdoptsFromNfd() const { return nfd.adopt && labels.nfd_default_labels; }
  // The instance of NFD to adopt from.
  const std::string& NfdInstance() const { return nfd.instance ? *nfd.instance : instance; }
  ProbeSettings ForProbes(const std::string& node_name, NfdNeeds needs) const {
    return {nvml, runtimes, {labels.worker, node_name, std::move(needs)}, declared, kubelet_directory, !labels_only()};
  }
};

// Lays the keys that `document` has over `config`. The key `pools` is the caller's.
Status ReadConfig(const Field& document, Config& config);

}  // namespace assay
