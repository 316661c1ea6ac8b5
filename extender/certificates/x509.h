#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/timestamp.h"

// Makes and checks certificates, as PEM text.
namespace assay::certificates {

struct KeyPair {
  std::string certificate;
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

// Valid from an hour before `now`, since clocks differ.
Result<KeyPair> MakeAuthority(WallClock::time_point now, WallClock::duration lifetime);
// For a server with these DNS names or IP addresses.
Result<KeyPair> MakeServerCertificate(const KeyPair& authority, const std::vector<std::string>& names,
                                      WallClock::time_point now, WallClock::duration lifetime);
// For a client, with this as its common name and DNS name.
Result<KeyPair> MakeClientCertificate(const KeyPair& authority, const std::string& name, WallClock::time_point now,
                                      WallClock::duration lifetime);

// Nothing if it is no certificate, or the key is not its own.
std::optional<WallClock::time_point> ExpiryOf(const KeyPair& pair);
// Whether one of the authorities signed it, for all of the names. Times play no part.
bool VerifyCertificate(const std::string& authorities, const std::string& certificate,
                       const std::vector<std::string>& names);

}  // namespace assay::certificates
