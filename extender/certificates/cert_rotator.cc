#include "extender/certificates/cert_rotator.h"

#include <poll.h>

#include <array>
#include <memory>

#include "extender/certificates/certificate_plan.h"
#include "lib/base/log.h"
#include "lib/http/url.h"

namespace assay::certificates {
namespace {

// The name by which the API server calls the webhook.
std::string HostOf(const kube::Webhook& webhook) {
  if (const auto url = http::ParseUrl(webhook.url)) return std::string(Trim(url->host, "[]"));
  return fmt::format("{}.{}.svc", webhook.service_name, webhook.service_namespace);
}

// The one object that an informer follows. Null until it has been listed.
template <class T>
Result<std::shared_ptr<const T>> OnlyObjectOf(const kube::Informer<T>& informer, std::string_view kind,
                                              const std::string& name) {
  const auto seen = informer.Get();
  if (seen.state != kube::SyncState::kSynced) return nullptr;
  if (seen.objects.empty()) return Unavailable("there is no {} named {}; the chart makes it", kind, name);
  return seen.objects.begin()->second;
}

}  // namespace

CertRotator::CertRotator(kube::Client& client, metrics::Registry& metrics, CertRotatorOptions options)
    : client_(client),
      metrics_(metrics),
      options_(std::move(options)),
      secrets_(kube::Secrets().InNamespace(options_.in_namespace)),
      secret_(client, secrets_.Named(options_.secret), kube::ParseSecret, [this] { Enqueue(); }) {
  const auto enqueue = [this] { Enqueue(); };
  if (const auto* webhook = std::get_if<WebhookPeer>(&options_.peer)) {
    configuration_.emplace(client, kube::MutatingWebhookConfigurations().Named(webhook->configuration),
                           kube::ParseWebhookConfiguration, enqueue);
  } else {
    const std::string& name = std::get<MutualTlsPeer>(options_.peer).secret;
    peer_secret_.emplace(client, secrets_.Named(name), kube::ParseSecret, enqueue);
  }
  constructed_ = true;
  Enqueue();
}

bool CertRotator::AwaitFiles(const Wakeup& stop) const {
  std::array<pollfd, 2> sources = {{{stop.fd(), POLLIN, 0}, {has_files_.fd(), POLLIN, 0}}};
  while (!stop.raised() && !has_files_.raised()) poll(sources.data(), sources.size(), -1);
  return !stop.raised();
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
    LogWarning("the certificate in Secret {}: {}", options_.secret, reconciled.error().message);
    last_logged_ = reconciled.error();
  }
  return WorkQueue::Outcome::kRetry;
}

Status CertRotator::Reconcile(const Wakeup& stop) {
  ASSAY_ASSIGN(const auto own, OnlyObjectOf(secret_, "Secret", options_.secret));
  if (!own) return {};
  const auto settle = [&](const auto& peer) { return Settle(*own, peer, stop); };
  ASSAY_ASSIGN(const std::optional<TlsIdentity> identity, std::visit(settle, options_.peer));
  return identity && *identity != written_ ? WriteFiles(*identity) : Status();
}

CertRotator::Settled CertRotator::Settle(const kube::Secret& own, const WebhookPeer& peer, const Wakeup& stop) {
  ASSAY_ASSIGN(const auto configuration,
               OnlyObjectOf(*configuration_, "MutatingWebhookConfiguration", peer.configuration));
  if (!configuration) return std::nullopt;
  StringSet hosts;
  for (const kube::Webhook& webhook : configuration->webhooks) hosts.insert(HostOf(webhook));
  ASSAY_ASSIGN(const WebhookCertificates stored, FromSecretData(own.data));
  ASSAY_ASSIGN(const WebhookCertificates next, Renew(stored, {hosts.begin(), hosts.end()}, WallClock::now()));
  if (next != stored) {
    ASSAY_TRY(Store(own, ToSecretData(next), stop));
    return std::nullopt;
  }
  ASSAY_TRY(InjectCaBundle(*configuration, stored.trusted(), stop));
  return TlsIdentity{stored.server, stored.trusted()};
}

CertRotator::Settled CertRotator::Settle(const kube::Secret& own, const MutualTlsPeer& peer, const Wakeup& stop) {
  const auto found = OnlyObjectOf(*peer_secret_, "Secret", peer.secret);
  // An admin may delete the peer's Secret once it has been copied.
  TlsIdentity current = TlsIdentityFrom(own.data);
  if (!found && ExpiryOf(current.pair) > WallClock::now()) return current;
  ASSAY_ASSIGN(const auto other, found);
  if (!other) return std::nullopt;
  const bool serves = peer.role == MutualTlsPeer::Role::kClient;
  const kube::Secret& server = serves ? own : *other;
  const kube::Secret& client = serves ? *other : own;
  const MutualTls stored{TlsIdentityFrom(server.data), TlsIdentityFrom(client.data)};
  ASSAY_ASSIGN(const MutualTls next, NextMutualTls(stored, peer.settings, WallClock::now()));
  if (next == stored) return current;
  if (next.server != stored.server) {
    ASSAY_TRY(Store(server, ToSecretData(next.server), stop));
  } else {
    ASSAY_TRY(Store(client, ToSecretData(next.client), stop));
  }
  return std::nullopt;
}

Status CertRotator::Store(const kube::Secret& secret, const StringMap& data, const Wakeup& stop) {
  ASSAY_TRY(Patch(secrets_, secret, Value::Map({{"data", data}}), stop));
  LogInfo("wrote certificates to Secret {}", secret.name);
  return {};
}

Status CertRotator::WriteFiles(const TlsIdentity& identity) {
  ASSAY_TRY(MakeDirectories(options_.directory));
  ASSAY_TRY(ReplaceFile(options_.directory + "/ca.crt", identity.trusted));
  ASSAY_TRY(ReplaceFile(options_.directory + "/tls.key", identity.pair.key, 0600));
  ASSAY_TRY(ReplaceFile(options_.directory + "/tls.crt", identity.pair.certificate));
  written_ = identity;
  metrics_.Set(options_.expiry, {}, static_cast<double>(WallClock::to_time_t(*ExpiryOf(identity.pair))));
  has_files_.Raise();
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
  return patch.is_null() ? Status()
                         : Patch(kube::MutatingWebhookConfigurations(), configuration, std::move(patch), stop);
}

Status CertRotator::Patch(const kube::Collection& collection, const kube::ObjectMeta& object, Value body,
                          const Wakeup& stop) {
  body.At("metadata").At("resourceVersion") = object.resource_version;
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kPatch,
                          .collection = collection,
                          .name = object.name,
                          .body = std::move(body),
                          .cancel = &stop}));
  return {};
}

}  // namespace assay::certificates
