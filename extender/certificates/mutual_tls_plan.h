#pragma once

#include <string>

#include "extender/certificates/x509.h"
#include "lib/base/text.h"

// The certificates of two programs that trust only each other. Each end has a Secret, which others may mount or copy.
// A CA signs one certificate and its key is then dropped, so neither Secret can make another.
namespace assay::certificates {

// What one end's Secret holds: tls.crt and tls.key, and ca.crt.
struct TlsIdentity {
  KeyPair pair;
  std::string trusted;

  bool operator==(const TlsIdentity&) const = default;
};

struct MutualTls {
  TlsIdentity server;
  TlsIdentity client;

  bool operator==(const MutualTls&) const = default;
};

struct MutualTlsSettings {
  std::string server_name;
  std::string client_name;
  // How long before it expires a certificate is replaced. Zero where an admin has copied the client's files, which stop
  // working at that moment.
  std::chrono::days renew_before{0};
};

// Changes at most one end, so that each step is one write, and any replica can go on from it. The same if nothing is
// due. A new server gets a new client, and trusts no earlier one. A new client leaves the earlier ones trusted.
Result<MutualTls> NextMutualTls(MutualTls current, const MutualTlsSettings& settings, WallClock::time_point now);

// To and from a Secret's `data`. What is missing or damaged is empty.
TlsIdentity TlsIdentityFrom(const StringMap& data);
StringMap ToSecretData(const TlsIdentity& identity);

}  // namespace assay::certificates
