#pragma once

#include <optional>
#include <string>

#include "extender/core/images/pod_images.h"
#include "lib/kube/api/small_kinds.h"
#include "lib/kube/client.h"
#include "lib/oci/answer_cache.h"
#include "lib/oci/keyring.h"

namespace assay::images {

// The logins in a Secret of either Docker type. At most 64 KiB.
Result<oci::Keyring> KeyringOfSecret(const kube::Secret& secret);

// Gets the Secrets that pods name, one by one, so that it needs no right to list or watch them.
class PullSecrets {
 public:
  struct Logins {
    oci::Keyring keyring;
    // One for each Secret that gave none.
    std::vector<std::string> problems;
    // Whether one of those Secrets may give logins at the next try.
    bool transient_failure = false;
  };

  PullSecrets(kube::Client& client, std::function<void()> on_result);

  // Nothing while one of the pod's Secrets is being read.
  std::optional<Logins> Find(const PodImages& pod) { return Collect(pod, true); }
  // The same, but it reads no Secret.
  std::optional<Logins> Peek(const PodImages& pod) { return Collect(pod, false); }

 private:
  std::optional<Logins> Collect(const PodImages& pod, bool may_read);

  kube::Client& client_;
  oci::AnswerCache<oci::Keyring> cache_;
};

}  // namespace assay::images
