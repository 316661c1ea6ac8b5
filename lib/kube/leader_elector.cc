#include "lib/kube/leader_elector.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "lib/base/backoff.h"
#include "lib/base/log.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::kube {

std::string HostName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string UniqueIdentity() { return fmt::format("{}_{:08x}", HostName(), std::random_device()()); }

LeaderElector::LeaderElector(Client& client, LeaseOptions options)
    : client_(client),
      options_(std::move(options)),
      retry_period_(Milliseconds(options_.duration) * 2 / 15),
      thread_([this] { Run(); }) {}

LeaderElector::~LeaderElector() {
  stop_.Raise();
  thread_.join();
}

Result<Value> LeaderElector::Call(Verb verb, Value body, const Wakeup& cancel) {
  return client_.Call({.verb = verb,
                       .collection = Leases().InNamespace(options_.in_namespace),
                       .name = verb == Verb::kCreate ? "" : options_.name,
                       .body = std::move(body),
                       .timeout = retry_period_ * 2,
                       .cancel = &cancel});
}

void LeaderElector::Run() {
  const Milliseconds renew_deadline = Milliseconds(options_.duration) * 2 / 3;
  std::string last_logged;
  while (!stop_.raised()) {
    const auto started = SteadyClock::now();
    const Result<bool> held = TryAcquireOrRenew();
    // Another process may have led during a lapse, so the lapse is reported even if the Lease is ours again.
    if (!leading()) ReportLeading(false);
    if (held) leading_until_ = *held ? started + renew_deadline : SteadyClock::time_point();
    ReportLeading(leading());
    if (!held && held.error().kind != Error::Kind::kConflict && !stop_.raised() &&
        held.error().message != last_logged) {
      last_logged = held.error().message;
      LogWarning("{}; trying again", last_logged);
    }
    stop_.Wait(RandomBetween(retry_period_ / 2, retry_period_));
  }
  Release();
}

// An update starts from the document as it came, so that it keeps the fields that Lease lacks.
Result<bool> LeaderElector::TryAcquireOrRenew() {
  Result<Value> document = Call(Verb::kGet, {}, stop_);
  const bool missing = !document && document.error().not_found();
  if (missing) document = Value::Map({{"metadata", Value::Map({{"name", options_.name}})}});
  if (!document) return Failure(document.error());

  const Lease lease = ParseLease(*document);
  const auto now = SteadyClock::now();
  if (!missing && lease.resource_version != observed_version_) {
    observed_version_ = lease.resource_version;
    observed_at_ = now;
  }
  // The holder of a Lease that was deleted goes on until its time is up.
  const bool deleted_under_another = missing && !observed_version_.empty() && !reported_leading_;
  const bool ours = lease.holder_identity == options_.identity;
  const bool held_by_another = deleted_under_another || (!lease.holder_identity.empty() && !ours);
  const std::chrono::seconds duration(
      std::clamp<int64_t>(lease.lease_duration_seconds.value_or(options_.duration.count()), 1, 3600));
  if (held_by_another && now - observed_at_ < duration) return false;

  const std::string time = FormatMicroTimestamp(WallClock::now());
  Value& spec = document->At("spec");
  if (!ours) {
    spec.At("leaseTransitions") = missing ? 0 : lease.lease_transitions + 1;
    spec.At("acquireTime") = time;
    spec.At("holderIdentity") = options_.identity;
  }
  spec.At("leaseDurationSeconds") = options_.duration.count();
  spec.At("renewTime") = time;
  ASSAY_TRY(Call(missing ? Verb::kCreate : Verb::kUpdate, *std::move(document), stop_));
  return true;
}

void LeaderElector::ReportLeading(bool leading) {
  if (reported_leading_ == leading) return;
  reported_leading_ = leading;
  LogInfo("{} the lease {}/{}", leading ? "holding" : "no longer holding", options_.in_namespace, options_.name);
  if (options_.on_change) options_.on_change(leading);
}

void LeaderElector::Release() {
  const bool was_leading = reported_leading_;
  leading_until_ = SteadyClock::time_point();
  ReportLeading(false);
  if (!was_leading) return;
  const Wakeup never;
  Result<Value> document = Call(Verb::kGet, {}, never);
  if (!document || ParseLease(*document).holder_identity != options_.identity) return;
  document->At("spec").At("holderIdentity") = "";
  if (const auto sent = Call(Verb::kUpdate, *std::move(document), never); !sent) {
    LogWarning("{}; the next holder must wait for the lease to expire", sent.error().message);
  }
}

}  // namespace assay::kube
