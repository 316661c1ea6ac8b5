#include "cli/migrate/dependents.h"

#include <algorithm>
#include <array>

#include "agent/plan/feature_group.h"
#include "cli/cluster.h"
#include "lib/base/names.h"

namespace assay::cli::migrate {
namespace {

constexpr auto kNfdCrds =
    std::to_array<const char*>({"nodefeaturerules.nfd.k8s-sigs.io", "nodefeatures.nfd.k8s-sigs.io",
                                "nodefeaturegroups.nfd.k8s-sigs.io", "noderesourcetopologies.topology.node.k8s.io"});

std::string SomeOfSet(const StringSet& names) { return SomeOf(std::vector(names.begin(), names.end())); }

// One run of FindDependents.
class DependentFinder {
 public:
  DependentFinder(kube::Client& client, const Installation& nfd, const Survey& survey, const Comparison& comparison,
                  Notes& notes)
      : client_(client), nfd_(nfd), survey_(survey), comparison_(comparison), notes_(notes) {
    for (const auto& [change, nodes] : comparison.changes) {
      if (change.is_harmful()) keys_at_risk_.insert(change.key.name);
    }
    for (const auto& [reason, unknown] : comparison.unknown) {
      for (const NodeKey& key : unknown.keys) keys_at_risk_.insert(key.name);
    }
  }

  Dependents Find(const NfdSettings& settings) && {
    AddOwners();
    AddCrds();
    AddRules();
    AddNodeFeatures();
    AddGroups(settings.master);
    AddTopologies(settings.topology_updater.has_value());
    for (const auto& [instance, nodes] : survey_.other_instances) {
      Add(instance.empty() ? "NFD's unnamed instance" : "NFD's instance " + instance,
          fmt::format("has keys on {}, which assay leaves as they are", SomeOfSet(nodes)));
    }
    for (const OtherWorkload& other : nfd_.others) AddIfSelects(other.Describe(), other.node_labels, other.resources);
    AddRuntimeClasses();
    return std::move(found_);
  }

 private:
  void Add(std::string what, std::string note) { found_.all.push_back({std::move(what), std::move(note)}); }

  void NoteFailure(const Status& status) {
    if (!status) notes_.push_back("The list of what uses NFD may lack something: " + status.error().message);
  }

  StringSet NamesIn(const kube::Collection& collection) {
    StringSet names;
    NoteFailure(ListIfServed(client_, collection.MetadataOnly(),
                             [&names](const Value& object) { names.insert(kube::KeyOf(object)); }));
    return names;
  }

  void AddOwners() {
    if (nfd_.parent_chart) Add("The chart " + nfd_.parent_chart->name, "has NFD as a subchart, and goes on without it");
    if (nfd_.operand) {
      Add(fmt::format("NodeFeatureDiscovery {}/{}", nfd_.in_namespace(), nfd_.operand->name),
          "its operator restores NFD's components, and with prunerOnDelete strips the nodes when it is deleted");
    } else if (nfd_.chart && nfd_.master() != nullptr) {
      Add("The post-delete hook of NFD's chart",
          "unless postDeleteCleanup is false, an uninstall strips every node that assay has not taken over");
    }
  }

  // Helm deletes only the CRDs that are among a chart's templates. Argo CD does not mark the CRDs that it applies.
  bool WouldDelete(const kube::ManagedObject& crd) const {
    using enum Installer::Tool;
    const Installer::Tool tool = nfd_.installer.tool;
    const bool is_its_own = nfd_.installer.IsSame(InstallerOf(crd));
    if (tool == kHelm || tool == kFluxHelmRelease)
      return is_its_own && crd.annotations.contains("meta.helm.sh/release-name");
    return tool == kFluxKustomization ? is_its_own : true;
  }

  void AddCrds() {
    if (nfd_.operand) return;
    const kube::Collection crds{"/apis/apiextensions.k8s.io/v1", "customresourcedefinitions"};
    for (const char* name : kNfdCrds) {
      const auto crd = client_.Get(crds, name, kube::ParseManagedObject);
      if (!crd && !crd.error().not_found()) NoteFailure(Failure(crd.error()));
      if (crd && WouldDelete(*crd)) found_.crds_at_risk.emplace_back(name);
    }
    if (found_.crds_at_risk.empty()) return;
    Add("CustomResourceDefinition " + Join(found_.crds_at_risk, ", "),
        "deleting all that was installed with NFD deletes these, and with them their objects");
  }

