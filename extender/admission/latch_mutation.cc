#include <algorithm>
#include <iterator>
#include <set>

#include "allocator/cores/pod_request.h"
#include "extender/admission/add_node_affinity.h"
#include "extender/admission/mutation.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/base/names.h"
#include "lib/base/yaml.h"
#include "names/keys.h"

namespace assay::admission {
namespace {

// Read by the runtime's validator, if that is on. A container then fails to be created while the daemon is away, which
// even a pod with the restart policy Never outwaits.
constexpr std::string_view kRequiredPluginsAnnotation = "required-plugins.noderesource.dev";
constexpr std::string_view kOnlyAssayPlugin = R"(["assay"])";

bool IsLatchVariable(std::string_view name) {
  return name == kReservedCpusVariable || name == kLatchTextVariable || name == kLatchBlockVariable;
}

// Nodes without the label pass, as autoscalers' templates do.
kube::Requirement NoLargerPages(size_t page_bytes) {
  kube::Requirement requirement{std::string(kPageSizeLabel), kube::Operator::kNotIn};
  for (size_t larger = 2 * page_bytes; larger <= kMaxPageBytes; larger *= 2) {
    requirement.values.push_back(std::to_string(larger / kKiB));
  }
  return requirement;
}

// The page size for which an earlier admission latched this container.
std::optional<size_t> FindIntactLatch(const kube::Container& container) {
  std::vector<kube::EnvVar> present;
  std::ranges::copy_if(container.env, std::back_inserter(present),
                       [](const kube::EnvVar& variable) { return IsLatchVariable(variable.name); });
  for (size_t page = kMinPageBytes; page <= kMaxPageBytes && !present.empty(); page *= 2) {
    if (present == LatchVariables(page)) return page;
  }
  return std::nullopt;
}

// Takes out what an earlier admission added for a latch of this size, since the nodes may be others now.
void RemovePageAffinity(size_t page_bytes, kube::NodeAffinity& affinity) {
  const kube::Requirement added = NoLargerPages(page_bytes);
  bool any_node = false;
  for (kube::NodeSelectorTerm& term : affinity.required) {
    if (std::erase(term.match_expressions, added) > 0 && term.empty()) any_node = true;
  }
  if (any_node) affinity.required.clear();
}

// The kubelet expands $(NAME) in a command before the daemon has replaced the latch, so such a container could never
// start. $$(NAME) stays as the text $(NAME), just as it would with no latch.
bool EscapeLatchReferences(std::string& text) {
  std::string escaped;
  for (size_t next = 0; next < text.size();) {
    const std::string_view rest = std::string_view(text).substr(next);
    size_t length = rest.starts_with("$$") ? 2 : 1;
    if (rest.starts_with("$(")) {
      const size_t close = rest.find(')');
      length = close == std::string_view::npos ? rest.size() : close + 1;
      if (close != std::string_view::npos && IsLatchVariable(rest.substr(2, close - 2))) escaped += '$';
    }
    escaped += rest.substr(0, length);
    next += length;
  }
  const bool changed = escaped != text;
  text = std::move(escaped);
  return changed;
}

std::string PluginsAnnotationOf(const kube::Container& container) {
  return fmt::format("{}/container.{}", kRequiredPluginsAnnotation, container.name);
}

// A container's own annotation hides the pod's, so it must repeat the plugins that the pod requires.
void RequireAssayPlugin(const kube::Container& container, StringMap& annotations) {
  constexpr DocumentLimits kLimits = {.bytes = 4 * kKiB, .depth = 4, .values = 100};
  const std::string key = PluginsAnnotationOf(container);
  // No annotation can name a container whose name is long. The latch holds without it.
  if (!IsLabelValue(Cut(key, '/')->second)) return;
  std::vector<std::string> plugins;
  const std::string of_pod(kRequiredPluginsAnnotation);
  for (const std::string& source : {key, of_pod + "/pod", of_pod}) {
    if (!annotations.contains(source)) continue;
    const auto documents = ParseYaml(annotations.at(source), source, kLimits);
    // The runtime has the last word on a list that cannot be read.
    if (!documents || (!documents->empty() && !documents->front().is_list())) return;
    if (!documents->empty()) plugins = documents->front().ToStrings();
    break;
  }
  if (std::ranges::count(plugins, "assay") > 0) return;
  plugins.emplace_back("assay");
  annotations[key] = ToJson(plugins);
}

void LatchContainer(kube::Container& container, size_t page_bytes, PodReview& review) {
  const bool was_latched = FindIntactLatch(container).has_value();
  const size_t removed = std::erase_if(container.env, [](const kube::EnvVar& it) { return IsLatchVariable(it.name); });
  if (removed > 0 && !was_latched) {
    review.warnings.push_back(fmt::format("container {}: {}, {} and {} are assay's own, and its values are replaced",
                                          container.name, kReservedCpusVariable, kLatchTextVariable,
                                          kLatchBlockVariable));
  }
  // Last, since a variable can refer only to earlier ones.
  std::ranges::move(LatchVariables(page_bytes), std::back_inserter(container.env));
  bool escaped = false;
  for (auto* words : {&container.command, &container.args}) {
    for (std::string& word : *words) {
      if (EscapeLatchReferences(word)) escaped = true;
    }
  }
  if (escaped) {
    review.warnings.push_back(
        fmt::format("container {0}: the kubelet cannot fill in $({1}), which stays as text; write ${1} in a shell",
                    container.name, kReservedCpusVariable));
  }
  RequireAssayPlugin(container, review.pod.annotations);
}

// For a container that requires no cores, which no daemon would release.
void UnlatchContainer(kube::Container& container, PodReview& review) {
  const auto sets = [&container](std::string_view name) {
    return std::ranges::count(container.env, name, &kube::EnvVar::name) > 0;
  };
  if (sets(kLatchTextVariable) || sets(kLatchBlockVariable)) {
    std::erase_if(container.env, [](const kube::EnvVar& variable) { return IsLatchVariable(variable.name); });
    StringMap& annotations = review.pod.annotations;
    const std::string key = PluginsAnnotationOf(container);
    if (kube::ValueOf(annotations, key) == kOnlyAssayPlugin) annotations.erase(key);
    review.warnings.push_back(fmt::format("container {} does not ask for {}, so the variables of its latch are removed",
                                          container.name, kReservedCoresResource));
  } else if (sets(kReservedCpusVariable)) {
    review.warnings.push_back(fmt::format("container {} sets {} itself, which reserves nothing; ask for {}",
                                          container.name, kReservedCpusVariable, kReservedCoresResource));
  }
}

// LatchReporter watches the pods that have the label. What a claim holds is not known yet.
void SetLatchedLabel(bool latched, const MutationSettings& settings, PodReview& review) {
  StringMap& labels = review.pod.labels;
  const std::string key(kLatchedLabel);
  if (latched) {
    labels[key] = "true";
  } else if (settings.cores_as_claims && !review.pod.spec.resource_claims.empty()) {
    labels[key] = "claims";
  } else if (labels.erase(key) > 0) {
    review.warnings.push_back(fmt::format("the label {} is assay's own, and is removed: no container is latched", key));
  }
}

}  // namespace

Status MutateLatch(const MutationContext& context, PodReview& review) {
  if (!context.settings.latch) return {};
  kube::PodSpec& spec = review.pod.spec;
  const PodRequest request = ReadPodRequest(review.pod);
  std::vector<kube::Container*> required;
  std::set<size_t> earlier_pages;
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (kube::Container& container : *containers) {
      if (std::ranges::count(container.env, kClaimLatchVariable, &kube::EnvVar::name) > 0) {
        return Invalid("container {} sets {}, which is assay's own and could keep it from starting; remove it",
                       Quoted(container.name), kClaimLatchVariable);
      }
      if (const auto page = FindIntactLatch(container)) earlier_pages.insert(*page);
      const ContainerRequest* cores = request.Find(container.name);
      if (cores != nullptr && cores->required) {
        required.push_back(&container);
      } else {
        UnlatchContainer(container, review);
      }
    }
  }
  for (const size_t page : earlier_pages) RemovePageAffinity(page, spec.affinity.node_affinity);
  SetLatchedLabel(!required.empty(), context.settings, review);
  if (required.empty()) return {};

  // A latch for large pages costs the kubelet and the runtime megabytes, so it is used only where it may be needed.
  const size_t page =
      std::max(context.nodes.LargestPageBytes(spec).value_or(kMaxPageBytes), context.settings.min_page_bytes);
  for (kube::Container* container : required) LatchContainer(*container, page, review);
  if (page < kMaxPageBytes && spec.node_name.empty())
    RequireOfNodes({NoLargerPages(page)}, spec.affinity.node_affinity);
  return {};
}

}  // namespace assay::admission
