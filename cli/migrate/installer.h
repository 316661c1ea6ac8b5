#pragma once

#include <string>

#include "lib/kube/api/small_kinds.h"

namespace assay::cli::migrate {

// The tool that made an object, and would undo a change to it or delete it.
struct Installer {
  enum class Tool : uint8_t { kKubectl, kHelm, kArgoCd, kFluxHelmRelease, kFluxKustomization };

  Tool tool = Tool::kKubectl;
  // Of the release, Application, HelmRelease or Kustomization. Empty where the object does not tell.
  std::string name;
  std::string in_namespace;

  bool is_gitops() const { return tool != Tool::kKubectl && tool != Tool::kHelm; }
  // Whether both objects belong to one release, Application or the like.
  bool IsSame(const Installer& other) const { return !name.empty() && *this == other; }
  // "the Helm release nfd in node-feature-discovery"
  std::string Describe() const;
  bool operator==(const Installer&) const = default;
};

Installer InstallerOf(const kube::ManagedObject& object);
// "helm", "argo-cd" and so on.
std::string_view NameOf(Installer::Tool tool);

struct Chart {
  std::string name;
  std::string version;
};

// From the label helm.sh/chart.
std::optional<Chart> ChartOf(const kube::ObjectMeta& object);

}  // namespace assay::cli::migrate
