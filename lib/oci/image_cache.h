#pragma once

#include <memory>

#include "lib/oci/answer_cache.h"
#include "lib/oci/client.h"

namespace assay::oci {

// Images' platforms for callers that cannot wait. An answer is kept under the logins that could have got it, so one
// tenant's private answer is never another's.
class ImageCache {
 public:
  using Answer = AnswerCache<Image>::Answer;
  // Does one lookup, on a thread of the cache.
  using Source = std::function<Result<Image>(const Settings&, const Lookup&)>;

  ImageCache(std::shared_ptr<const Settings> settings, Source source, std::function<void()> on_answer);

  // Null while it is being looked up.
  Answer Find(const Reference& reference, const Keyring& keyring, const std::string& tenant, bool local = false);
  // The same, but it starts no lookup.
  Answer Peek(const Reference& reference, const Keyring& keyring, bool local = false);
  // The last answer, even if it has expired, for a caller that can wait no longer. Null if there has been none.
  Answer FindStale(const Reference& reference, const Keyring& keyring, bool local = false);
  // Every image is looked up afresh at its next use.
  void Configure(std::shared_ptr<const Settings> settings);
  size_t size() const { return answers_.size(); }

 private:
  std::string KeyOf(const Reference& reference, const Keyring& keyring, bool local);

  // Held through a Find, so that no lookup starts with settings that have just been replaced.
  Mutex mutex_;
  std::shared_ptr<const Settings> settings_ ASSAY_GUARDED_BY(mutex_);
  const Source source_;
  AnswerCache<Image> answers_;
};

}  // namespace assay::oci
