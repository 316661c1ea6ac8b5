#pragma once

#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/flags.h"
#include "lib/base/value.h"
#include "tests/lab/audit_log.h"
#include "tests/lab/service.h"
#include "tests/support/tree.h"

namespace assay::test {

class RunningWebhook;

struct ControlPlaneOptions {
  // For every component: "DRAConsumableCapacity=true,...".
  std::string feature_gates;
  // Such as "--runtime-config=resource.k8s.io/v1=false".
  std::vector<std::string> api_server_flags;
};

struct ApiCall {
  std::string method = "GET";
  // With the query: "/api/v1/nodes/a?dryRun=All".
  std::string path;
  // Sent as JSON, and in a PATCH as a merge patch unless `content_type` is set.
  Value body;
  std::string content_type;
  // Empty for the lab's own, which may do anything.
  std::string token;
};

struct ApiReply {
  // 0 if the server could not be reached.
  int code = 0;
  // A body that is no JSON is a string.
  Value body;

  bool ok() const { return code >= 200 && code < 300; }
};

// A real etcd and kube-apiserver on loopback, and on demand a scheduler and controller manager. Failures are thrown.
// Nodes have no kubelet, and stay as they are written. Start components from the main thread: see Service.
class ControlPlane {
 public:
  explicit ControlPlane(ControlPlaneOptions options = {});
  ~ControlPlane();
  // Started at its first use. Its users keep apart by their objects' names, and leave the API server running.
  static ControlPlane& Shared();
  // The programs that the lab needs and PATH lacks, for a message; empty if there are none.
  static std::string MissingPrograms();

  // It is killed, and comes back on the same port with the same objects.
  void StopApiServer();
  void StartApiServer();
  // `configuration` is YAML with further keys of KubeSchedulerConfiguration. Restarts it if that has changed.
  void StartScheduler(const std::string& configuration = "");
  void StopScheduler();
  // Garbage collection, namespaces, service accounts, resource claims and workloads; no node lifecycle.
  void StartControllers();

  const ControlPlaneOptions& options() const { return options_; }
  int port() const { return api_port_.number(); }
  std::string server() const { return "https://" + api_port_.address(); }
  std::string ca_path() const { return files_.Path("ca.crt"); }
  // Of the user "admin", who may do anything, and whose requests are audited.
  std::string kubeconfig() const { return files_.Path("admin.kubeconfig"); }
  const std::string& admin_token() const { return admin_token_; }
  // The path of a new kubeconfig for this server, with `user` as its `users[0].user`.
  std::string WriteKubeconfig(const Value& user);
  // The path of a kubeconfig whose user has a client certificate, embedded.
  std::string CertificateKubeconfig(const std::string& user, const std::string& group = "system:masters");

  // These cost a tenth of a kubectl. Paths are the API's: "/api/v1/nodes/a".
  ApiReply Call(const ApiCall& call) const;
  Value Get(const std::string& path) const;
  // Nothing on 404.
  std::optional<Value> Find(const std::string& path) const;
  Value Create(const std::string& collection, const Value& object) const;
  Value MergePatch(const std::string& path, const Value& patch) const;
  // At once, without a grace period. A missing object is no error.
  void Delete(const std::string& path) const;

  // The standard output; they must exit with 0.
  std::string Kubectl(std::vector<std::string> arguments, std::string input = "") const;
  std::string Helm(std::vector<std::string> arguments, std::string input = "") const;

  // Ready and schedulable, with 16 CPUs, 64 GiB and room for 110 pods.
  Value CreateNode(const std::string& name, const StringMap& labels = {}) const;
  Value GetNode(const std::string& name) const { return Get("/api/v1/nodes/" + name); }
  // With the default service account that its pods need. One that exists is no error.
  void CreateNamespace(const std::string& name) const;
  // Waits until pods may name it: admission reads classes from a cache.
  void CreatePriorityClass(const Value& priority_class) const;

  // Applies the shipped manifests, once, runs their webhook, and waits until that and their admission policy are in
  // force. They hold no CRD. For the webhook of a Helm release, make a RunningWebhook.
  void InstallManifests();
  // The same wait, for the service account of a Helm release.
  void AwaitPolicy(const std::string& space, const std::string& account) const;
  // Applies the shipped CRDs, and waits until they are served.
  void InstallCrds() const;
  // A token of the daemon's service account, bound to a pod on that node. Installs the manifests first.
  std::string DaemonToken(const std::string& node);
  std::string DaemonKubeconfig(const std::string& node);
  // The same for any service account, such as that of a Helm release.
  std::string PodToken(const std::string& space, const std::string& account, const std::string& node) const;

  // Every request so far, in order, but those of this class and of Kubernetes' own components.
  std::vector<AuditRecord> Requests() { return audit_log_.Records(); }
  // Those made with a token bound to a pod on that node.
  std::vector<AuditRecord> RequestsOf(const std::string& node);
  std::vector<AuditRecord> WritesOf(const std::string& node);

 private:
  void WriteCredentials();
  void IssueCertificate(const std::string& stem, const std::string& subject, const std::string& extension) const;
  void Launch(std::optional<Service>& service, std::vector<std::string> arguments) const;
  Value Expect(const ApiCall& call, int tolerated_code = 0) const;

  ControlPlaneOptions options_;
  Tree files_;
  LoopbackPort etcd_port_;
  LoopbackPort etcd_peer_port_;
  LoopbackPort api_port_;
  std::string admin_token_;
  std::string lab_token_;
  std::string lab_kubeconfig_;
  AuditLog audit_log_;
  int serial_ = 0;
  std::string scheduler_configuration_;
  std::optional<Service> etcd_;
  std::optional<Service> api_server_;
  std::optional<Service> controllers_;
  std::optional<Service> scheduler_;
  // Of the manifests, once they are installed.
  std::unique_ptr<RunningWebhook> webhook_;
};

}  // namespace assay::test

// Skips a test that cannot have a control plane; with CI set, fails it.
#define REQUIRE_CLUSTER()                                                                             \
  if (const std::string missing = ::assay::test::ControlPlane::MissingPrograms(); !missing.empty()) { \
    if (::assay::Environment("CI")) GTEST_FAIL() << missing;                                          \
    std::cerr << "SKIPPED: " << missing << '\n';                                                      \
    GTEST_SKIP() << missing;                                                                          \
  }                                                                                                   \
  static_assert(true)
