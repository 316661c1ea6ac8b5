#include "extender/admission/cert_rotator.h"

#include "extender/admission/gate_metrics.h"
#include "lib/base/log.h"
#include "lib/http/url.h"

namespace assay::admission {
namespace {

// The name by which the API server calls the webhook.
std::string HostOf(const kube::Webhook& webhook) {
  if (const auto url = http::ParseUrl(webhook.url)) return std::string(Trim(url->host, "[]"));
  return fmt::format("{}.{}.svc", webhook.service_name, webhook.service_namespace);
}

}  // namespace

CertRotator::CertRotator(kube::Client& client, metrics::Registry& metrics, CertRotatorOptions options)
    : client_(client),
      metrics_(metrics),
      options_(std::move(options)),
      secrets_(kube::Secrets().InNamespace(options_.in_namespace).Named(options_.name)),
      configurations_(kube::MutatingWebhookConfigurations().Named(options_.name)),
      secret_(client, secrets_, kube::ParseSecret, [this] { Enqueue(); }),
      configuration_(client, configurations_, kube::ParseWebhookConfiguration, [this] { Enqueue(); }) {
  constructed_ = true;
  Enqueue();
}

void CertRotator::Enqueue(SteadyClock::time_point when) {
  if (constructed_) queue_.AddAt("certificates", when, [this](const Wakeup& stop) { return ReconcileAndLog(stop); });
}

WorkQueue::Outcome CertRotator::ReconcileAndLog(const Wakeup& stop) {
  const Status reconciled = Reconcile(stop);
  if (reconciled) {
    last_logged_.reset();
    Enqueue(SteadyClock::now() + std::chrono::hours(1));
    return WorkQueue::Outcome::kDone;
  }
  // A conflict is another replica doing the same.
  if (reconciled.error().kind != Error::Kind::kConflict && last_logged_ != reconciled.error()) {
    LogWarning("the webhook's certificate: {}", reconciled.error().message);
    last_logged_ = reconciled.error();
  }
  return WorkQueue::Outcome::kRetry;
}

Status CertRotator::Reconcile(const Wakeup& stop) {
  const auto secrets = secret_.Get();
  const auto configurations = configuration_.Get();
  if (secrets.state != kube::SyncState::kSynced || configurations.state != kube::SyncState::kSynced) return {};
  if (secrets.objects.empty() || configurations.objects.empty()) {
    return Unavailable("there is no {} named {}; the chart makes it",
                       secrets.objects.empty() ? "Secret" : "MutatingWebhookConfiguration", options_.name);
  }
  const kube::Secret& secret = *secrets.objects.begin()->second;
  const kube::WebhookConfiguration& configuration = *configurations.objects.begin()->second;
  StringSet hosts;
  for (const kube::Webhook& webhook : configuration.webhooks) hosts.insert(HostOf(webhook));
  const std::vector<std::string> names(hosts.begin(), hosts.end());

  const auto stored = FromSecretData(secret.data);
  if (!stored) return Within("Secret " + options_.name, stored.error());
  ASSAY_ASSIGN(const WebhookCertificates current, Renew(*stored, names, WallClock::now()));
  if (current != *stored) {
    ASSAY_TRY(Patch(secrets_, secret, Value::Map({{"data", ToSecretData(current)}}), stop));
    LogInfo("made a certificate for {}", Join(names, ", "));
    // All else follows from the stored Secret, when the watch brings it.
    return {};
  }
  ASSAY_TRY(InjectCaBundle(configuration, current.trusted(), stop));
  if (current.server != served_) {
    ASSAY_TRY(MakeDirectories(options_.directory));
    ASSAY_TRY(ReplaceFile(options_.directory + "/tls.key", current.server.key, 0600));
    ASSAY_TRY(ReplaceFile(options_.directory + "/tls.crt", current.server.certificate));
    served_ = current.server;
    metrics_.Set(kGateCertificateExpiry, {}, static_cast<double>(WallClock::to_time_t(*ExpiryOf(served_))));
  }
  ready_.Raise();
  return {};
}

Status CertRotator::InjectCaBundle(const kube::WebhookConfiguration& configuration, const std::string& bundle,
                                   const Wakeup& stop) {
  Value patch;
  for (const kube::Webhook& webhook : configuration.webhooks) {
    if (webhook.ca_bundle == bundle) continue;
    const Value client = Value::Map({{"caBundle", EncodeBase64(bundle)}});
    patch.At("webhooks").Append(Value::Map({{"name", webhook.name}, {"clientConfig", client}}));
  }
  return patch.is_null() ? Status() : Patch(configurations_, configuration, std::move(patch), stop);
}

Status CertRotator::Patch(const kube::Collection& collection, const kube::ObjectMeta& object, Value body,
                          const Wakeup& stop) {
  body.At("metadata").At("resourceVersion") = object.resource_version;
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kPatch,
                          .collection = collection,
                          .name = options_.name,
                          .body = std::move(body),
                          .cancel = &stop}));
  return {};
}

}  // namespace assay::admission
