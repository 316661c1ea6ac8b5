#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "lib/base/backoff.h"
#include "lib/base/result.h"
#include "lib/oci/fair_queue.h"

namespace assay::oci {

// Whether a failure may be gone at the next try, as a server's fault or a lost connection may.
template <class T>
bool IsTransientFailure(const Result<T>& result) {
  return !result && result.error().kind == Error::Kind::kUnavailable;
}

// Answers that take a request to get, for callers that cannot wait. It has one lookup in flight for each key, and
// drops the least recently used answer when it is full. A transient failure is kept only for a back-off, and never
// replaces a good answer, however old. Usable from any thread.
template <class T>
class AnswerCache {
 public:
  using Answer = std::shared_ptr<const Result<T>>;
  struct Fresh {
    Result<T> result;
    Milliseconds lifetime;
  };
  // Runs on another thread. `previous` is the last answer, or null.
  using Fetcher = std::function<Fresh(const Answer& previous, const Wakeup& cancel)>;
  static constexpr size_t kMaxPendingPerTenant = 1000;

  // `on_answer` is called after each lookup, with no lock held.
  AnswerCache(size_t capacity, std::function<void()> on_answer)
      : capacity_(capacity), on_answer_(std::move(on_answer)) {}

  // Null until a lookup has ended; one is started if need be. An answer that is used in the last quarter of its life
  // is looked up again ahead of time, so that callers in a steady stream never wait.
  Answer Find(const std::string& key, const Flow& flow, const Fetcher& fetcher) {
    const auto now = SteadyClock::now();
    const MutexLock lock(mutex_);
    if (!index_.contains(key)) {
      if (!MakeRoom(flow.tenant)) return std::make_shared<Result<T>>(Unavailable("too many lookups are waiting"));
      index_[key] = entries_.insert(entries_.end(), Entry{.key = key});
    }
    const Position entry = index_[key];
    entries_.splice(entries_.end(), entries_, entry);
    if (now >= entry->renewal) Enqueue(entry, flow, fetcher);
    return now < entry->expiry ? entry->answer : nullptr;
  }

  // What Find would give, but it starts no lookup and counts as no use.
  Answer Peek(const std::string& key) const {
    const MutexLock lock(mutex_);
    const auto found = index_.find(key);
    return found != index_.end() && SteadyClock::now() < found->second->expiry ? found->second->answer : nullptr;
  }

  // The last answer, even if it has expired. Null if there has been none.
  Answer FindStale(const std::string& key) const {
    const MutexLock lock(mutex_);
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : found->second->answer;
  }

  // Makes every answer stale, those of lookups under way too.
  void Reset(size_t capacity) {
    const MutexLock lock(mutex_);
    capacity_ = capacity;
    ++generation_;
    for (Entry& entry : entries_) entry.renewal = entry.expiry = {};
  }

  size_t size() const {
    const MutexLock lock(mutex_);
    return entries_.size();
  }

 private:
  struct Flight {
    bool begun = false;
    // In whose flows the lookup waits.
    std::set<std::string> tenants;
  };
  struct Entry {
    std::string key;
    Answer answer;
    SteadyClock::time_point renewal;
    SteadyClock::time_point expiry;
    std::shared_ptr<Flight> flight;
    Backoff retry{Milliseconds(500), std::chrono::seconds(4)};
  };
  using Position = std::list<Entry>::iterator;

  bool MakeRoom(const std::string& tenant) ASSAY_REQUIRES(mutex_) {
    if (const auto count = pending_.find(tenant); count != pending_.end() && count->second >= kMaxPendingPerTenant) {
      return false;
    }
    for (auto next = entries_.begin(); entries_.size() >= capacity_ && next != entries_.end();) {
      const auto oldest = next++;
      if (oldest->flight) continue;
      index_.erase(oldest->key);
      entries_.erase(oldest);
    }
    return entries_.size() < capacity_;
  }

  // A lookup waits in the flow of each tenant that wants it, and runs in the first that has room. Otherwise one
  // tenant's backlog would hold up another's image.
  void Enqueue(Position entry, const Flow& flow, const Fetcher& fetcher) ASSAY_REQUIRES(mutex_) {
    if (!entry->flight) entry->flight = std::make_shared<Flight>();
    if (entry->flight->begun || entry->flight->tenants.contains(flow.tenant)) return;
    entry->flight->tenants.insert(flow.tenant);
    ++pending_[flow.tenant];
    queue_.Submit(flow, [=, this, flight = entry->flight, generation = generation_](const Wakeup& cancel) {
      Answer previous;
      {
        const MutexLock lock(mutex_);
        if (flight->begun) {
          EndPending(flow.tenant);
          return;
        }
        flight->begun = true;
        previous = entry->answer;
      }
      Fresh fresh = fetcher(previous, cancel);
      {
        const MutexLock lock(mutex_);
        entry->flight.reset();
        if (generation == generation_) Store(*entry, std::move(fresh));
        EndPending(flow.tenant);
      }
      on_answer_();
    });
  }

  void EndPending(const std::string& tenant) ASSAY_REQUIRES(mutex_) {
    --pending_[tenant];
    if (pending_[tenant] == 0) pending_.erase(tenant);
  }

  static void Store(Entry& entry, Fresh fresh) {
    const auto now = SteadyClock::now();
    const bool has_good_answer = entry.answer && entry.answer->has_value();
    if (IsTransientFailure(fresh.result)) {
      entry.renewal = now + std::min(fresh.lifetime, entry.retry.Next());
      if (has_good_answer) {
        entry.expiry = std::max(entry.expiry, now + fresh.lifetime);
      } else {
        entry.answer = std::make_shared<Result<T>>(std::move(fresh.result));
        entry.expiry = entry.renewal;
      }
      return;
    }
    entry.retry.Reset();
    if (!fresh.result && has_good_answer && now < entry.expiry) {
      // A renewal that is refused takes nothing from an answer that is still good.
      entry.renewal = entry.expiry;
      return;
    }
    entry.answer = std::make_shared<Result<T>>(std::move(fresh.result));
    entry.expiry = now + fresh.lifetime;
    entry.renewal = entry.expiry - fresh.lifetime / 4;
  }

  mutable Mutex mutex_;
  size_t capacity_ ASSAY_GUARDED_BY(mutex_);
  const std::function<void()> on_answer_;
  // The most recently used is last.
  std::list<Entry> entries_ ASSAY_GUARDED_BY(mutex_);
  std::unordered_map<std::string, Position> index_ ASSAY_GUARDED_BY(mutex_);
  std::map<std::string, size_t> pending_ ASSAY_GUARDED_BY(mutex_);
  uint64_t generation_ ASSAY_GUARDED_BY(mutex_) = 0;
  // Last, so that its threads end first.
  FairQueue queue_;
};

}  // namespace assay::oci
