#include "tests/lab/control_plane.h"

#include <algorithm>
#include <iterator>

#include "lib/base/json.h"
#include "tests/lab/running_webhook.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr std::string_view kAuditPolicy = R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [lab, "system:apiserver"]}
- {level: None, userGroups: ["system:nodes"]}
- {level: Metadata}
)";

constexpr std::string_view kControllers =
    "garbage-collector-controller,namespace-controller,serviceaccount-controller,resourceclaim-controller,"
    "daemonset-controller,deployment-controller,replicaset-controller,root-ca-certificate-publisher-controller,"
    "clusterrole-aggregation-controller,validatingadmissionpolicy-status-controller";

std::string RandomToken() { return std::string(Trim(MustRun({"openssl", "rand", "-hex", "16"}))); }

Value Named(const std::string& name) { return Value::Map({{"metadata", Value::Map({{"name", name}})}}); }

}  // namespace

ControlPlane::ControlPlane(ControlPlaneOptions options)
    : options_(std::move(options)),
      admin_token_(RandomToken()),
      lab_token_(RandomToken()),
      audit_log_(files_.Path("audit.log")) {
  const std::string clients = "http://" + etcd_port_.address();
  const std::string peers = "http://" + etcd_peer_port_.address();
  Launch(etcd_, {"etcd", "--data-dir=" + files_.Path("etcd"), "--unsafe-no-fsync", "--listen-client-urls=" + clients,
                 "--advertise-client-urls=" + clients, "--listen-peer-urls=" + peers,
                 "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers});
  WriteCredentials();
  etcd_->Await(
      [&] { return Must(RunProcess({{"curl", "-q", "-sf", "--noproxy", "*", clients + "/version"}})).exit_code == 0; });
  StartApiServer();
  CreateNamespace("default");
}

ControlPlane::~ControlPlane() = default;

ControlPlane& ControlPlane::Shared() {
  static ControlPlane shared;
  return shared;
}

std::string ControlPlane::MissingPrograms() {
  std::vector<std::string> missing = {"etcd",    "kube-apiserver", "kube-scheduler", "kube-controller-manager",
                                      "kubectl", "helm",           "promtool",       "openssl",
                                      "curl",    "setpriv",        "prometheus"};
  std::erase_if(missing, OnPath);
  if (missing.empty()) return "";
  return fmt::format("the cluster tier needs {} on PATH; `./dev test cluster` installs them", Join(missing, ", "));
}

void ControlPlane::Launch(std::optional<Service>& service, std::vector<std::string> arguments) const {
  const std::string log = files_.Path(arguments.front() + ".log");
  if (arguments.front() != "etcd") arguments.push_back("--feature-gates=" + options_.feature_gates);
  service.reset();
  // Memory is cheaper here than the time that Go spends on collecting it. etcd 3.4 asks for consent on arm64.
  service.emplace(std::move(arguments), log, StringMap{{"GOGC", "300"}, {"ETCD_UNSUPPORTED_ARCH", "arm64"}});
}

void ControlPlane::IssueCertificate(const std::string& stem, const std::string& subject,
                                    const std::string& extension) const {
  std::vector<std::string> command = {"openssl", "req", "-x509", "-noenc", "-days", "30", "-subj", subject};
  command.insert(command.end(), {"-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", extension});
  command.insert(command.end(), {"-keyout", files_.Path(stem + ".key"), "-out", files_.Path(stem + ".crt")});
  if (stem != "ca") {
    command.insert(command.end(),
                   {"-CA", ca_path(), "-CAkey", files_.Path("ca.key"), "-addext", "basicConstraints=CA:FALSE"});
  }
  MustRun(std::move(command));
}

void ControlPlane::WriteCredentials() {
  IssueCertificate("ca", "/CN=lab-ca", "keyUsage=keyCertSign");
  // The last two are this server as an emulated node and its pods see it.
  IssueCertificate("server", "/CN=lab-server", "subjectAltName=IP:127.0.0.1,DNS:localhost,IP:10.0.2.2,IP:10.96.0.1");
  files_.Write("tokens.csv",
               fmt::format("{},admin,admin,system:masters\n{},lab,lab,system:masters\n", admin_token_, lab_token_));
  files_.Write("audit-policy.yaml", kAuditPolicy);
  lab_kubeconfig_ = WriteKubeconfig(Value::Map({{"token", lab_token_}}));
  Must(ReplaceFile(kubeconfig(), Must(ReadFile(WriteKubeconfig(Value::Map({{"token", admin_token_}})), kMiB)), 0600));
}

std::string ControlPlane::WriteKubeconfig(const Value& user) {
  constexpr std::string_view kFormat = R"(apiVersion: v1
kind: Config
current-context: lab
contexts: [{{name: lab, context: {{cluster: lab, user: lab}}}}]
clusters: [{{name: lab, cluster: {{server: "{}", certificate-authority-data: {}}}}}]
users: [{{name: lab, user: {}}}]
)";
  return files_.Write(fmt::format("{}.kubeconfig", serial_++),
                      fmt::format(kFormat, server(), EncodeBase64(files_.Read("ca.crt")), ToJson(user)), 0600);
}

std::string ControlPlane::CertificateKubeconfig(const std::string& user, const std::string& group) {
  IssueCertificate("client", fmt::format("/O={}/CN={}", group, user), "extendedKeyUsage=clientAuth");
  return WriteKubeconfig(Value::Map({{"client-certificate-data", EncodeBase64(files_.Read("client.crt"))},
                                     {"client-key-data", EncodeBase64(files_.Read("client.key"))}}));
}

void ControlPlane::StopApiServer() { api_server_.reset(); }

void ControlPlane::StartApiServer() {
  if (api_server_) return;
  const std::string key = files_.Path("server.key");
  std::vector<std::string> command = {
      "kube-apiserver", "--etcd-servers=http://" + etcd_port_.address(), "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", fmt::format("--secure-port={}", port()),
      "--tls-cert-file=" + files_.Path("server.crt"), "--tls-private-key-file=" + key, "--client-ca-file=" + ca_path(),
      "--token-auth-file=" + files_.Path("tokens.csv"), "--service-account-key-file=" + files_.Path("server.crt"),
      "--service-account-signing-key-file=" + key, "--service-account-issuer=https://kubernetes.default.svc",
      "--service-cluster-ip-range=10.96.0.0/16", "--authorization-mode=Node,RBAC",
      "--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
      // A webhook's Service then fails at once for want of endpoints, and its address is never dialled.
      "--enable-aggregator-routing",
      // Its not-ready taint is lifted by the node lifecycle controller, which does not run here.
      "--disable-admission-plugins=TaintNodesByCondition", "--allow-privileged",
      "--kubelet-preferred-address-types=Hostname", "--audit-policy-file=" + files_.Path("audit-policy.yaml"),
      "--audit-log-path=" + audit_log_.path(), "--audit-log-maxsize=4096", "--profiling=false"};
  // With that gate, the scheduler of Kubernetes 1.34 waits for DeviceTaintRules before it does anything.
  if (options_.feature_gates.find("DRADeviceTaints=true") != std::string::npos) {
    command.emplace_back("--runtime-config=resource.k8s.io/v1alpha3=true");
  }
  std::ranges::copy(options_.api_server_flags, std::back_inserter(command));
  Launch(api_server_, std::move(command));
  api_server_->Await([this] { return Call({.path = "/readyz"}).ok(); });
}

void ControlPlane::StartScheduler(const std::string& configuration) {
  if (scheduler_ && configuration == scheduler_configuration_) return;
  scheduler_configuration_ = configuration;
  constexpr std::string_view kFormat = R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {{leaderElect: false}}
clientConnection: {{kubeconfig: "{}", qps: 5000, burst: 5000}}
{})";
  const std::string file = files_.Write("scheduler.yaml", fmt::format(kFormat, lab_kubeconfig_, configuration));
  const LoopbackPort health;
  Launch(scheduler_, {"kube-scheduler", "--config=" + file, "--bind-address=127.0.0.1",
                      fmt::format("--secure-port={}", health.number()), "--tls-cert-file=" + files_.Path("server.crt"),
                      "--tls-private-key-file=" + files_.Path("server.key")});
  const std::string url = fmt::format("https://{}/readyz", health.address());
  scheduler_->Await([&] {
    return Must(RunProcess({{"curl", "-q", "-sf", "--noproxy", "*", "--cacert", ca_path(), url}})).exit_code == 0;
  });
}

