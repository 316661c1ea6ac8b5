#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace assay::registry {

// How a registry wants its clients to authenticate.
struct Challenge {
  enum class Scheme { kBasic, kBearer };

  Scheme scheme = Scheme::kBasic;
  std::string realm;
  std::string service;

  bool operator==(const Challenge&) const = default;
};

// From a WWW-Authenticate header. Of several challenges, Bearer is taken before Basic; nothing if it has neither.
std::optional<Challenge> ParseChallenge(std::string_view header);

}  // namespace assay::registry
