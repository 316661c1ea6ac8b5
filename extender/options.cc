#include "extender/options.h"

#include "lib/base/flags.h"
#include "lib/base/names.h"

namespace assay::extender {
namespace {

std::vector<Flag> ExtenderFlags() {
  return {{"listen", "ADDRESS", "for the scheduler's calls; 127.0.0.1:8888 by default"},
          {"metrics-listen", "ADDRESS", "for /metrics, /healthz and /readyz; :8081 by default, empty for none"},
          {"kubeconfig", "FILE", "how to reach the cluster; the pod's service account by default"},
          {"strategy", "pack|spread", "whether pods with cores fill nodes or spread over them; pack by default"},
          {"usual-handler", "NAME", "a runtime handler that nodes without assay have; runc by default; repeatable"},
          {"tls-cert", "FILE", "serve TLS with this certificate; read again when it changes"},
          {"tls-key", "FILE", "its key"},
          {"client-ca", "FILE", "callers with a certificate from this CA may bind"},
          {"client-name", "PATTERN", "only those with such a common name or DNS name may; repeatable"},
          {"require-client-cert", "", "refuse every call without such a certificate"},
          {"tls-secret", "NAME", "in place of those files, keep a certificate in this Secret, and require a client's"},
          {"client-secret", "NAME", "keep the scheduler's certificate in this one"},
          {"tls-name", "HOST", "the name by which the scheduler calls"},
          {"tls-directory", "DIR", "where the files of --tls-secret are written"},
          {"lease", "[NAMESPACE/]NAME", "the Lease that replicas compete for; assay-extender by default"},
          {"follow-lease", "[NAMESPACE/]NAME", "do not compete: serve while this host's scheduler holds that Lease"},
          {"scheduler-name", "NAME", "the scheduler that is to call; default-scheduler by default"},
          {"only-required-cores", "", "expect calls only for pods that require cores"},
          {"image-config", "FILE", "with --gate: keep pods to the platforms of their images"},
          {"immediate-allocation", "", "be the controller for immediate claims; see --immediate-allocation --help"},
          {"gate", "", "be the admission webhook in place of an extender; see --gate --help"}};
}

Result<LeaseName> ParseLeaseName(std::string_view flag, const std::string& text) {
  const auto parts = Cut(text, '/');
  LeaseName lease = parts ? LeaseName{std::string(parts->first), std::string(parts->second)} : LeaseName{"", text};
  if ((parts && !IsDnsLabel(lease.in_namespace)) || !IsDnsSubdomain(lease.name + "-calls")) {
    return Fail(Error::Kind::kUsage, "--{} {} is not a Lease; write NAME or NAMESPACE/NAME", flag, Quoted(text));
  }
  return lease;
}

Status ReadKeptCertificates(const Arguments& arguments, ServiceOptions& service) {
  const KeptCertificates kept{arguments.Get("tls-secret").value_or(""), arguments.Get("client-secret").value_or(""),
                              arguments.Get("tls-name").value_or(""), arguments.Get("tls-directory").value_or("")};
  if (!IsDnsSubdomain(kept.server_secret) || !IsDnsSubdomain(kept.client_secret) || !IsDnsSubdomain(kept.host) ||
      kept.server_secret == kept.client_secret || kept.directory.empty()) {
    return Fail(Error::Kind::kUsage,
                "--tls-secret and --client-secret must name two Secrets, and need --tls-name HOST and --tls-directory");
  }
  for (const std::string_view flag : {"tls-cert", "tls-key", "client-ca"}) {
    if (arguments.Has(flag)) return Fail(Error::Kind::kUsage, "give --{} or --tls-secret, not both", flag);
  }
  service.kept_certificates = kept;
  service.tls = {kept.directory + "/tls.crt", kept.directory + "/tls.key", kept.directory + "/ca.crt", true};
  return {};
}

Status ReadTls(const Arguments& arguments, ServiceOptions& service) {
  service.client_names = arguments.GetAll("client-name");
  for (const std::string_view flag : {"tls-secret", "client-secret", "tls-name", "tls-directory"}) {
    if (arguments.Has(flag)) return ReadKeptCertificates(arguments, service);
  }
  constexpr auto kNeeds = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"tls-cert", "tls-key"},
      {"tls-key", "tls-cert"},
      {"client-ca", "tls-cert"},
      {"client-name", "client-ca"},
      {"require-client-cert", "client-ca"},
  });
  for (const auto& [flag, needed] : kNeeds) {
    if (arguments.Has(flag) && arguments.Get(needed).value_or("").empty()) {
      return Fail(Error::Kind::kUsage, "--{} needs --{}", flag, needed);
    }
  }
  if (!arguments.Has("tls-cert")) return {};
  service.tls = {*arguments.Get("tls-cert"), *arguments.Get("tls-key"), arguments.Get("client-ca").value_or(""),
                 arguments.Has("require-client-cert")};
  return {};
}

Status ReadPolicy(const Arguments& arguments, Policy& policy) {
  const std::string strategy = arguments.Get("strategy").value_or("pack");
  if (strategy != "pack" && strategy != "spread") {
    return Fail(Error::Kind::kUsage, "--strategy is {}; write pack or spread", Quoted(strategy));
  }
  policy.strategy = strategy == "pack" ? Strategy::kPack : Strategy::kSpread;
  const std::vector<std::string> handlers = arguments.GetAll("usual-handler");
  if (!handlers.empty()) policy.usual_handlers = {handlers.begin(), handlers.end()};
  return {};
}

}  // namespace

Result<Options> ParseOptions(const std::vector<std::string>& words) {
  const Program program{"assay-extender", "[FLAGS]",
                        "Tells kube-scheduler where a pod's cores, runtime handler and devices fit.", ExtenderFlags()};
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, program));
  if (!line.message.empty()) return Options{.message = line.message};
  const Arguments& arguments = line.arguments;
  Options options{.kubeconfig = arguments.Get("kubeconfig"), .has_image_config = arguments.Has("image-config")};
  ServiceOptions& service = options.service;
  service.listen = arguments.Get("listen").value_or(service.listen);
  service.metrics_listen = arguments.Get("metrics-listen").value_or(service.metrics_listen);
  ManagedPods& managed = service.managed_pods;
  managed.scheduler_name = arguments.Get("scheduler-name").value_or(managed.scheduler_name);
  managed.only_required_cores = arguments.Has("only-required-cores");
  ASSAY_ASSIGN(service.lease, ParseLeaseName("lease", arguments.Get("lease").value_or("assay-extender")));
  if (const auto followed = arguments.Get("follow-lease")) {
    ASSAY_ASSIGN(service.followed_lease, ParseLeaseName("follow-lease", *followed));
  }
  ASSAY_TRY(ReadTls(arguments, service));
  ASSAY_TRY(ReadPolicy(arguments, service.policy));
  return options;
}

}  // namespace assay::extender