void ControlPlane::StopScheduler() { scheduler_.reset(); }

void ControlPlane::StartControllers() {
  if (controllers_) return;
  Launch(controllers_, {"kube-controller-manager", "--kubeconfig=" + lab_kubeconfig_, "--leader-elect=false",
                        "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500", "--root-ca-file=" + ca_path(),
                        fmt::format("--controllers={}", kControllers)});
  controllers_->Await([this] { return Find("/api/v1/namespaces/default/configmaps/kube-root-ca.crt").has_value(); });
}

ApiReply ControlPlane::Call(const ApiCall& call) const {
  ProcessSpec curl{.arguments = {"curl", "-q", "-sg", "--noproxy", "*", "--cacert", ca_path(), "--request", call.method,
                                 "--oauth2-bearer", call.token.empty() ? lab_token_ : call.token, "--write-out",
                                 "%{stderr}%{http_code}", server() + call.path},
                   .deadline = std::chrono::minutes(2),
                   .max_output_bytes = 256 * kMiB};
  if (!call.body.is_null()) {
    const std::string_view usual = call.method == "PATCH" ? "application/merge-patch+json" : "application/json";
    const std::string header = fmt::format("Content-Type: {}", call.content_type.empty() ? usual : call.content_type);
    curl.arguments.insert(curl.arguments.end(), {"--header", header, "--data-binary", "@-"});
    curl.input = ToJson(call.body);
  }
  const ProcessResult result = Must(RunProcess(curl));
  const DocumentLimits limits{.bytes = curl.max_output_bytes, .values = curl.max_output_bytes};
  return {ParseInteger<int>(result.errors).value_or(0),
          ParseJson(result.output, call.path, limits).value_or(Value(result.output))};
}

