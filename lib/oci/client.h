#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/oci/platform.h"
#include "lib/oci/rate_limits.h"
#include "lib/oci/settings.h"

namespace assay::oci {

struct Image {
  // Of what the reference led to. Empty if the answer did not come from a registry.
  std::string digest;
  // Sorted, without repeats, and never empty.
  std::vector<Platform> platforms;

  bool operator==(const Image&) const = default;
};

struct Lookup {
  Reference reference;
  // Tried before the settings' own. The last try is without a login.
  Keyring keyring;
  // An earlier answer, which stands if the tag has not moved.
  const Image* previous = nullptr;
  const Wakeup* cancel = nullptr;
  // For a source that can: only the copies on nodes count.
  bool local = false;
};

// Something that is attached to an image.
struct Artifact {
  // Of its own manifest, and of the one that it is attached to.
  std::string digest;
  std::string subject;
  std::string first_layer;
};

class Repository;

// Asks registries which platforms an image runs on, and what is attached to it. Usable from any thread.
class Client {
 public:
  // Tries each mirror and then the registry, within the settings' time-out. After a failure that may pass, which is
  // kUnavailable, it tries them all twice more.
  Result<Image> Inspect(const Settings& settings, const Lookup& lookup);

  // The newest artifact of this type on what the reference leads to or, with `build`, on that platform's manifest.
  // It tries as Inspect does. Nothing if neither a mirror nor the registry has one.
  Result<std::optional<Artifact>> FindArtifact(const Settings& settings, const Lookup& lookup,
                                               const std::optional<Platform>& build, std::string_view artifact_type);

 private:
  // Is called for one endpoint and login after another, until it succeeds.
  using Reader = std::function<Status(Repository&)>;

  Status Read(const Settings& settings, const Lookup& lookup, const Reader& reader);
  Status ReadOnce(const Settings& settings, const Lookup& lookup, const Reader& reader,
                  SteadyClock::time_point deadline);
  Status ReadAt(const Endpoint& endpoint, const Settings& settings, const Lookup& lookup, const Reader& reader,
                SteadyClock::time_point deadline);

  RateLimits limits_;
};

}  // namespace assay::oci
