#pragma once

#include <string>

namespace assay::kube {

inline std::string BothSelectors(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + "," + second;
}

// A kind of object, in one namespace or all, and the selectors that narrow a list or watch of it.
struct Collection {
  // "/api/v1" or "/apis/GROUP/VERSION"
  std::string api;
  std::string resource;
  std::string in_namespace;
  std::string field_selector;
  std::string label_selector;
  // The server sends only each object's metadata.
  bool metadata_only = false;

  // Each gives a narrower copy: Pods().InNamespace("a").WithLabels("app=b").
  Collection InNamespace(const std::string& name) const {
    return {api, resource, name, field_selector, label_selector, metadata_only};
  }
  Collection WithFields(const std::string& selector) const {
    return {api, resource, in_namespace, BothSelectors(field_selector, selector), label_selector, metadata_only};
  }
  Collection WithLabels(const std::string& selector) const {
    return {api, resource, in_namespace, field_selector, BothSelectors(label_selector, selector), metadata_only};
  }
  Collection MetadataOnly() const { return {api, resource, in_namespace, field_selector, label_selector, true}; }
  Collection Named(const std::string& name) const { return WithFields("metadata.name=" + name); }
  // For pods and ResourceSlices. An empty name selects those without a node.
  Collection OnNode(const std::string& node) const { return WithFields("spec.nodeName=" + node); }
};

inline Collection Nodes() { return {"/api/v1", "nodes"}; }
inline Collection Pods() { return {"/api/v1", "pods"}; }
inline Collection Namespaces() { return {"/api/v1", "namespaces"}; }
inline Collection ConfigMaps() { return {"/api/v1", "configmaps"}; }
inline Collection Secrets() { return {"/api/v1", "secrets"}; }
inline Collection CoreEvents() { return {"/api/v1", "events"}; }
inline Collection DaemonSets() { return {"/apis/apps/v1", "daemonsets"}; }
inline Collection Deployments() { return {"/apis/apps/v1", "deployments"}; }
inline Collection Leases() { return {"/apis/coordination.k8s.io/v1", "leases"}; }
inline Collection RuntimeClasses() { return {"/apis/node.k8s.io/v1", "runtimeclasses"}; }
inline Collection PodDisruptionBudgets() { return {"/apis/policy/v1", "poddisruptionbudgets"}; }
inline Collection DeviceClasses() { return {"/apis/resource.k8s.io/v1", "deviceclasses"}; }
inline Collection ResourceClaims() { return {"/apis/resource.k8s.io/v1", "resourceclaims"}; }
inline Collection ResourceSlices() { return {"/apis/resource.k8s.io/v1", "resourceslices"}; }
inline Collection NodeResourceTopologies() { return {"/apis/topology.node.k8s.io/v1alpha2", "noderesourcetopologies"}; }
inline Collection MutatingWebhookConfigurations() {
  return {"/apis/admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations"};
}

}  // namespace assay::kube
