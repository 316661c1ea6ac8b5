#include "extender/view/image_lookup/pull_secrets.h"

#include <span>

#include "lib/base/names.h"

namespace assay::images {
namespace {

using SecretCache = oci::AnswerCache<oci::Keyring>;

constexpr size_t kMaxCachedSecrets = 2000;
constexpr size_t kMaxSecretsOfPod = 32;
constexpr size_t kMaxEntriesOfPod = 256;
constexpr size_t kMaxSecretBytes = 64 * kKiB;
constexpr Milliseconds kSecretLifetime = std::chrono::minutes(1);
// A Secret is often made a moment after the first pod that names it.
constexpr Milliseconds kMissingSecretLifetime = std::chrono::seconds(5);

Result<oci::Keyring> ReadSecret(kube::Client& client, const std::string& in_namespace, const std::string& name,
                                const Wakeup& cancel) {
  const auto secret = client.Call({.verb = kube::Verb::kGet,
                                   .collection = kube::Secrets().InNamespace(in_namespace),
                                   .name = name,
                                   .timeout = std::chrono::seconds(5),
                                   .cancel = &cancel});
  if (secret) return KeyringOfSecret(kube::ParseSecret(*secret));
  if (secret.error().not_found()) return Invalid("it does not exist");
  if (secret.error().kind == Error::Kind::kInvalid) return Invalid("assay may not read this namespace's Secrets");
  return Unavailable("the API server did not give it");
}

}  // namespace

Result<oci::Keyring> KeyringOfSecret(const kube::Secret& secret) {
  const std::string& type = secret.type;
  if (type != "kubernetes.io/dockerconfigjson" && type != "kubernetes.io/dockercfg") {
    return Invalid("its type is not kubernetes.io/dockerconfigjson");
  }
  const std::string key = "." + type.substr(type.find('/') + 1);
  const std::string text = DecodeBase64(kube::ValueOf(secret.data, key)).value_or("");
  if (text.size() > kMaxSecretBytes) return Invalid("{} is larger than the limit of {} bytes", key, kMaxSecretBytes);
  return oci::Keyring::Parse(text, key);
}

PullSecrets::PullSecrets(kube::Client& client, std::function<void()> on_result)
    : client_(client), cache_(kMaxCachedSecrets, std::move(on_result)) {}

std::optional<PullSecrets::Logins> PullSecrets::Collect(const PodImages& pod, bool may_read) {
  Logins logins;
  bool complete = true;
  StringSet seen;
  for (const std::string& name :
       std::span(pod.pull_secrets).first(std::min(pod.pull_secrets.size(), kMaxSecretsOfPod))) {
    // The API server lets a pod name anything here, and an empty name would be a list.
    if (!IsDnsSubdomain(name) || !seen.insert(name).second) continue;
    const auto fetch = [this, in_namespace = pod.in_namespace, name](const SecretCache::Answer&, const Wakeup& cancel) {
      Result<oci::Keyring> keyring = ReadSecret(client_, in_namespace, name, cancel);
      const Milliseconds lifetime = keyring ? kSecretLifetime : kMissingSecretLifetime;
      return SecretCache::Fresh{std::move(keyring), lifetime};
    };
    const std::string key = pod.in_namespace + "/" + name;
    const SecretCache::Answer answer = may_read ? cache_.Find(key, {"", pod.in_namespace}, fetch) : cache_.Peek(key);
    if (!answer) {
      complete = false;
    } else if (*answer && logins.keyring.size() + (*answer)->size() > kMaxEntriesOfPod) {
      logins.problems.push_back(fmt::format("pull secret {}: beyond the limit of {} logins", name, kMaxEntriesOfPod));
    } else if (*answer) {
      logins.keyring.Append(**answer);
    } else {
      logins.problems.push_back(fmt::format("pull secret {}: {}", name, answer->error().message));
      if (oci::IsTransientFailure(*answer)) logins.transient_failure = true;
    }
  }
  return complete ? std::optional(std::move(logins)) : std::nullopt;
}

}  // namespace assay::images
