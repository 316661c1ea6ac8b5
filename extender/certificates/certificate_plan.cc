#include "extender/certificates/certificate_plan.h"

#include "extender/certificates/secret_data.h"

namespace assay::certificates {
namespace {

using std::chrono::days;

constexpr days kAuthorityLifetime(3 * 365);
constexpr days kAuthorityRenewal(365);
constexpr days kServerLifetime(90);
constexpr days kServerRenewal(30);
constexpr int kSecretFormat = 1;

}  // namespace

Result<WebhookCertificates> Renew(WebhookCertificates current, const std::vector<std::string>& names,
                                  WallClock::time_point now) {
  const auto left = [now](const KeyPair& pair) { return ExpiryOf(pair).value_or(now) - now; };
  if (left(current.authority) < kAuthorityRenewal) {
    current.previous_authority = left(current.authority) > days(0) ? current.authority.certificate : "";
    ASSAY_ASSIGN(current.authority, MakeAuthority(now, kAuthorityLifetime));
  }
  const bool authority_is_new = left(current.authority) > kAuthorityLifetime - days(1);
  if (left(current.server) < (authority_is_new ? days(2) : kServerRenewal) ||
      !VerifyCertificate(current.trusted(), current.server.certificate, names)) {
    ASSAY_ASSIGN(current.server, MakeServerCertificate(current.authority, names, now, kServerLifetime));
  }
  return current;
}

Result<WebhookCertificates> FromSecretData(const StringMap& data) {
  if (ParseInteger<int>(FileOfSecret(data, "version")).value_or(kSecretFormat) > kSecretFormat) {
    return Invalid("it was written by a newer release; delete its data to start over");
  }
  return WebhookCertificates{{FileOfSecret(data, "ca.crt"), FileOfSecret(data, "ca.key")},
                             FileOfSecret(data, "previous-ca.crt"),
                             {FileOfSecret(data, "tls.crt"), FileOfSecret(data, "tls.key")}};
}

StringMap ToSecretData(const WebhookCertificates& certificates) {
  StringMap data = {{"version", std::to_string(kSecretFormat)},   {"ca.crt", certificates.authority.certificate},
                    {"ca.key", certificates.authority.key},       {"previous-ca.crt", certificates.previous_authority},
                    {"tls.crt", certificates.server.certificate}, {"tls.key", certificates.server.key}};
  for (auto& [key, text] : data) text = EncodeBase64(text);
  return data;
}

}  // namespace assay::certificates