  void AddRules() {
    std::vector<std::string> kept;
    std::vector<std::string> to_copy;
    for (const auto& [name, object] : survey_.rule_objects) {
      if (object.differs_between_groups) {
        notes_.push_back(
            fmt::format("The group {} has a NodeFeatureRule {} that is unlike another of that name. Only one is "
                        "compared and kept; rename it.",
                        kOpenShiftNfdGroup, name));
      }
      const bool goes_with_nfd = !nfd_.parent_chart && nfd_.installer.IsSame(object.installer);
      if (object.must_be_copied) {
        to_copy.push_back(name);
      } else if (goes_with_nfd) {
        found_.rules_at_risk.push_back(name);
      } else {
        kept.push_back(name);
      }
    }
    if (!kept.empty()) Add("NodeFeatureRule " + SomeOf(kept), "assay applies these as they are");
    if (!to_copy.empty()) {
      Add("NodeFeatureRule " + SomeOf(to_copy),
          fmt::format("only in the group {}, which assay does not watch; a step copies them", kOpenShiftNfdGroup));
    }
    if (!found_.rules_at_risk.empty()) {
      Add("NodeFeatureRule " + SomeOf(found_.rules_at_risk),
          fmt::format("part of {}, and would be deleted with it", nfd_.installer.Describe()));
    }
  }

  void AddNodeFeatures() {
    for (const auto& [space, objects] : comparison_.foreign_objects) {
      std::string note = "written by another tool than NFD's worker; ";
      note += objects.in_openshift_group ? fmt::format("have it write to the group {}, which assay watches", kNfdGroup)
                                         : "assay publishes these as NFD does";
      if (space == nfd_.in_namespace()) note += ". Do not delete that namespace";
      Add(fmt::format("NodeFeature {} in {}", SomeOfSet(objects.names), space), note);
    }
  }

  void AddGroups(const MasterConfig& master) {
    const StringSet groups = NamesIn(NodeFeatureGroups());
    if (groups.empty()) return;
    Add("NodeFeatureGroup " + SomeOfSet(groups),
        master.serves_groups
            ? "assay keeps their status once NFD's master has stopped"
            : "this NFD leaves their status alone; assay keeps it, unless nfdController.groups is false");
  }

  void AddTopologies(bool are_nfds) {
    const StringSet objects = NamesIn(kube::NodeResourceTopologies());
    if (objects.empty()) return;
    Add("NodeResourceTopology " + SomeOfSet(objects),
        are_nfds ? "assay takes these over in place" : "not written by this NFD, so assay leaves them alone");
  }

  void AddRuntimeClasses() {
    const auto classes = client_.ListAll(kube::RuntimeClasses(), kube::ParseRuntimeClass);
    if (!classes) NoteFailure(Failure(classes.error()));
    for (const kube::RuntimeClass& runtime_class : classes.value_or(std::vector<kube::RuntimeClass>())) {
      StringSet labels;
      for (const auto& [key, value] : runtime_class.node_selector) labels.insert(key);
      AddIfSelects("RuntimeClass " + runtime_class.name, labels, {});
    }
  }

  void AddIfSelects(std::string what, StringSet labels, StringSet resources) {
    std::erase_if(labels, [this](const std::string& key) {
      return !survey_.labels.contains(key) && !InDomain(KeyPrefix(key), kDefaultNamespace);
    });
    std::erase_if(resources, [this](const std::string& key) { return !survey_.resources.contains(key); });
    std::vector<std::string> parts;
    if (!labels.empty()) parts.push_back("selects on " + SomeOfSet(labels));
    if (!resources.empty()) parts.push_back("asks for " + SomeOfSet(resources));
    if (parts.empty()) return;
    labels.merge(resources);
    std::erase_if(labels, [this](const std::string& key) { return !keys_at_risk_.contains(key); });
    if (labels.empty()) {
      Add(std::move(what), Join(parts, "; "));
      return;
    }
    // First, since the list may be cut short.
    parts.push_back("AT RISK: " + SomeOfSet(labels));
    found_.all.insert(found_.all.begin(), {std::move(what), Join(parts, "; ")});
  }

  kube::Client& client_;
  const Installation& nfd_;
  const Survey& survey_;
  const Comparison& comparison_;
  Notes& notes_;
  StringSet keys_at_risk_;
  Dependents found_;
};

}  // namespace

Dependents FindDependents(kube::Client& client, const Installation& nfd, const NfdSettings& settings,
                          const Survey& survey, const Comparison& comparison, Notes& notes) {
  return DependentFinder(client, nfd, survey, comparison, notes).Find(settings);
}

}  // namespace assay::cli::migrate
