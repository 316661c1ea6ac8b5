#include "tests/fuzz/targets.h"

#include <algorithm>
#include <stdexcept>

#include "agent/config/config.h"
#include "agent/inventory/section_codec.h"
#include "agent/plan/cpu_topology.h"
#include "agent/plan/health_record.h"
#include "allocator/cores/core_layout.h"
#include "allocator/cores/core_report.h"
#include "allocator/cores/near_targets.h"
#include "allocator/cores/pod_plan.h"
#include "allocator/isolation/host_record.h"
#include "allocator/state/ledger.h"
#include "cli/migrate/worker_config.h"
#include "labels/rules/compatibility.h"
#include "labels/rules/evaluate.h"
#include "labels/rules/rule_file.h"
#include "labels/template/datum.h"
#include "labels/template/template.h"
#include "lib/base/json.h"
#include "lib/base/names.h"
#include "lib/base/quantity.h"
#include "lib/base/yaml.h"
#include "lib/http/url.h"
#include "lib/kube/watch_stream.h"
#include "lib/oci/challenge.h"
#include "lib/oci/digest.h"
#include "lib/oci/keyring.h"
#include "lib/oci/manifest.h"
#include "lib/oci/reference.h"
#include "lib/oci/referrers.h"
#include "lib/rpc/ttrpc.h"
#include "probes/accelerators/nvidia_cdi.h"
#include "probes/nfd/local_files.h"
#include "probes/noise/interrupts.h"
#include "probes/noise/tasks.h"

