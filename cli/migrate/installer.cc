#include "cli/migrate/installer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace assay::cli::migrate {
namespace {

std::optional<std::string> ArgoApplicationOf(const kube::ManagedObject& object) {
  // "APPLICATION:GROUP/KIND:NAMESPACE/NAME"
  if (const auto id = Cut(kube::ValueOf(object.annotations, "argocd.argoproj.io/tracking-id"), ':')) {
    return std::string(id->first);
  }
  if (object.labels.contains("argocd.argoproj.io/instance")) return object.labels.at("argocd.argoproj.io/instance");
  // Before v3, Argo CD's only mark was a label that charts set too.
  const auto is_argo = [](const kube::ManagedObject::Entry& entry) { return entry.manager.starts_with("argocd-"); };
  if (std::ranges::none_of(object.managed_fields, is_argo)) return std::nullopt;
  return kube::ValueOf(object.labels, "app.kubernetes.io/instance");
}

}  // namespace

std::string Installer::Describe() const {
  constexpr std::array kThings = {"plain manifests or kustomize", "the Helm release", "the Argo CD application",
                                  "the Flux HelmRelease", "the Flux Kustomization"};
  return fmt::format("{}{}{}", kThings.at(static_cast<size_t>(tool)), name.empty() ? "" : " " + name,
                     in_namespace.empty() ? "" : " in " + in_namespace);
}

Installer InstallerOf(const kube::ManagedObject& object) {
  using enum Installer::Tool;
  for (const auto& [tool, prefix] : {std::pair(kFluxHelmRelease, "helm.toolkit.fluxcd.io/"),
                                     std::pair(kFluxKustomization, "kustomize.toolkit.fluxcd.io/")}) {
    const std::string& name = kube::ValueOf(object.labels, std::string(prefix) + "name");
    if (!name.empty()) return {tool, name, kube::ValueOf(object.labels, std::string(prefix) + "namespace")};
  }
  if (const auto application = ArgoApplicationOf(object)) return {kArgoCd, *application};
  const std::string& release = kube::ValueOf(object.annotations, "meta.helm.sh/release-name");
  if (release.empty()) return {};
  return {kHelm, release, kube::ValueOf(object.annotations, "meta.helm.sh/release-namespace")};
}

std::string_view NameOf(Installer::Tool tool) {
  constexpr std::array kNames = {"kubectl", "helm", "argo-cd", "flux-helm-release", "flux-kustomization"};
  return kNames.at(static_cast<size_t>(tool));
}

std::optional<Chart> ChartOf(const kube::ObjectMeta& object) {
  const std::string& label = kube::ValueOf(object.labels, "helm.sh/chart");
  // A name may have dashes and digits too, but only a version starts with a number and a dot.
  for (size_t dash = label.find('-'); dash != std::string::npos; dash = label.find('-', dash + 1)) {
    std::string version = label.substr(dash + 1);
    const auto parts = Cut(version, '.');
    if (!parts || !ParseInteger<unsigned>(Trim(parts->first, "v"))) continue;
    std::ranges::replace(version, '_', '+');
    return Chart{label.substr(0, dash), version};
  }
  return std::nullopt;
}

}  // namespace assay::cli::migrate
