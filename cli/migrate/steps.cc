#include "cli/migrate/steps.h"

#include <algorithm>

namespace assay::cli::migrate {
namespace {

using Tool = Installer::Tool;

// Without it, Pod Security admission may refuse the daemon's pods.
constexpr std::string_view kPodSecurityLabel = "pod-security.kubernetes.io/enforce=privileged";

// Releases and applications are named in annotations, which may hold anything.
std::string ShellWord(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

std::string Kubectl(const std::string& space, std::string_view rest) {
  return fmt::format("kubectl --namespace {} {}", space, rest);
}

std::string DeleteCommand(const Component& component) {
  return Kubectl(component.workload.in_namespace,
                 fmt::format("delete {} {} --ignore-not-found", Lower(component.kind), component.workload.name));
}

std::string StopCommand(const Component& component) {
  if (component.kind != "Deployment" && component.kind != "StatefulSet") return DeleteCommand(component);
  return Kubectl(component.workload.in_namespace,
                 fmt::format("scale {} {} --replicas=0", Lower(component.kind), component.workload.name));
}

// One run of PlanSteps.
class StepPlanner {
 public:
  StepPlanner(const Installation& nfd, const Dependents& dependents, const std::string& values_file)
      : nfd_(nfd), dependents_(dependents), values_file_(values_file) {}

  std::vector<Step> Plan(const Survey& survey, const Comparison& comparison) && {
    if (!nfd_.installer.is_gitops()) CreateNamespace();
    if (nfd_.operand) {
      StopOperator();
    } else {
      // Before the master is stopped, since an upgrade of the release would start it again.
      KeepWhatWouldGo();
    }
    StopWriters();
    InstallAssay();
    if (std::ranges::any_of(survey.rule_objects, [](const auto& it) { return it.second.must_be_copied; }))
      CopyRules(survey);
    steps_.push_back(
        {"Wait until every node is ready, and fix what the doctor finds. Until then, NFD's master can be "
         "started again after uninstalling assay.",
         {"kubectl --namespace assay rollout status daemonset/assay", "assay nodes", "assay doctor"}});
    if (nfd_.operand) {
      RemoveOperand();
    } else {
      RemoveNfd();
    }
    for (const std::string& space : comparison.namespaces_with_leftovers) {
      steps_.push_back({"Delete the NodeFeature objects of NFD's workers, which are named after their nodes.",
                        {Kubectl(space, fmt::format("delete nodefeatures.{} --ignore-not-found "
                                                    "$(kubectl get nodes -o jsonpath='{{.items[*].metadata.name}}')",
                                                    kNfdGroup))}});
    }
    return std::move(steps_);
  }

 private:
  // A Kustomization has only manifests, even if a chart has made them.
  bool HasChartValues() const { return nfd_.chart && nfd_.installer.tool != Tool::kFluxKustomization; }

  // Where the values of NFD's chart are, within those of the chart that was installed.
  std::string ValuePrefix() const { return nfd_.parent_chart && nfd_.chart ? nfd_.chart->name + "." : ""; }

  // Null for a parent whose value for that is not known.
  const char* SubchartSwitch() const {
    const std::string& parent = nfd_.parent_chart->name;
    if (parent == "gpu-operator" || parent == "network-operator" || parent == "nvidia-device-plugin")
      return "nfd.enabled";
    // AMD's.
    if (parent == "gpu-operator-charts" || parent == "network-operator-charts") return "node-feature-discovery.enabled";
    return nullptr;
  }

  void CreateNamespace() {
    steps_.push_back({"Create assay's namespace, unless it exists, and allow the daemon's pods in it.",
                      {"kubectl create namespace assay",
                       fmt::format("kubectl label --overwrite namespace assay {}", kPodSecurityLabel)}});
  }

  void StopOperator() {
    Step step{"Stop NFD's operator, which would undo the next step. If Git holds it, remove it there too."};
    for (const OtherWorkload& other : nfd_.others) {
      if (!other.is_nfd_operator || other.kind != "Deployment") continue;
      step.commands.push_back(Kubectl(
          other.in_namespace,
          other.olm_label.empty()
              ? fmt::format("scale deployment {} --replicas=0", other.name)
              : "delete subscriptions.operators.coreos.com,clusterserviceversions --selector " + other.olm_label));
    }
    steps_.push_back(std::move(step));
  }

  void StopWriters() {
    const std::vector<const Component*> updaters = nfd_.Running(Program::kTopologyUpdater);
    const Component* master = nfd_.master();
    std::vector<std::string> names;
    std::vector<std::string> in_git;
    Step step;
    if (master != nullptr) {
      names.emplace_back("master");
      in_git.push_back(
          HasChartValues()
              ? fmt::format("set {0}master.replicaCount to 0 and {0}postDeleteCleanup to false", ValuePrefix())
              : fmt::format("give {} no replicas", master->Describe()));
      step.commands.push_back(StopCommand(*master));
    }
    if (!updaters.empty()) {
      names.emplace_back("topology updater");
      // Turning it off in the chart would delete the CRD too.
      in_git.push_back(fmt::format("give {} a nodeSelector that no node matches", updaters.front()->Describe()));
    }
    for (const Component* updater : updaters) step.commands.push_back(StopCommand(*updater));
    step.text =
        fmt::format("Stop NFD's {}, so that nothing undoes assay's writes. The keys stay.", Join(names, " and "));
    if (master != nullptr) step.text += " Do not stop the workers first: a running master then strips their nodes.";
    if (nfd_.installer.is_gitops()) {
      step.text += fmt::format(" In Git, for {}: {}; then sync.", nfd_.installer.Describe(), Join(in_git, ", and "));
      step.commands.clear();
    }
    steps_.push_back(std::move(step));
  }

  std::string InstallCommand() const {
    return "helm upgrade --install assay CHART --namespace assay --values " + ShellWord(values_file_);
  }

  void InstallAssay() {
    if (!nfd_.installer.is_gitops()) {
      steps_.push_back(
          {"Install assay with the values. CHART is assay's chart, with any values of your own.", {InstallCommand()}});
      return;
    }
    steps_.push_back({fmt::format(
        "Add assay's chart to Git as {} of its own, with the values of {}, and its namespace with the label {}; "
        "then sync.",
        nfd_.installer.tool == Tool::kArgoCd ? "an application" : "a HelmRelease", values_file_, kPodSecurityLabel)});
  }

  void CopyRules(const Survey& survey) {
    std::vector<std::string> not_named;
    for (const auto& [name, object] : survey.rule_objects) {
      if (object.is_in_both_groups) not_named.push_back("metadata.name!=" + name);
    }
    const std::string selector = not_named.empty() ? "" : " --field-selector " + ShellWord(Join(not_named, ","));
    steps_.push_back(
        {"Copy the rules to the group that assay watches. Their keys stay meanwhile.",
         {fmt::format(
             R"(kubectl get nodefeaturerules.{} --all-namespaces{} -o jsonpath='{{range .items[*]}}---{{"\n"}})"
             R"(apiVersion: {}/v1alpha1{{"\n"}}kind: NodeFeatureRule{{"\n"}}metadata:{{"\n"}})"
             R"(  name: "{{.metadata.name}}"{{"\n"}}spec: {{.spec}}{{"\n"}}{{end}}' | kubectl apply -f -)",
             kOpenShiftNfdGroup, selector, kNfdGroup)}});
  }

  void RemoveNfd() {
    std::vector<Installer> installers;
    for (const Component& component : nfd_.components) {
      const Installer installer = InstallerOf(component.workload);
      if (std::ranges::count(installers, installer) == 0) installers.push_back(installer);
    }
    for (const Installer& installer : installers) {
      if (installer.tool == Tool::kKubectl) {
        RemoveWorkloads();
      } else if (nfd_.parent_chart && HasChartValues() && installer == nfd_.installer) {
        TurnOffSubchart();
      } else {
        RemoveRelease(installer);
      }
    }
    if (IsUninstalledByHelm() && !dependents_.crds_at_risk.empty()) RestoreWhatWent();
  }

  // An uninstall goes by the release's own copy of each object, so no annotation in the cluster keeps one.
  bool IsUninstalledByHelm() const {
    return !nfd_.parent_chart && (nfd_.installer.tool == Tool::kHelm || nfd_.installer.tool == Tool::kFluxHelmRelease);
  }

  bool RulesWouldGo() const {
    return !dependents_.rules_at_risk.empty() ||
           std::ranges::count(dependents_.crds_at_risk, fmt::format("nodefeaturerules.{}", kNfdGroup)) > 0;
  }

  void KeepWhatWouldGo() {
    if (IsUninstalledByHelm() && RulesWouldGo()) {
      steps_.push_back(
          {"The uninstall deletes rules, and assay then removes their keys. Move them out of the release "
           "first: add helm.sh/resource-policy: keep to them and to their CRD in its chart, and upgrade it."});
    }
    if (IsUninstalledByHelm() || nfd_.installer.tool == Tool::kKubectl) return;
    std::string annotation = "helm.sh/resource-policy=keep";
    if (nfd_.installer.tool == Tool::kArgoCd) annotation = "argocd.argoproj.io/sync-options=Prune=false,Delete=false";
    if (nfd_.installer.tool == Tool::kFluxKustomization) annotation = "kustomize.toolkit.fluxcd.io/prune=disabled";
    Step step{"Keep what would be deleted with NFD."};
    const auto annotate = [&](std::string_view resource, const std::vector<std::string>& names) {
      if (names.empty()) return;
      step.commands.push_back(
          fmt::format("kubectl annotate --overwrite {} {} {}", resource, Join(names, " "), annotation));
    };
    annotate("customresourcedefinitions", dependents_.crds_at_risk);
    annotate(fmt::format("nodefeaturerules.{}", kNfdGroup), dependents_.rules_at_risk);
    if (!step.commands.empty()) steps_.push_back(std::move(step));
  }

  void RestoreWhatWent() {
    Step step{
        fmt::format("That has deleted the CRD {}. Have assay's chart make it again; the daemons then write their "
                    "objects anew.",
                    Join(dependents_.crds_at_risk, ", "))};
    if (!nfd_.installer.is_gitops()) step.commands.push_back(InstallCommand());
    steps_.push_back(std::move(step));
  }

  void RemoveOperand() {
    const kube::Workload::Controller& operand = *nfd_.operand;
    const std::string object = fmt::format("nodefeaturediscoveries.{} {}",
                                           ShellWord(Split(operand.api_version, '/').front()), ShellWord(operand.name));
    steps_.push_back(
        {"Delete the NodeFeatureDiscovery, and so NFD's components. Its finalizer would wait for the "
         "operator. Keep NFD's CRDs: deleting one deletes its objects.",
         {Kubectl(nfd_.in_namespace(), "patch " + object + R"( --type=merge -p '{"metadata":{"finalizers":null}}')"),
          Kubectl(nfd_.in_namespace(), "delete " + object)}});
  }

  void RemoveWorkloads() {
    Step step{
        "Delete NFD's workloads, and then its roles and ConfigMaps if you like. Do not use kubectl delete -k or -f "
        "on what you applied: that deletes the CRDs too, and with them every rule."};
    for (const Component& component : nfd_.components) {
      if (InstallerOf(component.workload).tool == Tool::kKubectl) step.commands.push_back(DeleteCommand(component));
    }
    steps_.push_back(std::move(step));
  }

  void TurnOffSubchart() {
    const Chart& parent = *nfd_.parent_chart;
    const Installer& installer = nfd_.installer;
    const char* known = SubchartSwitch();
    const std::string value = known != nullptr ? known : "SWITCH";
    Step step{fmt::format("Turn off the NFD subchart of {}.", parent.name)};
    if (known == nullptr) step.text += " SWITCH is the condition that its Chart.yaml gives for that subchart.";
    if (installer.is_gitops()) {
      step.text +=
          fmt::format(" In Git, set {} to false for {}; then sync, with pruning.", value, installer.Describe());
    } else {
      step.text += " PARENT_CHART is the chart that you installed it from.";
      step.commands.push_back(
          fmt::format("helm upgrade {} PARENT_CHART --version {} --namespace {} --reuse-values --set {}=false",
                      ShellWord(installer.name), parent.version.empty() ? "VERSION" : ShellWord(parent.version),
                      ShellWord(installer.in_namespace), value));
    }
    steps_.push_back(std::move(step));
  }

  void RemoveRelease(const Installer& installer) {
    if (installer.is_gitops()) {
      steps_.push_back(
          {fmt::format("Remove NFD from Git, where it is in {}; then sync, with pruning.", installer.Describe())});
      return;
    }
    steps_.push_back({"Uninstall NFD without its hook.",
                      {fmt::format("helm uninstall {} --namespace {} --no-hooks", ShellWord(installer.name),
                                   ShellWord(installer.in_namespace))}});
  }

  const Installation& nfd_;
  const Dependents& dependents_;
  const std::string& values_file_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<Step> StepToSelectCluster(const std::optional<std::string>& kubeconfig,
                                        const std::optional<std::string>& context) {
  if (!kubeconfig && !context) return std::nullopt;
  Step step{"Point the commands below at the cluster that was read."};
  if (kubeconfig) step.commands.push_back("export KUBECONFIG=" + ShellWord(*kubeconfig));
  if (context) step.commands.push_back("kubectl config use-context " + ShellWord(*context));
  return step;
}

std::vector<Step> PlanSteps(const Installation& nfd, const Survey& survey, const Comparison& comparison,
                            const Dependents& dependents, const std::string& values_file) {
  return StepPlanner(nfd, dependents, values_file).Plan(survey, comparison);
}

}  // namespace assay::cli::migrate
