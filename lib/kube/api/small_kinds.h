#pragma once

#include "lib/kube/api/selector.h"

// The kinds of which only a few fields are read. Those of the spec and the status stand side by side.
namespace assay::kube {

// The metadata of any kind, with the managedFields that ObjectMeta leaves out for their size.
struct ManagedObject : ObjectMeta {
  struct Entry {
    std::string manager;
    std::string time;
  };
  std::vector<Entry> managed_fields;
};
ManagedObject ParseManagedObject(const Value& object);

// A core object that an event is about.
struct ObjectReference {
  std::string kind;
  // Empty for a Node.
  std::string in_namespace;
  std::string name;
  std::string uid;
};

enum class EventType : uint8_t { kWarning, kNormal };

struct Event {
  ObjectReference regarding;
  EventType type = EventType::kWarning;
  // One CamelCase word.
  std::string reason;
  std::string note;
  // Whether each time is an occurrence of its own, and not a lasting state that is reported again.
  bool recurs = false;
  // Set only in an event that was read.
  std::string event_time;
};
// From the core API, where the fields have their older names.
Event ParseCoreEvent(const Value& object);

struct Lease : ObjectMeta {
  std::string holder_identity;
  std::optional<int64_t> lease_duration_seconds;
  int64_t lease_transitions = 0;
};
Lease ParseLease(const Value& object);

struct RuntimeClass : ObjectMeta {
  std::string handler;
  // scheduling.nodeSelector
  StringMap node_selector;
};
RuntimeClass ParseRuntimeClass(const Value& object);

struct DeviceClass : ObjectMeta {
  std::string extended_resource_name;
};
DeviceClass ParseDeviceClass(const Value& object);

struct PodDisruptionBudget : ObjectMeta {
  std::optional<LabelSelector> selector;
  int64_t disruptions_allowed = 0;
};
PodDisruptionBudget ParsePodDisruptionBudget(const Value& object);

struct ConfigMap : ObjectMeta {
  StringMap data;
};
ConfigMap ParseConfigMap(const Value& object);

struct Secret : ObjectMeta {
  std::string type;
  // Still in base64.
  StringMap data;
};
Secret ParseSecret(const Value& object);

// Its name and its clientConfig, which has either a URL or a Service.
struct Webhook {
  std::string name;
  std::string url;
  std::string service_namespace;
  std::string service_name;
  // Decoded.
  std::string ca_bundle;
};
struct WebhookConfiguration : ObjectMeta {
  std::vector<Webhook> webhooks;
};
WebhookConfiguration ParseWebhookConfiguration(const Value& object);

struct DaemonSet : ObjectMeta {
  int64_t desired_number_scheduled = 0;
  int64_t current_number_scheduled = 0;
};
DaemonSet ParseDaemonSet(const Value& object);

struct Deployment : ObjectMeta {
  int64_t replicas = 1;
  int64_t ready_replicas = 0;
};
Deployment ParseDeployment(const Value& object);

}  // namespace assay::kube