namespace assay::fuzz {
namespace {

void Promise(bool kept, const char* promise) {
  if (!kept) throw std::logic_error(promise);
}

// What `read` makes of a stream must not depend on where the network cuts it.
template <class Read>
bool CutAnywhere(std::string_view input, const Read& read) {
  const auto whole = read(std::vector{input});
  std::vector<std::string_view> pieces;
  for (size_t size = 1; !input.empty(); size = size * 3 % 17) {
    pieces.push_back(input.substr(0, size));
    input.remove_prefix(pieces.back().size());
  }
  Promise(read(pieces) == whole, "a stream reads the same however it is cut");
  return whole && !whole->empty();
}

// Each line is a word of a container's command.
bool RunNfdCommand(std::string_view input) {
  std::vector<std::string> words;
  for (const std::string_view line : Lines(input)) words.push_back(cli::migrate::ExpandVariables(line, {{"A", "-v"}}));
  const auto command = cli::migrate::FindNfdCommand(words);
  return command && cli::migrate::NfdFlags::Parse(command->arguments);
}

bool RunNfdWorkerFile(std::string_view input) {
  cli::migrate::Notes notes;
  const auto file = cli::migrate::ParseNfdDocument({"file", std::string(input)}, notes);
  WorkerSettings settings;
  if (!file || !ReadWorkerSettings(file->field(), settings)) return false;
  // Neither is carried over in full: a typo is left out, and the fake source's maps can only be added to.
  settings.misspellings.clear();
  settings.fake = {};
  const Value carried = cli::migrate::WorkerDocumentOf(settings, {});
  WorkerSettings again;
  Promise(ReadWorkerSettings(Field(carried, "values"), again) && again == settings,
          "the values mean what NFD's file does");
  return true;
}

bool RunTemplate(std::string_view input) {
  using templates::Dict;
  const auto program = templates::Template::Parse(input);
  if (!program) return false;
  const templates::List devices = {Dict{{"class", "0300"}, {"vendor", "10de"}}, Dict{{"class", "12"}, {"vendor", ""}}};
  templates::Budget budget;
  const auto text = program->Run(Dict{{"pci", Dict{{"device", devices}}}, {"name", "Power Edge"}}, budget);
  Promise(!text || text->size() <= templates::kMaxText, "the output is bounded");
  return text.has_value();
}

bool RunFeatureFile(std::string_view input) {
  const LocalFile file = ParseLocalFile(input, "f", {});
  if (input.find('\r') == std::string_view::npos && input == WithoutBom(input) &&
      input.size() < kMaxLocalFileBytes / 4) {
    const LocalFile from_windows = ParseLocalFile("\xEF\xBB\xBF" + Join(Split(input, '\n'), "\r\n"), "f", {});
    Promise(from_windows.labels == file.labels && from_windows.features == file.features,
            "CRLF and a BOM change nothing");
  }
  return file.problems.empty();
}

// The input is a map of the sections' JSON, since hardly a mutation of packed text would unpack.
bool RunInventory(std::string_view input) {
  const auto document = ParseJson(input, "f");
  if (!document) return false;
  NodeInventory inventory{.facts = (*document)["facts"].ToStringMap()};
  for (const auto& [name, json] : document->members())
    inventory.sections[name] = stored::PackJson(ToJson(json)).value_or("");
  const StoredInventory read = ParseNodeInventory(ToValue(kube::ObjectMeta(), inventory));
  for (const auto& [name, value] : read.content.facts)
    Promise(Printable(name + value) == name + value, "facts are plain text");
  const auto record = RecordUnpacker().Unpack(read.content.sections, RecordDetail::kEverything);
  if (read.state != InventoryState::kPresent || !record) return false;
  std::ignore = ToValue(record->inventory);
  std::ignore = DeviceCatalog(record->inventory);
  std::ignore = Compose(record->inventory, {}, {}, {});
  if (const auto& topology = record->inventory.topology.value) {
    const CoreLayout layout(ToCpuTopology(*topology), {});
    std::ignore = layout.MemoryNodesFor(layout.Pick(layout.map().reservable, {}));
  }
  return true;
}

bool RunGroupRequest(std::string_view input) {
  const auto request = ParseGroupRequest(input);
  if (!request) return false;
  Promise(ParseGroupRequest(FormatGroupRequest(*request)) == request, "a request is read as it is written");
  return !request->needs.empty();
}

bool RunRules(std::string_view input) {
  const auto file = ParseRuleFile(input, "f");
  if (!file) return false;
  Features features;
  features.attributes["kernel.version"] = {{"major", "6"}, {"full", "6.1.0"}};
  features.instances["pci.device"] = {{{"class", "0300"}, {"vendor", "10de"}}};
  const Desired desired = ApplyPublishPolicy(EvaluateRules(file->sets, features).desired, {});
  for (const auto& [key, entry] : desired.labels) {
    Promise(IsQualifiedName(key) && IsLabelValue(entry.value), "the API server would take each label");
    Promise(!InDomain(KeyPrefix(key), kDomain), "rules cannot write assay's own labels");
  }
  return !desired.labels.empty();
}

bool RunNvidiaCdiSpec(std::string_view input) {
  const auto spec = ParseNvidiaCdiSpec(input, "f");
  if (!spec || !*spec) return false;
  const Value written = ToValue((*spec)->common);
  ContainerEdits again;
  Promise(ReadContainerEdits(Field(written["containerEdits"], "f"), again) && again == (*spec)->common,
          "edits are copied whole");
  return true;
}

bool RunConfiguration(std::string_view input) {
  const auto documents = ParseYaml(input, "f");
  Config config;
  return documents && std::ranges::all_of(*documents, [&config](const Value& document) {
           const auto again = ParseYaml(ToYaml(Value::List({document})), "f");
           Promise(!again || again->size() == 1, "a document is written as one");
           return ReadConfig(Field(document, "f"), config).has_value();
         });
}

bool RunCpuList(std::string_view input) {
  const auto cpus = CpuSet::Parse(input);
  Promise(!cpus || CpuSet::Parse(cpus->ToString()) == cpus, "a CPU list reads back");
  return cpus.has_value();
}

bool RunScalars(std::string_view input) {
  const auto whole = ParseWholeQuantity(input);
  Promise(!whole || ParseWholeQuantity(std::to_string(*whole)) == whole, "a quantity reads back");
  const auto bytes = DecodeBase64(input);
  Promise(!bytes || DecodeBase64(EncodeBase64(*bytes)) == bytes, "base 64 reads back");
  Promise(IsLabelValue(ToLabelValue(input)), "any text makes a legal label value");
  const bool is_time = ParseTimestamp(input).has_value();
  const bool is_duration = ParseDuration(input).has_value();
  return ParseMilliQuantity(input) || is_time || is_duration;
}

bool RunTtrpc(std::string_view input) {
  using Messages = std::optional<std::vector<rpc::TtrpcMessage>>;
  return CutAnywhere(input, [](const std::vector<std::string_view>& pieces) -> Messages {
    rpc::TtrpcReader reader;
    std::vector<rpc::TtrpcMessage> messages;
    for (const std::string_view piece : pieces) {
      reader.Feed(piece);
      auto next = reader.Next();
      for (; next && *next; next = reader.Next()) messages.push_back(**next);
      if (!next) return std::nullopt;
    }
    // The two channels are independent streams.
    std::ranges::stable_sort(messages, {}, &rpc::TtrpcMessage::channel);
    return messages;
  });
}

bool RunWatch(std::string_view input) {
  return CutAnywhere(input, [](const std::vector<std::string_view>& pieces) -> std::optional<std::vector<std::string>> {
    std::vector<std::string> events;
    kube::WatchStream stream([&events](kube::WatchEvent event, const Value& object) {
      events.push_back(fmt::format("{} {} {}", static_cast<int>(event), ToJson(object),
                                   ReadPodRequest(kube::ParsePod(object)).RequiredCores()));
    });
    const bool read =
        std::ranges::all_of(pieces, [&](std::string_view piece) { return stream.Decode(piece).has_value(); });
    return read ? std::optional(events) : std::nullopt;
  });
}

bool RunLedger(std::string_view input) {
  const auto ledger = ParseLedger(input, "f");
  Promise(!ledger || ParseLedger(FormatLedger(*ledger), "f") == ledger, "a ledger reads back");
  return ledger.has_value();
}

bool RunHostRecord(std::string_view input) {
  const auto record = ParseHostRecord(input, "f");
  Promise(!record || ParseHostRecord(FormatHostRecord(*record), "f") == record, "a record of the host reads back");
  return record.has_value();
}

// The daemon's file, or a line of the process that watches GPUs.
bool RunHealth(std::string_view input) {
  const auto record = ParseHealthRecord(input, "f", "b");
  Promise(!record || ParseHealthRecord(FormatHealthRecord(*record, "b"), "f", "b") == record, "a record reads back");
  const auto report = ParseGpuReport(input);
  Promise(!report || ParseGpuReport(ToJsonLine(*report)) == report, "a GPU's report reads back");
  return record || report;
}

// A Node's report and a pod's hint, a line each. Others than assay can write both.
bool RunCoreAnnotations(std::string_view input) {
  const auto [report_text, hint] = Cut(input, '\n').value_or(std::pair(input, ""));
  const auto report = ParseCoreReport(report_text);
  if (!report) return false;
  Promise(ParseCoreReport(FormatCoreReport(*report)).has_value(), "a report reads back");
  const PodRequest request =
      ReadPodRequest({{std::string(kPlacementAnnotation), std::string(hint)}}, {{"app", ContainerRole::kApp, 8000, 2}});
  const auto plan = PlanPod(*report, "team", request);
  Promise(!plan || Total(plan->allocation.required) == 2, "a plan has the cores that were asked for");
  return plan.has_value();
}

bool RunNearTargets(std::string_view input) {
  const auto targets = ParseNearTargets(input);
  if (!targets) return false;
  for (const auto* names : {&targets->pci_addresses, &targets->interfaces}) {
    for (const std::string& name : *names) {
      Promise(!name.starts_with('.') && name.find('/') == std::string::npos, "a target stays in its folder of sysfs");
    }
  }
  return true;
}

bool RunInterrupts(std::string_view input) {
  InterruptParser parser({{0}, {1, 2}, {0, 1, 2}});
  bool read = false;
  for (const std::string_view line : Lines(input)) {
    const auto row = parser.Parse(line);
    Promise(!row || row->counts[0] + row->counts[1] == row->counts[2], "the counts of CPUs add up");
    read |= row.has_value();
  }
  return read;
}

bool RunTaskStat(std::string_view input) {
  const auto stat = ParseTaskStat(input);
  Promise(!stat || (stat->last_cpu >= 0 && stat->last_cpu < CpuSet::kLimit), "a task was last on a CPU that can exist");
  return stat.has_value();
}

bool RunImageReference(std::string_view input) {
  const auto reference = oci::ParseReference(input);
  if (!reference) return false;
  Promise(oci::ParseReference(reference->ToString()) == reference, "a reference reads back");
  const std::string path = fmt::format("/v2/{}/manifests/{}", reference->repository, reference->target());
  Promise(path.find_first_of("?#%\\ \r\n") == std::string::npos && path.find("/../") == std::string::npos,
          "a reference stays in its part of a URL");
  return true;
}

bool RunChallenge(std::string_view input) {
  const auto challenge = oci::ParseChallenge(input);
  const auto realm = challenge ? http::ParseUrl(challenge->realm) : std::nullopt;
  if (realm) {
    Promise(http::ParseUrl(realm->ToString()) == realm, "a URL reads back");
    Promise(Printable(realm->ToString()) == realm->ToString(), "a URL has no control characters");
    const auto redirected = http::ResolveUrl(*realm, challenge->service);
    Promise(!redirected || http::ParseUrl(redirected->ToString()) == redirected, "a redirect reads back");
  }
  return challenge.has_value();
}

bool RunRegistryDocument(std::string_view input) {
  const auto manifest = oci::ParseManifest(input);
  for (const oci::Platform& platform : manifest ? manifest->platforms : std::vector<oci::Platform>()) {
    Promise(IsLabelValue(platform.architecture), "an architecture fits in a node affinity");
  }
  const bool is_config = oci::ParseImageConfig(input).value_or(std::nullopt).has_value();
  const auto keyring = oci::Keyring::Parse(input, "f");
  return (keyring && !keyring->LoginsFor("r.example.com/app").empty()) || manifest || is_config;
}

bool RunReferrers(std::string_view input) {
  const auto referrers = oci::ParseReferrers(input, "t");
  for (const oci::Referrer& referrer : referrers.value_or(std::vector<oci::Referrer>())) {
    Promise(oci::IsDigest(referrer.digest), "a referrer stays in its part of a URL");
  }
  const auto layer = oci::ParseFirstLayer(input, "s");
  Promise(!layer || oci::IsDigest(*layer), "a layer stays in its part of a URL");
  const bool has_next_page = !oci::NextPageIn(input).empty();
  return (referrers && !referrers->empty()) || layer || has_next_page;
}

bool RunCompatibility(std::string_view input) {
  const auto sets = ParseCompatibility(input, "f");
  if (!sets) return false;
  Features features;
  features.attributes["kernel.version"] = {{"major", "6"}};
  features.instances["pci.device"] = {{{"class", "0300"}, {"vendor", "10de"}}};
  const std::vector<SetCheck> checks = CheckCompatibility(*sets, features);
  Promise(checks.size() == sets->size(), "each set is checked");
  for (const SetCheck& check : checks) {
    Promise(!check.set->rules.error || check.result == Compatibility::kUnknown, "an invalid set decides nothing");
    for (const RuleCheck& rule : check.rules) {
      Promise(rule.trace.outcome != RuleTrace::Outcome::kNotMatched || !rule.trace.terms.empty(),
              "a miss names a term");
    }
  }
  return BestOf(checks) == Compatibility::kCompatible;
}

std::vector<Target> MakeTargets() {
  const std::string digest = "sha256:" + std::string(64, 'a');
  return {
      {"template",
       RunTemplate,
       {R"({{ range $i, $d := .pci.device }}{{ if eq $d.class "0300" }}gpu-{{ $i }}={{ .vendor | upper }}{{ end }}{{ end }})",
        R"({{- define "x" }}{{ printf "%5.2f %q %03d" 1.5 . 7 }}{{ end }}{{ template "x" .name | replace " " "-" }})",
        R"({{ $m := dict "a" (list 1 2 3) }}{{ with index $m "a" }}{{ slice . 1 | join "," }}{{ else }}-{{ end }})",
        R"({{ regexReplaceAll "(P.)w" .name "$1" | trunc 5 | repeat 2 }}{{ div (add 1 (len .name)) 2 | mod 7 }}{{/* c */}})",
        R"({{ substr 1 3 .name }}{{ splitList " " .name | last | trimPrefix "E" | quote }}{{ max 1 (atoi "3") | mul -2 }})"}},
      {"features.d",
       RunFeatureFile,
       {"a=b\n# +expiry-time=2070-01-02T03:04:05Z\nexample.com/c\n# +no-label\nd=1\n# +no-feature\n\n e = 2\n"}},
      {"rules",
       RunRules,
       {R"(- {name: a, labels: {x: "@kernel.version.major"}, vars: {v: "1"}, taints: [{key: x.io/t, effect: NoSchedule}],
   matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: GtLt, value: ["1", "9"]}}}]})",
        R"(apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: n}
