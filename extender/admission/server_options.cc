#include "extender/admission/server_options.h"

#include <bit>

#include "lib/base/file.h"
#include "lib/base/flags.h"
#include "lib/base/names.h"

namespace assay::admission {
namespace {

Program GateProgram() {
  const std::vector<Flag> flags = {
      {"gate", "", "run as the webhook"},
      {"latch", "", "latch the containers that require cores"},
      {"cores-as-claims", "", "some nodes offer cores as claims, so follow the pods with claims too"},
      {"min-page-kib", "KIB", "size every latch for at least such pages; 4 by default"},
      {"daemon-selector", "SELECTOR", "the labels of the daemon's pods, in the same namespace"},
      {"mark", "", "mark the pods that the extender must check"},
      {"scheduler-name", "NAME", "give the default scheduler's pods to this scheduler"},
      {"image-config", "FILE", "keep pods to the platforms of their images, with these settings"},
      {"node-tls-secrets", "NAME", "keep the certificates for lookups by the daemons in NAME-server and NAME-client"},
      {"kubeconfig", "FILE", "how to reach the cluster; the pod's service account by default"},
      {"namespace", "NAME", "of the Lease and the Secret; that of the credentials by default"},
      {"name", "NAME", "of the Lease, the Secret and the MutatingWebhookConfiguration; assay-gate by default"},
      {"listen", "ADDRESS", "for the API server; :8443 by default"},
      {"metrics-listen", "ADDRESS", "for /metrics, /healthz and /readyz; :8081 by default"},
      {"tls-directory", "DIR", "where tls.crt and tls.key are kept; /run/assay-gate by default"},
      {"external-certificate", "", "someone else keeps those files and the webhook's caBundle"},
      {"lease-duration", "DURATION", "how long after the leader stops another takes over; 15s by default"}};
  return {"assay-extender", "--gate [FLAGS]",
          "The admission webhook: latches required cores, marks pods for the extender, and checks images.", flags};
}

Result<std::chrono::seconds> ParseLeaseDuration(const std::string& text) {
  const auto duration = ParseDuration(text);
  if (!duration || *duration < std::chrono::seconds(2) || *duration > std::chrono::minutes(10)) {
    return Fail(Error::Kind::kUsage, "--lease-duration is {}; give a duration from 2s to 10m", Quoted(text));
  }
  return std::chrono::ceil<std::chrono::seconds>(*duration);
}

Result<MutationSettings> ReadMutationSettings(const Arguments& flags) {
  MutationSettings settings{.own_namespace = flags.Get("namespace").value_or(""),
                            .mark = flags.Has("mark"),
                            .latch = flags.Has("latch"),
                            .cores_as_claims = flags.Has("cores-as-claims"),
                            .scheduler_name = flags.Get("scheduler-name").value_or("")};
  if (flags.Has("scheduler-name") && !IsDnsSubdomain(settings.scheduler_name)) {
    return Fail(Error::Kind::kUsage, "--scheduler-name {} is not a valid scheduler name",
                Quoted(settings.scheduler_name));
  }
  if (const auto text = flags.Get("min-page-kib")) {
    const size_t bytes = ParseInteger<uint8_t>(*text).value_or(0) * kKiB;
    if (!std::has_single_bit(bytes) || bytes < kMinPageBytes || bytes > kMaxPageBytes) {
      return Fail(Error::Kind::kUsage, "--min-page-kib is {}; write 4, 16 or 64", Quoted(*text));
    }
    settings.min_page_bytes = bytes;
  }
  return settings;
}

}  // namespace

Result<ServerOptions> ParseServerOptions(const std::vector<std::string>& words) {
  ASSAY_ASSIGN(const CommandLine line, ParseCommandLine(words, GateProgram()));
  if (!line.message.empty()) return ServerOptions{.message = line.message};
  const Arguments& flags = line.arguments;
  if (!flags.Has("latch") && !flags.Has("mark") && !flags.Has("scheduler-name") && !flags.Has("image-config")) {
    return Fail(Error::Kind::kUsage, "--gate needs --latch, --mark, --scheduler-name or --image-config FILE");
  }
  ServerOptions options{.kubeconfig = flags.Get("kubeconfig"),
                        .external_certificate = flags.Has("external-certificate"),
                        .image_config = flags.Get("image-config")};
  options.name = flags.Get("name").value_or(options.name);
  if (!IsDnsSubdomain(options.name)) {
    return Fail(Error::Kind::kUsage, "--name {} is not a valid object name", Quoted(options.name));
  }
  options.node_tls_secrets = flags.Get("node-tls-secrets");
  if (options.node_tls_secrets && (!options.image_config || !IsDnsSubdomain(*options.node_tls_secrets + "-server"))) {
    return Fail(Error::Kind::kUsage, "--node-tls-secrets needs --image-config, and the start of two Secrets' names");
  }
  options.listen = flags.Get("listen").value_or(options.listen);
  options.metrics_listen = flags.Get("metrics-listen").value_or(options.metrics_listen);
  options.tls_directory = flags.Get("tls-directory").value_or(options.tls_directory);
  options.daemon_selector = flags.Get("daemon-selector").value_or(options.daemon_selector);
  if (const auto text = flags.Get("lease-duration")) {
    ASSAY_ASSIGN(options.lease_duration, ParseLeaseDuration(*text));
  }
  ASSAY_ASSIGN(options.mutations, ReadMutationSettings(flags));
  return options;
}

}  // namespace assay::admission
