#include "registry/lookup_pool.h"

namespace assay::registry {

LookupPool::~LookupPool() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  cancel_.Raise();
  admitted_one_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void LookupPool::Submit(Lane lane, Work work) {
  const std::scoped_lock lock(mutex_);
  const auto job = waiting_.insert(waiting_.end(), {std::move(lane), std::move(work)});
  if (!ending_ && HasRoom(job->lane)) Admit(job);
}

bool LookupPool::HasRoom(const Lane& lane) const {
  size_t at_server = 0;
  size_t of_tenant = 0;
  size_t in_lane = 0;
  for (const std::list<Job>* jobs : {&admitted_, &running_}) {
    for (const Job& job : *jobs) {
      at_server += job.lane.server == lane.server ? 1 : 0;
      of_tenant += job.lane.tenant == lane.tenant ? 1 : 0;
      in_lane += job.lane.server == lane.server && job.lane.tenant == lane.tenant ? 1 : 0;
    }
  }
  return admitted_.size() + running_.size() < kThreads && at_server < kPerServer && of_tenant < kPerTenant &&
         in_lane < kPerLane;
}

void LookupPool::Admit(std::list<Job>::iterator job) {
  admitted_.splice(admitted_.end(), waiting_, job);
  if (threads_.size() < admitted_.size() + running_.size()) threads_.emplace_back([this] { Serve(); });
  admitted_one_.notify_one();
}

void LookupPool::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    admitted_one_.wait(lock, [this] { return ending_ || !admitted_.empty(); });
    if (ending_) return;
    const auto job = admitted_.begin();
    running_.splice(running_.end(), admitted_, job);
    lock.unlock();
    job->work(cancel_);
    lock.lock();
    running_.erase(job);
    for (auto next = waiting_.begin(); next != waiting_.end() && !ending_;) {
      const auto candidate = next++;
      if (HasRoom(candidate->lane)) Admit(candidate);
    }
  }
}

}  // namespace assay::registry