spec:
  rules:
  - name: b
    labelsTemplate: "{{ range .pci.device }}v-{{ .vendor }}=true\n{{ end }}"
    matchAny: [{matchFeatures: [{feature: pci.device, matchExpressions: {class: {op: InRegexp, value: ["^03"]}}}]}])"}},
      {"configuration", RunConfiguration, {R"(rescanInterval: 1m30s
cores: &c {keepShared: 2, systemCpus: "0-3,8", offerAs: claims}
devices: {offer: {gpu.amd: never}, declared: [{name: a, pci: {class: "03", address: "3b:00.0"}}, {name: b, path: /dev/b*}]}
nfd: {master: {denyLabelNs: ["*.x.io"]}}
---
cores: {<<: {enabled: true}})"}},
      {"nvidia-cdi", RunNvidiaCdiSpec, {R"(kind: nvidia.com/gpu
devices: [{name: "0", containerEdits: {deviceNodes: [{path: /dev/nvidia0, hostPath: /d/dev/nvidia0}]}}]
containerEdits:
  env: [A=b]
  hooks: [{hookName: createContainer, path: /hook, args: [hook, update-ldcache], env: [C=d]}]
  mounts: [{hostPath: /lib/libcuda.so.1.2, containerPath: /lib/libcuda.so.1.2, options: [ro], type: bind}])"}},
      {"inventory", RunInventory, {R"({"facts":{"kernel":"6.1"},
"topology":{"outcome":"found","value":{"online":"0-3","numaNodes":[{"cpus":"0-1","distances":[10,21]},{"id":1,"cpus":"2-3","distances":[21,10]}]}},
"layout":{"cores":[{"cpus":"0-1","package":0,"numaNode":0,"lastCache":0},{"cpus":"2-3","numaNode":1}],"packages":[{"cpus":"0-3"}],"caches":[{"level":3,"cpus":"0-3"}]},
"accelerators":{"outcome":"found","value":[{"vendor":"amd","pciAddress":"0000:01:00.0","partitions":[{"kind":"compute","id":"p"}]}]},
"attached":{"outcome":"found","value":[{"declaration":"a","count":2,"path":"/dev/a","access":{"nodes":["/dev/a"]}},{"pciAddresses":["0000:02:00.0"]}]},
"nfd/kernel":{"outcome":"found","value":{"attributes":{"kernel.config":{"A":"y"}},"knownElements":{"kernel.config":["A"]}}}})"}},
      {"group-request", RunGroupRequest, {R"({"version":1,"features":["kernel.config"],"kernelOptions":["NO_HZ"],
"kernelOptionPatterns":["^X86"],"spreadMilliseconds":25})"}},
      {"nfd-command",
       RunNfdCommand,
       {"tini\n--\nnfd-master\n$(A)\n3\n--enable-taints=1",
        "sh\n-c\ncd / && exec nfd-worker -options '{a: b}' \"-v=1\" 2>&1 # c"}},
      {"nfd-worker-file", RunNfdWorkerFile, {R"(core: {sources: [all, -usb], sleepInterval: 1.5s, labelWhiteList: ^a}
sources: {pci: {deviceClassWhitelist: [03, "0B40", 0x1], deviceLabelFields: [device, class]}, kernel: {configOpts: }})"}},
      {"cpu-list", RunCpuList, {"0-3,8,10-11\n", "65535"}},
      {"scalars", RunScalars, {"1.5Gi", "12e3", "500m", "1h2.5m", "2025-01-02T03:04:05.678+02:00"}},
      {"ttrpc",
       RunTtrpc,
       {rpc::EncodeTtrpc({.stream = 1, .data = "request"}) +
        rpc::EncodeTtrpc({rpc::TtrpcMessage::Channel::kRuntime, 3, rpc::TtrpcMessage::Type::kResponse, "answer"})}},
      {"watch",
       RunWatch,
       {R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"1"},"spec":{"containers":[{"name":"a","resources":{"limits":{"cpu":"2","assay.node/reserved-cores":"1"}}}]}}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"2"}}}
)"}},
      {"ledger",
       RunLedger,
       {R"({"version":1,"bootId":"b","confined":true,"cores":[{"pod":"p","container":"c","cpus":"1,9","required":true},
{"claim":"u","cpus":"2","required":true}],"claims":[{"uid":"u","namespace":"n","name":"m","devices":[
{"request":"r","device":"gpu-0","places":["a/b"],"numaNode":1},{"request":"s","device":"c","cores":1,"cpus":"2"}]}]})"}},
      {"host-record",
       RunHostRecord,
       {R"({"version":1,"bootId":"b","holders":[{"pod":"p","container":"c","cgroup":"/k/p/c","cpus":"1,9","level":"isolated"}],
"partitions":["/k/p/c"],"exclusiveCpus":[{"cgroup":"/k","cpus":"1,9"}],
"values":[{"path":"/proc/irq/7/smp_affinity_list","original":"0-15","written":["0"],"device":"IO-APIC 7"}]})"}},
      {"device-health",
       RunHealth,
       {R"({"version":1,"bootId":"b","faults":{"gpu-0":{"reason":"Xid","message":"m"}},"warnings":{},"gpuErrors":[
{"reason":"Xid","message":"m","address":"0000:3b:00.0","binding":7,"xid":79,"gpuInstance":1,"energy":12}]})",
        R"({"address":"0000:3b:00.0","code":0,"recoveryAction":1,"energy":12,"xid":48,"problem":"p"})"}},
      {"core-annotations",
       RunCoreAnnotations,
       {R"({"v":1,"groups":[{"numa":0,"cache":0,"threads":2,"cores":3,"free":1},{"numa":1,"cache":1,"threads":2,"cores":4,"free":2}],"pods":{"u":{"required":[[0,2]],"bestEffort":[[1,1]]}},"numaNodes":[0,1],"distances":[10,21,21,10],"devices":{"gpu":"1"}}
{"v":1,"containers":{"app":[{"numa":1,"cache":1,"threads":2,"cores":2}]}})"}},
      {"near-targets", RunNearTargets, {"bond0.1, 3B:00.1,10000:01:00.0,1"}},
      {"interrupts",
       RunInterrupts,
       {" CPU0 CPU2\n 24: 7 4294967295  PCI-MSI 1-edge  eth0, b\nLOC: 1 2  Timer\nERR: 0\n"}},
      {"task-stat",
       RunTaskStat,
       {"7 (a) b) S 1 1 1 0 -1 69238880 0 0 0 0 5 6 0 0 20 0 1 0 9 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 3 0 0"}},
      {"image-reference", RunImageReference, {"app", "r.example.com:5000/a/b_c:v1.2@" + digest, "[::1]:80/a", "Y0/a"}},
      {"challenge",
       RunChallenge,
       {R"(Basic realm="a", Bearer realm="https://auth.example.com:444/t?x=1",service="../s",scope="a,\"b")"}},
      {"referrers",
       RunReferrers,
       {R"({"manifests":[{"artifactType":"t","digest":")" + digest +
            R"(","annotations":{"org.opencontainers.image.created":"2025-01-02T03:04:05Z"}}]})",
        R"({"subject":{"digest":"s"},"layers":[{"digest":")" + digest + R"("}]})",
        R"(</a>; rel=prev, </v2/a/referrers/b?last=c>; rel="next")"}},
      {"image-compatibility", RunCompatibility, {R"(version: v1alpha1
compatibilities:
- {tag: old, weight: 1, rules: [{name: a, matchFeatures: [{feature: kernel.version, matchName: {op: In, value: [x]}}]}]}
- description: d
  rules:
  - {name: b, varsTemplate: "{{ range .pci.device }}v={{ .vendor }}{{ end }}", matchFeatures: [{feature: pci.device, matchExpressions: {}}]}
  - {name: c, matchAny: [{matchFeatures: [{feature: rule.matched, matchExpressions: {v: {op: InRegexp, value: ["^10"]}}}]}]})"}},
      {"registry-document",
       RunRegistryDocument,
       {R"({"schemaVersion":2,"manifests":[{"digest":")" + digest +
            R"(","platform":{"os":"linux","architecture":"arm","variant":"v7"}}]})",
        R"({"architecture":"aarch64","os":"linux"})", R"({"auths":{"https://*.example.com/v2/":{"auth":"dTpw"}}})"}},
  };
}

}  // namespace

const std::vector<Target>& Targets() {
  static const std::vector<Target> kTargets = MakeTargets();
  return kTargets;
}

const Target& TargetNamed(std::string_view name) {
  const auto found = std::ranges::find(Targets(), name, &Target::name);
  if (found == Targets().end()) throw std::invalid_argument(fmt::format("there is no fuzz target {}", Quoted(name)));
  return *found;
}

}  // namespace assay::fuzz
