#include "tests/allocator/simulated_node.h"

#include <gtest/gtest.h>

namespace assay::test {
namespace {

void Change(CpusetLimits& cpuset, const CpusetLimits& change) {
  if (!change.cpus.empty()) cpuset.cpus = change.cpus;
  if (!change.memory_nodes.empty()) cpuset.memory_nodes = change.memory_nodes;
}

}  // namespace

template <class Step>
void SimulatedDaemon::Call(const Step& step) {
  if (!manager_) return;
  try {
    step();
  } catch (const Crashed&) {
    Crash();
  }
}

Status SimulatedDaemon::Save(const Ledger& ledger) {
  if (fault == Fault::kFullDisk) return Unavailable("ledger.json: No space left on device");
  if (fault != Fault::kCrashBeforeWrite) node_.ledger = FormatLedger(ledger);
  if (fault != Fault::kNone) throw Crashed();
  return {};
}

void SimulatedDaemon::Apply(const std::vector<CpusetMove>& moves) {
  for (const CpusetMove& move : moves) {
    EXPECT_FALSE(move.to.cpus.empty());
    Change(node_.containers.at(move.container_id).cpuset, move.to);
  }
}

void SimulatedDaemon::Start(bool api_server_answers) {
  manager_.emplace([this](const Ledger& ledger) { return Save(ledger); });
  manager_->SetPolicy(node_.policy);
  Ledger ledger = ParseLedger(node_.ledger, "ledger").value_or(Ledger{.confined = !node_.ledger.empty()});
  for (const auto& [uid, claim] : node_.claims) RecoverClaim(uid, claim, ledger);
  manager_->Restore(std::move(ledger));
  if (api_server_answers) manager_->SetPods(node_.pods);
  Synchronize();
}

size_t SimulatedDaemon::Synchronize() {
  std::vector<RuntimeSandbox> sandboxes;
  std::vector<RuntimeContainer> containers;
  sandboxes.reserve(node_.sandboxes.size());
  containers.reserve(node_.containers.size());
  for (const auto& [id, sandbox] : node_.sandboxes) sandboxes.push_back(sandbox);
  for (const auto& [id, container] : node_.containers) containers.push_back(container);
  std::vector<CpusetMove> moves;
  Call([&] { moves = manager_->Synchronize(sandboxes, containers); });
  Apply(moves);
  return moves.size();
}

void SimulatedDaemon::AddPod(const std::string& uid, const std::vector<ContainerSpec>& containers,
                             const StringMap& annotations, const std::vector<ClaimUse>& claims) {
  node_.pods[uid] = {false, ReadPodRequest(annotations, containers), {"team", uid, claims}};
  Call([&] { manager_->SetPods(node_.pods); });
  node_.sandboxes[uid] = {.id = uid, .pod = {uid, "team", uid}, .annotations = annotations};
  Call([&] { manager_->SandboxStarted(node_.sandboxes[uid]); });
}

Status SimulatedDaemon::Prepare(const std::string& uid, std::vector<DeviceGrant> devices) {
  Status prepared = Unavailable("no answer");
  Call([&] { prepared = manager_->PrepareClaim(uid, {"team", uid, std::move(devices)}); });
  if (prepared) node_.claims[uid] = manager_->allocator().ledger().claims.at(uid);
  return prepared;
}

Status SimulatedDaemon::Unprepare(const std::string& uid) {
  Status unprepared = Unavailable("no answer");
  node_.claims.erase(uid);
  Call([&] { unprepared = manager_->UnprepareClaim(uid); });
  return unprepared;
}

Status SimulatedDaemon::Create(const std::string& uid, const std::string& container) {
  RuntimeContainer created{.id = uid + "/" + container, .sandbox_id = uid, .name = container, .cpu_millis = 1'000'000};
  const auto pod = node_.pods.find(uid);
  if (const auto* guaranteed = pod != node_.pods.end() ? pod->second.request.FindGuaranteed(container) : nullptr) {
    created.cpu_millis = guaranteed->cpu_millis;
    created.guaranteed = true;
  }
  Result<CpusetManager::Creation> creation;
  Call([&] { creation = manager_->AddContainer(node_.sandboxes.at(uid), created); });
  if (!creation) return Failure(creation.error());
  Apply(creation->moves);
  created.cpuset = creation->cpuset;
  created.fell_back = creation->fell_back;
  if (creation->reserved) created.env_cpus = creation->cpuset.cpus;
  node_.containers[created.id] = created;
  Call([&] { manager_->ContainerStarted(node_.sandboxes.at(uid), created); });
  return {};
}

std::string SimulatedDaemon::Run(const std::string& uid, const ContainerSpec& container, const StringMap& annotations) {
  AddPod(uid, {container}, annotations);
  const Status created = Create(uid, container.name);
  return created ? node_.CpusOf(uid + "/" + container.name) : created.error().message;
}

void SimulatedDaemon::Stop(const std::string& id) {
  node_.containers.erase(id);
  Call([&] { manager_->RemoveContainer(id); });
}

void SimulatedDaemon::DeletePod(const std::string& uid) {
  std::erase_if(node_.containers, [&](const auto& entry) { return entry.second.sandbox_id == uid; });
  const RuntimeSandbox sandbox = node_.sandboxes.extract(uid).mapped();
  Call([&] { manager_->SandboxStopped(sandbox); });
  node_.pods.erase(uid);
  Call([&] { manager_->SetPods(node_.pods); });
}

void SimulatedDaemon::MakeMoves() {
  if (!manager_) return;
  for (const std::string& id : manager_->Misplaced()) {
    const CpusetMove move = manager_->BeginMove(id).value();
    EXPECT_TRUE(manager_->UpdateContainer(id, move.to).empty());
    Apply({move});
    manager_->EndMove(move, true);
  }
}

std::vector<std::string> SimulatedDaemon::Events(CoreEvent::Kind kind) {
  std::ranges::move(manager_->TakeEvents(), std::back_inserter(events_));
  std::vector<std::string> messages;
  std::erase_if(events_, [&](const CoreEvent& event) {
    if (event.kind == kind) messages.push_back(event.message);
    return event.kind == kind;
  });
  return messages;
}

}  // namespace assay::test
