#include "cli/cluster.h"
#include "extender/core/scheduling_gate.h"
#include "lib/base/log.h"
#include "lib/kube/api/pod.h"

namespace assay::cli {
namespace {

// Only the metadata is kept: thousands of pods may be waiting.
std::optional<kube::ObjectMeta> ParseIfGated(const Value& object) {
  const kube::Pod pod = kube::ParsePod(object);
  if (!pod.HasSchedulingGate(admission::kImageGate)) return std::nullopt;
  return kube::ObjectMeta{pod.in_namespace, pod.name, pod.uid};
}

Result<std::string> Ungate(const Invocation& invocation) {
  const bool dry_run = invocation.arguments.Has("dry-run");
  ASSAY_ASSIGN(const auto client, Connect(invocation, {.dry_run = dry_run}));
  const kube::Collection unbound =
      kube::Pods().OnNode("").InNamespace(invocation.arguments.Get("namespace").value_or(""));
  ASSAY_ASSIGN(const auto pods, client->ListAll(unbound, ParseIfGated));

  std::string text;
  std::vector<std::string> ungated;
  std::vector<std::string> failed;
  for (const std::optional<kube::ObjectMeta>& pod : pods) {
    if (!pod) continue;
    const std::string name = pod->key();
    const auto patched = client->Call(admission::RemoveImageGate(*pod));
    if (patched) {
      ungated.push_back(name);
      text += fmt::format("{} ungated{}\n", name, dry_run ? " (dry run)" : "");
    } else if (!patched.error().not_found()) {
      LogWarning("{}", patched.error().message);
      failed.push_back(name);
    }
  }
  if (text.empty() && failed.empty()) text = "no pod has assay's gate\n";
  if (invocation.format != Format::kText) text = Serialize(Value::Map({{"ungated", ungated}}), invocation.format);
  if (!failed.empty()) return FailAfter(text, fmt::format("could not ungate {}; run it again", SomeOf(failed)));
  return text;
}

}  // namespace

Command UngateCommand() {
  return {.name = "ungate",
          .summary = "remove assay's scheduling gate from every pod that has it",
          .run = Ungate,
          .flags = {{"namespace", "NAME", "only in this namespace; in all by default", 'n'},
                    {"dry-run", "", "show the pods, and change none"}},
          .uses = {.cluster = true, .long_lists = true},
          .examples = {{"Let all gated pods be scheduled, after an uninstall", "assay ungate"}}};
}

}  // namespace assay::cli
