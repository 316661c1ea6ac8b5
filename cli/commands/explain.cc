#include <algorithm>

#include "cli/cluster.h"
#include "cli/explain/explanation.h"
#include "cli/image_flags.h"
#include "cli/object_names.h"
#include "extender/core/images/lookup_plan.h"
#include "extender/core/scheduling_gate.h"
#include "lib/base/log.h"
#include "lib/base/names.h"

namespace assay::cli {
namespace {

Result<kube::Pod> GetNamedPod(kube::Client& client, const Arguments& arguments) {
  const std::string operand = WithoutPodKind(arguments.operands().front());
  std::string name = operand;
  kube::Collection pods = kube::Pods();
  pods.in_namespace = arguments.Get("namespace").value_or(client.connection().default_namespace);
  if (const auto parts = Cut(operand, '/')) {
    pods.in_namespace = parts->first;
    name = parts->second;
  }
  if (!IsDnsSubdomain(name) || !IsDnsLabel(pods.in_namespace)) {
    return Fail(Error::Kind::kUsage, "{} in {} is not a pod's name; write NAME, pod/NAME or NAMESPACE/NAME",
                Quoted(name), Quoted(pods.in_namespace));
  }
  Result<kube::Pod> pod = client.Get(pods, name, kube::ParsePod);
  if (pod || !pod.error().not_found()) return pod;
  return Invalid("there is no pod {} in the namespace {}; name another with --namespace", name, pods.in_namespace);
}

struct ImageCheck {
  // Null if no image was looked up.
  std::shared_ptr<const images::PodPlatforms> platforms;
  // Whether every image that matters could be read.
  bool complete = true;
};

// Where the pod's images run, read here and now with the user's own logins. What cannot be read is a warning.
Result<ImageCheck> CheckPodImages(kube::Client& client, const kube::Pod& pod, const Arguments& arguments) {
  ASSAY_ASSIGN(const images::Settings settings, ImageSettingsOf(arguments));
  const images::PodImages pod_images = images::ToPodImages(pod);
  // Many users may not read their own namespace.
  const kube::ObjectMeta in_namespace =
      client.Get(kube::Namespaces(), pod.in_namespace, kube::ParseObjectMeta).value_or(kube::ObjectMeta());
  images::LookupPlan plan = images::PlanLookups(pod_images, images::OverridesOf(in_namespace), settings);
  // Only the webhook may ask the nodes about their own copies.
  std::erase_if(plan.lookups, [](const images::ImageLookup& image) { return image.local; });
  oci::Client registries;
  bool complete = true;
  for (images::ImageLookup& image : plan.lookups) {
    image.result = std::make_shared<Result<oci::Image>>(registries.Inspect(settings.lookup, {image.reference}));
    if (!image.succeeded()) complete = false;
  }
  const images::Resolution resolution = images::CombineLookups(pod_images, plan, settings);
  for (const images::Warning& warning : resolution.warnings) LogWarning("{}", warning.note);
  return ImageCheck{std::make_shared<images::PodPlatforms>(resolution.platforms), complete};
}

Status ListSchedulingInputs(kube::Client& client, const kube::Pod& pod, Explanation& explanation) {
  const auto add = [&explanation](const auto& object) { explanation.Add(object); };
  ASSAY_TRY(client.ForEach(kube::Nodes(), kube::ParseNode, add));
  if (const Status listed = client.ForEach(kube::Pods(), kube::ParsePod, add); !listed) {
    LogWarning("{}", listed.error().message);
    explanation.AddUnchecked("what other pods request");
  }
  if (!pod.spec.runtime_class_name.empty()) {
    ASSAY_TRY(client.ForEach(kube::RuntimeClasses(), kube::ParseRuntimeClass, add));
  }
  // A DeviceClass can stand for an extended resource on the nodes that lack it.
  const auto is_extended = [](const auto& request) { return request.first.find('/') != std::string::npos; };
  if (std::ranges::none_of(PodRequests(pod), is_extended)) return {};
  const Status listed = client.ForEach(kube::DeviceClasses(), kube::ParseDeviceClass, add);
  if (!listed && !listed.error().not_found()) {
    LogWarning("{}; no DeviceClass is taken to stand for an extended resource", listed.error().message);
  }
  return {};
}

// What the scheduler last said, which covers all of its filters.
std::string SchedulerMessage(const kube::Pod& pod) {
  const kube::Condition* scheduled = kube::FindCondition(pod.status.conditions, "PodScheduled");
  return scheduled == nullptr ? "" : scheduled->message;
}

std::string_view MarkOf(Explanation::Fit fit) {
  if (fit == Explanation::Fit::kNotChecked) return "?";
  return fit == Explanation::Fit::kYes ? "yes" : "no";
}

// Most messages are worded to follow a number, as the scheduler's are.
std::string CountedReason(size_t nodes, const std::string& message) {
  return fmt::format("{} {}{}", nodes, message.starts_with("node(s)") ? "" : "node(s): ", Printable(message));
}

Result<std::string> ExplainPod(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto client, Connect(invocation));
  ASSAY_ASSIGN(const kube::Pod pod, GetNamedPod(*client, invocation.arguments));
  // Once the gate is gone, the pod's affinity says what its images need.
  ImageCheck images{.complete = !pod.HasSchedulingGate(admission::kImageGate)};
  if (invocation.arguments.Has("images")) {
    ASSAY_ASSIGN(images, CheckPodImages(*client, pod, invocation.arguments));
  }
  Explanation explanation(pod, images.platforms);
  if (!images.complete) explanation.AddUnchecked("images");
  ASSAY_TRY(ListSchedulingInputs(*client, pod, explanation));
  const std::string& node = pod.spec.node_name;
  const std::string message = SchedulerMessage(pod);
  const StringSet unchecked = explanation.Unchecked();

