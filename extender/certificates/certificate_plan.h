#pragma once

#include <string>
#include <vector>

#include "extender/certificates/x509.h"
#include "lib/base/text.h"

namespace assay::certificates {

// What the gate keeps in its Secret.
struct WebhookCertificates {
  KeyPair authority;
  // Stays trusted, so that replicas and API servers may learn of a new authority in any order.
  std::string previous_authority;
  KeyPair server;

  std::string trusted() const { return authority.certificate + previous_authority; }
  bool operator==(const WebhookCertificates&) const = default;
};

// The same if nothing is due. The server's certificate lasts 90 days and is renewed with 30 left. The authority lasts
// three years and is replaced with one left, and signs nothing on its first day that the last one's work can cover.
Result<WebhookCertificates> Renew(WebhookCertificates current, const std::vector<std::string>& names,
                                  WallClock::time_point now);

// To and from a Secret's `data`. What is missing or damaged is empty; a newer format is an error.
Result<WebhookCertificates> FromSecretData(const StringMap& data);
StringMap ToSecretData(const WebhookCertificates& certificates);

}  // namespace assay::certificates
