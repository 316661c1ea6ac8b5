#include "cli/migrate/installation.h"

#include <algorithm>
#include <array>

#include "cli/cluster.h"
#include "cli/migrate/container_view.h"
#include "lib/base/wildcard_list.h"

namespace assay::cli::migrate {
namespace {

constexpr int kNewestKnownMinor = 19;

struct WorkloadKind {
  const char* kind;
  const char* api;
  const char* resource;
  // Whether NFD could be missed without it.
  bool required;
};

constexpr auto kWorkloadKinds = std::to_array<WorkloadKind>({{"Deployment", "/apis/apps/v1", "deployments", true},
                                                             {"DaemonSet", "/apis/apps/v1", "daemonsets", true},
                                                             {"StatefulSet", "/apis/apps/v1", "statefulsets", false},
                                                             {"CronJob", "/apis/batch/v1", "cronjobs", false},
                                                             {"Job", "/apis/batch/v1", "jobs", false}});

std::vector<std::string> CommandLineOf(const kube::Container& container) {
  std::vector<std::string> words = container.command;
  words.insert(words.end(), container.args.begin(), container.args.end());
  return words;
}

OtherWorkload Summarize(std::string kind, const kube::Workload& workload) {
  constexpr std::array kOperatorImages = {"*node-feature-discovery-operator*", "*cluster-nfd*-operator*"};
  OtherWorkload other{std::move(kind),   workload.in_namespace,
                      workload.name,     InstallerOf(workload),
                      ChartOf(workload), kube::ValueOf(workload.labels, "app.kubernetes.io/instance")};
  for (const auto& [key, value] : workload.pod.node_selector) other.node_labels.insert(key);
  const kube::NodeAffinity& affinity = workload.pod.affinity.node_affinity;
  std::vector<kube::NodeSelectorTerm> terms = affinity.required;
  for (const kube::PreferredSchedulingTerm& term : affinity.preferred) terms.push_back(term.preference);
  for (const kube::NodeSelectorTerm& term : terms) {
    for (const kube::Requirement& requirement : term.match_expressions) other.node_labels.insert(requirement.key);
  }
  for (const kube::Container& container : workload.pod.containers) {
    for (const auto& [name, amount] : container.resources.limits) {
      if (Cut(name, '/')) other.resources.insert(name);
    }
    if (MatchesAnyWildcard(kOperatorImages, container.image)) other.is_nfd_operator = true;
  }
  if (workload.name == "nfd-controller-manager") other.is_nfd_operator = true;
  for (const auto& [key, value] : workload.labels) {
    if (key.starts_with("operators.coreos.com/")) other.olm_label = key;
  }
  return other;
}

void AddWorkload(const std::string& kind, const kube::Workload& workload, Installation& found) {
  // Its CronJob speaks for it.
  if (workload.terminating || (kind == "Job" && workload.FindOwner("CronJob") != nullptr)) return;
  const size_t before = found.components.size();
  for (size_t i = 0; i < workload.pod.containers.size(); ++i) {
    const auto command = FindNfdCommand(CommandLineOf(workload.pod.containers[i]));
    if (!command) continue;
    const auto flags = NfdFlags::Parse(command->arguments);
    const bool only_prunes = flags && flags->Switch("prune").value_or(false);
    if (!only_prunes) found.components.push_back({kind, workload, i, command->program});
  }
  if (found.components.size() == before) found.others.push_back(Summarize(kind, workload));
}

Status ListWorkloads(kube::Client& client, Installation& found, Notes& notes) {
  for (const WorkloadKind& kind : kWorkloadKinds) {
    const auto forget = [&] {
      std::erase_if(found.components, [&kind](const Component& it) { return it.kind == kind.kind; });
      std::erase_if(found.others, [&kind](const OtherWorkload& it) { return it.kind == kind.kind; });
    };
    const auto add = [&](const Value& object) { AddWorkload(kind.kind, kube::ParseWorkload(object), found); };
    const Status listed = client.ListRestarting({kind.api, kind.resource}, forget, add);
    if (!listed && kind.required) return listed;
    if (!listed) notes.push_back(fmt::format("No {} was looked at: {}", kind.kind, listed.error().message));
  }
  return {};
}

Status ReadFlags(kube::Client& client, Component& component, Notes& notes) {
  std::vector<std::string> words = CommandLineOf(component.workload.pod.containers.at(component.container));
  ContainerVariables variables;
  // Otherwise a Secret that has nothing to do with the settings would have to be readable.
  if (Join(words, " ").find("$(") != std::string::npos) {
    ContainerView view(client, component.workload, component.container);
    ASSAY_ASSIGN(variables, view.Variables());
    component.flags_may_be_secret = view.has_read_secret();
  }
  for (std::string& word : words) word = ExpandVariables(word, variables.values);
  const std::optional<NfdCommand> command = FindNfdCommand(words);
  if (!command || !command->is_literal) {
    return Invalid("a shell works out the flags of {} when the pod starts; give them as the container's args",
                   NameOf(component.program));
  }
  Result<NfdFlags> flags = NfdFlags::Parse(command->arguments);
  if (!flags && component.flags_may_be_secret) return Invalid("NFD does not start with its flags; see the pod's log");
  ASSAY_ASSIGN(component.flags, std::move(flags));
  for (const std::string& name : variables.differing) {
    if (const auto flag = component.flags.FindSettingWith(fmt::format("$({})", name))) {
      return Invalid("-{} has $({}), which differs for each pod; give all of its pods one value", *flag, name);
    }
  }
  for (const std::string& flag : component.flags.unknown()) {
    notes.push_back(fmt::format("{} has the flag -{}, which NFD v0.{} lacks. It is not carried over.",
                                component.Describe(), flag, kNewestKnownMinor));
  }
  return {};
}

Status CheckIsOneNfd(const Installation& found, const std::optional<std::string>& only_namespace) {
  // nfd-gc publishes nothing, so by itself it is only a leftover.
  if (found.components.size() == found.Running(Program::kGarbageCollector).size()) {
    return Invalid("found no NFD{}: no workload runs nfd-master, nfd-worker or nfd-topology-updater. Check --context",
                   only_namespace ? " in the namespace " + *only_namespace : "");
  }
  const std::vector<const Component*> masters = found.Running(Program::kMaster);
  const std::vector<const Component*> workers = found.Running(Program::kWorker);
  if (masters.size() > 1) {
    std::vector<std::string> names;
    names.reserve(masters.size());
    for (const Component* master : masters) {
      names.push_back(fmt::format("{} (from {})", master->Describe(), InstallerOf(master->workload).Describe()));
    }
    return Invalid("found {} NFDs, with the masters {}; uninstall all but one, or choose one with --namespace",
                   masters.size(), SomeOf(names));
  }
  if (masters.empty() && !workers.empty()) {
    return Invalid(
        "found {}, but no nfd-master to read the rest of the settings from; restore it, even with no replicas",
        workers.front()->Describe());
  }
  if (!masters.empty() && workers.empty()) {
    return Invalid("found {}, but no nfd-worker to read the rest of the settings from; restore it",
                   masters.front()->Describe());
  }
  return {};
}

// A release may have other subcharts too, so a parent that is known goes first.
std::optional<Chart> FindParentChart(const Installation& found) {
  constexpr std::array kKnownParents = {"gpu-operator*", "network-operator*", "nvidia-device-plugin"};
  const std::string& release = kube::ValueOf(found.components.front().workload.labels, "app.kubernetes.io/instance");
  std::optional<Chart> parent;
  for (const OtherWorkload& other : found.others) {
    if (other.chart && found.chart && other.chart->name == found.chart->name) continue;
    // An application or a Kustomization may hold unrelated charts, and a rendered release leaves only its label.
    const bool is_of_release = found.installer.tool == Installer::Tool::kHelm ||
                               found.installer.tool == Installer::Tool::kFluxHelmRelease ||
                               (!release.empty() && other.release_label == release);
    if (!is_of_release || other.installer != found.installer) continue;
    // Even without the label, it must not be uninstalled with NFD.
    if (!parent) parent = Chart{"another chart", ""};
    if (other.chart && (parent->version.empty() || MatchesAnyWildcard(kKnownParents, other.chart->name)))
      parent = other.chart;
  }
  return parent;
}

}  // namespace

std::optional<int> Component::MinorVersion() const {
  const std::string_view name = BaseName(std::string_view(image()).substr(0, image().find('@')));
  const auto tag = Cut(name, ':');
  if (!tag || !tag->second.starts_with("v0.")) return std::nullopt;
  return ParseInteger<int>(Split(tag->second, '.').at(1));
}

std::vector<const Component*> Installation::Running(Program program) const {
  std::vector<const Component*> running;
  for (const Component& component : components) {
    if (component.program == program) running.push_back(&component);
  }
  return running;
}

const Component* Installation::master() const {
  return components.front().program == Program::kMaster ? &components.front() : nullptr;
}

Result<Installation> FindInstallation(kube::Client& client, const std::optional<std::string>& only_namespace,
                                      Notes& notes) {
  Installation found;
  ASSAY_TRY(ListWorkloads(client, found, notes));
  std::erase_if(found.components, [&](const Component& component) {
    if (!only_namespace || component.workload.in_namespace == *only_namespace) return false;
    if (component.program == Program::kMaster) {
      notes.push_back(
          fmt::format("{} is the master of another NFD, which these steps leave running. Where both "
                      "give a key, or have the same -instance, it and assay will undo each other's writes.",
                      component.Describe()));
    }
    return true;
  });
  std::ranges::stable_sort(found.components, {}, &Component::program);
  ASSAY_TRY(CheckIsOneNfd(found, only_namespace));
  for (Component& component : found.components) {
    if (component.program == Program::kGarbageCollector) continue;
    if (const Status read = ReadFlags(client, component, notes); !read)
      return Within(component.Describe(), read.error());
  }

  const Component& first = found.components.front();
  if (first.MinorVersion().value_or(0) > kNewestKnownMinor) {
    notes.push_back(
        fmt::format("This NFD is newer than v0.{}. The comparison takes it that assay finds every feature "
                    "that its workers report, which may not hold for new ones.",
                    kNewestKnownMinor));
  }
  found.installer = InstallerOf(first.workload);
  found.chart = ChartOf(first.workload);
  found.parent_chart = FindParentChart(found);
  if (first.workload.controller && first.workload.controller->kind == "NodeFeatureDiscovery") {
    found.operand = first.workload.controller;
  }
  return found;
}

}  // namespace assay::cli::migrate