  std::string text = fmt::format("{} is {}\n", pod.key(), node.empty() ? "not bound" : "bound to " + node);
  if (!message.empty()) text += fmt::format("{} says: {}\n", pod.spec.scheduler_name, Printable(message));
  if (node.empty() && kube::FindCondition(pod.status.conditions, "PodScheduled") == nullptr) {
    text += fmt::format("no scheduler has looked at it yet; check that one named {} runs\n", pod.spec.scheduler_name);
  }
  if (!unchecked.empty()) text += fmt::format("not checked: {}\n", Printable(Join(unchecked, ", ")));
  Value groups = Value::List();
  for (const auto& [fit, why, nodes] : explanation.Groups()) {
    text += fmt::format("\n{:4} {}\n     {}\n", MarkOf(fit), CountedReason(nodes.size(), why.message), SomeOf(nodes));
    if (!why.advice.empty()) text += fmt::format("     fix: {}\n", why.advice);
    const Value fits = fit == Explanation::Fit::kNotChecked ? Value() : Value(fit == Explanation::Fit::kYes);
    groups.Append(Value::Map(
        {{"fits", fits}, {"reason", why.reason}, {"message", why.message}, {"cure", why.advice}, {"nodes", nodes}}));
  }
  Value remedies = Value::List();
  for (const auto& [change, nodes] : explanation.Remedies()) {
    if (remedies.items().empty()) text += unchecked.empty() ? "\nIt would fit\n" : "\nIt would pass what was checked\n";
    text += fmt::format("     {}: on {}\n", change, SomeOf(nodes));
    remedies.Append(Value::Map({{"change", change}, {"nodes", nodes}}));
  }
  if (invocation.format == Format::kText) return text;
  return Serialize(Value::Map({{"pod", pod.key()},
                               {"node", node},
                               {"scheduler", message},
                               {"notChecked", std::vector(unchecked.begin(), unchecked.end())},
                               {"groups", groups},
                               {"remedies", remedies}}),
                   invocation.format);
}

}  // namespace

Command ExplainCommand() {
  return {.name = "explain",
          .summary = "show where a pod fits, why not elsewhere, and what would make it fit",
          .run = ExplainPod,
          .flags = WithImageFlags({{"namespace", "NAME", "the pod's namespace; that of the context by default", 'n'},
                                   {"images", "", "also ask the registries which platforms its images run on"}}),
          .operands = {"POD"},
          .uses = {.cluster = true, .long_lists = true},
          .examples = {{"Why a pod is Pending", "assay explain pod/trainer-0 -n ml"}}};
}

}  // namespace assay::cli
