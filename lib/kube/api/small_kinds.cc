#include "lib/kube/api/small_kinds.h"

namespace assay::kube {
namespace {

Webhook ParseWebhook(const Value& webhook) {
  const Value& client = webhook["clientConfig"];
  return {.name = webhook["name"].text(),
          .url = client["url"].text(),
          .service_namespace = client["service"]["namespace"].text(),
          .service_name = client["service"]["name"].text(),
          .ca_bundle = DecodeBase64(client["caBundle"].text()).value_or("")};
}

ManagedObject::Entry ParseManagedFieldsEntry(const Value& entry) {
  return {entry["manager"].text(), entry["time"].text()};
}

}  // namespace

ManagedObject ParseManagedObject(const Value& object) {
  return {ParseObjectMeta(object), ParseEach(object["metadata"]["managedFields"], ParseManagedFieldsEntry)};
}

Event ParseCoreEvent(const Value& object) {
  const Value& about = object["involvedObject"];
  return {.regarding = {about["kind"].text(), about["namespace"].text(), about["name"].text(), about["uid"].text()},
          .type = object["type"].text() == "Normal" ? EventType::kNormal : EventType::kWarning,
          .reason = object["reason"].text(),
          .note = object["message"].text(),
          .event_time = object["eventTime"].text()};
}

Lease ParseLease(const Value& object) {
  const Value& spec = object["spec"];
  return {ParseObjectMeta(object), spec["holderIdentity"].text(), spec["leaseDurationSeconds"].integer(),
          spec["leaseTransitions"].integer().value_or(0)};
}

RuntimeClass ParseRuntimeClass(const Value& object) {
  return {ParseObjectMeta(object), object["handler"].text(), object["scheduling"]["nodeSelector"].ToStringMap()};
}

DeviceClass ParseDeviceClass(const Value& object) {
  return {ParseObjectMeta(object), object["spec"]["extendedResourceName"].text()};
}

PodDisruptionBudget ParsePodDisruptionBudget(const Value& object) {
  return {ParseObjectMeta(object), ParseOptional(object["spec"]["selector"], ParseLabelSelector),
          object["status"]["disruptionsAllowed"].integer().value_or(0)};
}

ConfigMap ParseConfigMap(const Value& object) {
  ConfigMap parsed{ParseObjectMeta(object), object["data"].ToStringMap()};
  for (const auto& [key, bytes] : object["binaryData"].members()) {
    parsed.data[key] = DecodeBase64(bytes.text()).value_or("");
  }
  return parsed;
}

Secret ParseSecret(const Value& object) {
  return {ParseObjectMeta(object), object["type"].text(), object["data"].ToStringMap()};
}

WebhookConfiguration ParseWebhookConfiguration(const Value& object) {
  return {ParseObjectMeta(object), ParseEach(object["webhooks"], ParseWebhook)};
}

DaemonSet ParseDaemonSet(const Value& object) {
  return {ParseObjectMeta(object), object["status"]["desiredNumberScheduled"].integer().value_or(0),
          object["status"]["currentNumberScheduled"].integer().value_or(0)};
}

Deployment ParseDeployment(const Value& object) {
  return {ParseObjectMeta(object), object["spec"]["replicas"].integer().value_or(1),
          object["status"]["readyReplicas"].integer().value_or(0)};
}

}  // namespace assay::kube
