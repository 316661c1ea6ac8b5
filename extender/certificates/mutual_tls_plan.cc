#include "extender/certificates/mutual_tls_plan.h"

#include "extender/certificates/secret_data.h"

namespace assay::certificates {
namespace {

constexpr std::chrono::days kMutualTlsLifetime(3650);

bool Trusts(const TlsIdentity& one, const TlsIdentity& other) {
  return VerifyCertificate(one.trusted, other.pair.certificate, {});
}

}  // namespace

Result<MutualTls> NextMutualTls(MutualTls current, const MutualTlsSettings& settings, WallClock::time_point now) {
  TlsIdentity& server = current.server;
  TlsIdentity& client = current.client;
  const auto is_due = [&](const TlsIdentity& end) {
    return ExpiryOf(end.pair).value_or(now) - now <= settings.renew_before;
  };
  if (is_due(server)) {
    ASSAY_ASSIGN(const KeyPair authority, MakeAuthority(now, kMutualTlsLifetime));
    ASSAY_ASSIGN(server.pair, MakeServerCertificate(authority, {settings.server_name}, now, kMutualTlsLifetime));
    server.trusted = authority.certificate;
    return current;
  }
  if (!is_due(client) && Trusts(client, server)) {
    if (Trusts(server, client)) return current;
    // A new client's list is its own CA and all that the server trusted.
    if (Trusts(client, client)) {
      server.trusted = client.trusted;
      return current;
    }
  }
  if (!Trusts(server, server)) {
    return Invalid("the server's ca.crt lacks the CA of its tls.crt; restore it, or empty the Secret to start afresh");
  }
  ASSAY_ASSIGN(const KeyPair authority, MakeAuthority(now, kMutualTlsLifetime));
  ASSAY_ASSIGN(client.pair, MakeClientCertificate(authority, settings.client_name, now, kMutualTlsLifetime));
  client.trusted = authority.certificate + server.trusted;
  return current;
}

TlsIdentity TlsIdentityFrom(const StringMap& data) {
  return {{FileOfSecret(data, "tls.crt"), FileOfSecret(data, "tls.key")}, FileOfSecret(data, "ca.crt")};
}

StringMap ToSecretData(const TlsIdentity& identity) {
  return {{"ca.crt", EncodeBase64(identity.trusted)},
          {"tls.crt", EncodeBase64(identity.pair.certificate)},
          {"tls.key", EncodeBase64(identity.pair.key)}};
}

}  // namespace assay::certificates