Value ControlPlane::Expect(const ApiCall& call, int tolerated_code) const {
  ApiReply reply = Call(call);
  if (reply.ok()) return std::move(reply.body);
  if (reply.code != 0 && reply.code == tolerated_code) return {};
  throw std::runtime_error(fmt::format("{} {}: {} {}", call.method, call.path, reply.code, ToJson(reply.body)));
}

Value ControlPlane::Get(const std::string& path) const { return Expect({.path = path}); }

std::optional<Value> ControlPlane::Find(const std::string& path) const {
  Value object = Expect({.path = path}, 404);
  return object.is_null() ? std::nullopt : std::optional(std::move(object));
}

Value ControlPlane::Create(const std::string& collection, const Value& object) const {
  return Expect({"POST", collection, object});
}

Value ControlPlane::MergePatch(const std::string& path, const Value& patch) const {
  return Expect({"PATCH", path, patch});
}

void ControlPlane::Delete(const std::string& path) const {
  Expect({"DELETE", path, Value::Map({{"gracePeriodSeconds", 0}})}, 404);
}

std::string ControlPlane::Kubectl(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig=" + lab_kubeconfig_, "--cache-dir=" + files_.Path("cache")});
  return MustRun(std::move(arguments), std::move(input));
}

std::string ControlPlane::Helm(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(),
                   {"env", "KUBECACHEDIR=" + files_.Path("cache"), "helm", "--kubeconfig=" + lab_kubeconfig_});
  return MustRun(std::move(arguments), std::move(input));
}

Value ControlPlane::CreateNode(const std::string& name, const StringMap& labels) const {
  Value node = Yaml(R"(
status:
  capacity: &resources {cpu: "16", memory: 64Gi, ephemeral-storage: 100Gi, pods: "110"}
  allocatable: *resources
  conditions: [{type: Ready, status: "True", reason: KubeletReady}])");
  StringMap all = labels;
  all.insert({{"kubernetes.io/hostname", name}, {"kubernetes.io/os", "linux"}});
  node.At("metadata") = Value::Map({{"name", name}, {"labels", all}});
  return Create("/api/v1/nodes", node);
}

