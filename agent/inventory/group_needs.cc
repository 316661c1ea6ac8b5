#include "agent/inventory/group_needs.h"

#include <algorithm>
#include <cctype>

#include "labels/desired.h"
#include "labels/rules/pattern.h"
#include "lib/base/json.h"
#include "probes/nfd/sources.h"
#include "probes/sysfs_reader.h"

namespace assay {
namespace {

constexpr int kGroupRequestVersion = 1;
constexpr size_t kMaxKernelOptionName = 96;
constexpr DocumentLimits kGroupRequestLimits = {.bytes = 256 * kKiB, .depth = 4, .values = 4096};

Value SortedList(const StringSet& texts) { return std::vector<std::string>(texts.begin(), texts.end()); }

Status ReadTextSet(const Field& field, size_t max_items, size_t max_bytes, StringSet& target) {
  std::vector<std::string> texts;
  ASSAY_TRY(field.Read(texts));
  const auto is_long = [max_bytes](const std::string& text) { return text.size() > max_bytes; };
  if (texts.size() > max_items || std::ranges::any_of(texts, is_long)) {
    return field.Reject(fmt::format("over the limit of {} texts of {} bytes", max_items, max_bytes));
  }
  target.insert(texts.begin(), texts.end());
  return {};
}

NfdNeeds ProbeNeedsOf(const GroupNeeds& needs, const WorkerSettings& settings) {
  const KeyFilter published{.exclude = settings.no_publish_features};
  const bool names_are_enough = needs.kernel_option_patterns.empty() && !needs.kernel_options.empty();
  NfdNeeds wanted;
  for (const std::string& feature : needs.features) {
    if (!published.Allows(feature)) continue;
    if (feature == kKernelOptionsFeature && names_are_enough) {
      for (const std::string& option : needs.kernel_options) wanted.Add(feature, option);
    } else {
      wanted.Add(feature);
    }
  }
  return wanted;
}

void KeepRequestedOptions(StringMap& options, GroupFacts& facts) {
  std::erase_if(options, [](const auto& option) { return IsSecretKernelOption(option.first); });
  StringSet kept = facts.answered.kernel_options;
  for (const std::string& text : StringSet(facts.answered.kernel_option_patterns)) {
    const Result<Pattern> pattern = Pattern::Compile(text);
    if (!pattern) {
      facts.answered.kernel_option_patterns.erase(text);
      continue;
    }
    size_t matches = 0;
    for (const auto& [name, value] : options) {
      if (pattern->Matches(name) && ++matches <= kMaxOptionsOfPattern) kept.insert(name);
    }
    if (matches > kMaxOptionsOfPattern) facts.truncated_patterns.insert(text);
  }
  std::erase_if(options, [&kept](const auto& option) { return !kept.contains(option.first); });
}

// The host's end of a pod's veth or netkit pair. A VLAN also links to another interface, but has a DEVTYPE.
bool IsEndOfInterfacePair(const HostFs& host, const StringMap& interface) {
  const auto read = [&](std::string_view file) {
    return host.Attribute(fmt::format("/sys/class/net/{}/{}", ValueAt(interface, "name"), file)).value_or("");
  };
  const std::string link = read("iflink");
  return link != read("ifindex") && link != "0" && read("uevent").find("DEVTYPE=") == std::string::npos;
}

}  // namespace

bool IsKernelOptionName(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.size() <= kMaxKernelOptionName && std::ranges::all_of(name, is_allowed);
}

bool IsSecretKernelOption(std::string_view name) { return name == "CMDLINE" || name == "MODULE_SIG_KEY"; }

bool GroupNeeds::Contains(const GroupNeeds& other) const {
  return std::ranges::includes(features, other.features) &&
         std::ranges::includes(kernel_options, other.kernel_options) &&
         std::ranges::includes(kernel_option_patterns, other.kernel_option_patterns);
}

void GroupNeeds::Merge(const GroupNeeds& other) {
  features.insert(other.features.begin(), other.features.end());
  kernel_options.insert(other.kernel_options.begin(), other.kernel_options.end());
  kernel_option_patterns.insert(other.kernel_option_patterns.begin(), other.kernel_option_patterns.end());
}

std::string FormatGroupRequest(const GroupRequest& request) {
  return ToJson(Value::Map({{"version", kGroupRequestVersion},
                            {"features", SortedList(request.needs.features)},
                            {"kernelOptions", SortedList(request.needs.kernel_options)},
                            {"kernelOptionPatterns", SortedList(request.needs.kernel_option_patterns)},
                            {"spreadMilliseconds", request.spread.count()}}));
}

Result<GroupRequest> ParseGroupRequest(std::string_view text) {
  GroupRequest request;
  if (text.empty()) return request;
  ASSAY_ASSIGN(const Value document, ParseJson(text, kGroupRequestKey, kGroupRequestLimits));
  const Field root(document, std::string(kGroupRequestKey));
  if (document["version"].integer() != kGroupRequestVersion) {
    return root["version"].Reject(fmt::format("this release reads version {}", kGroupRequestVersion));
  }
  GroupNeeds& needs = request.needs;
  ASSAY_TRY(ReadTextSet(root["features"], kMaxRequestedOptions, kMaxKernelOptionName, needs.features));
  ASSAY_TRY(ReadTextSet(root["kernelOptions"], kMaxRequestedOptions, kMaxKernelOptionName, needs.kernel_options));
  ASSAY_TRY(ReadTextSet(root["kernelOptionPatterns"], kMaxRequestedPatterns, kMaxRequestedPatternBytes,
                        needs.kernel_option_patterns));
  std::erase_if(needs.features, [](const std::string& it) { return std::ranges::count(kFeaturesOnRequest, it) == 0; });
  int spread = 0;
  ASSAY_TRY(root["spreadMilliseconds"].Read(spread, 0, static_cast<int>(kLongestAnswerSpread.count())));
  request.spread = Milliseconds(spread);
  return request;
}

GroupFacts ProbeGroupFacts(const HostFs& host, const WorkerSettings& settings, const GroupNeeds& needs) {
  GroupFacts facts{.answered = needs};
  const NfdProbeRequest request{.settings = settings, .needs = ProbeNeedsOf(needs, settings)};
  ReadErrors named_in_features;
  for (const char* source : {"kernel", "network", "storage"}) {
    facts.features.Merge(ProbeNfdSource(source, host, request, named_in_features));
  }
  Features& features = facts.features;
  if (const auto options = features.attributes.find(kKernelOptionsFeature); options != features.attributes.end()) {
    KeepRequestedOptions(options->second, facts);
  }
  if (const auto interfaces = features.instances.find("network.virtual"); interfaces != features.instances.end()) {
    std::erase_if(interfaces->second, [&host](const StringMap& it) { return IsEndOfInterfacePair(host, it); });
  }
  return facts;
}

}  // namespace assay