void ControlPlane::CreateNamespace(const std::string& name) const {
  Expect({"POST", "/api/v1/namespaces", Named(name)}, 409);
  Expect({"POST", fmt::format("/api/v1/namespaces/{}/serviceaccounts", name), Named("default")}, 409);
}

void ControlPlane::CreatePriorityClass(const Value& priority_class) const {
  Value pod = Yaml("{metadata: {name: priority-probe}, spec: {containers: [{name: none, image: none}]}}");
  pod.At("spec").At("priorityClassName") =
      Create("/apis/scheduling.k8s.io/v1/priorityclasses", priority_class)["metadata"]["name"];
  const bool is_known = Eventually([&] {
    const ApiReply reply = Call({"POST", "/api/v1/namespaces/default/pods?dryRun=All", pod});
    return reply.body["message"].text().find("no PriorityClass") == std::string::npos;
  });
  if (!is_known) throw std::runtime_error("admission does not see " + ToJson(priority_class));
}

void ControlPlane::InstallManifests() {
  if (webhook_) return;
  Kubectl({"apply", "--filename", SourcePath("daemonset/manifests/assay.yaml")});
  webhook_ = std::make_unique<RunningWebhook>(*this);
  AwaitPolicy("assay", "assay");
}

void ControlPlane::AwaitPolicy(const std::string& space, const std::string& account) const {
  // A token of no pod may write no slice, by the policy that is installed last.
  const Value grant =
      Create(fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", space, account), Value::Map());
  const ApiCall probe = {.method = "POST",
                         .path = "/apis/resource.k8s.io/v1/resourceslices?dryRun=All",
                         .body = Yaml("{metadata: {name: probe}, spec: {driver: assay.node, nodeName: probe, "
                                      "pool: {name: probe, resourceSliceCount: 1}}}"),
                         .token = grant["status"]["token"].text()};
  ApiReply reply;
  const bool in_force = Eventually([&] {
    reply = Call(probe);
    return reply.code == 404 || reply.body["message"].text().find("ValidatingAdmissionPolicy") != std::string::npos;
  });
  if (!in_force) throw std::runtime_error("the admission policy is not in force: " + ToJson(reply.body));
}

void ControlPlane::InstallCrds() const {
  const std::string directory = SourcePath("daemonset/crds");
  Kubectl({"apply", "--filename", directory});
  Kubectl({"wait", "--for=condition=Established", "--timeout=2m", "--filename", directory});
}

std::string ControlPlane::PodToken(const std::string& space, const std::string& account,
                                   const std::string& node) const {
  const std::string prefix = "/api/v1/namespaces/" + space;
  Value pod = Yaml("{metadata: {generateName: token-holder-}, spec: {containers: [{name: none, image: none}]}}");
  pod.At("spec").At("nodeName") = node;
  pod.At("spec").At("serviceAccountName") = account;
  Value request = Yaml("spec: {expirationSeconds: 86400, boundObjectRef: {apiVersion: v1, kind: Pod}}");
  request.At("spec").At("boundObjectRef").At("name") = Create(prefix + "/pods", pod)["metadata"]["name"];
  return Create(fmt::format("{}/serviceaccounts/{}/token", prefix, account), request)["status"]["token"].text();
}

std::string ControlPlane::DaemonToken(const std::string& node) {
  InstallManifests();
  return PodToken("assay", "assay", node);
}

std::string ControlPlane::DaemonKubeconfig(const std::string& node) {
  return WriteKubeconfig(Value::Map({{"token", DaemonToken(node)}}));
}

std::vector<AuditRecord> ControlPlane::RequestsOf(const std::string& node) {
  std::vector<AuditRecord> records = Requests();
  std::erase_if(records, [&](const AuditRecord& record) { return record.node != node; });
  return records;
}

std::vector<AuditRecord> ControlPlane::WritesOf(const std::string& node) {
  std::vector<AuditRecord> records = RequestsOf(node);
  std::erase_if(records, [](const AuditRecord& record) { return !record.is_write(); });
  return records;
}

}  // namespace assay::test
