#include "cli/compat/check_image.h"

#include <algorithm>

#include "cli/compat/report.h"
#include "cli/fleet/on_nodes.h"
#include "lib/base/short_list.h"

namespace assay::cli {
namespace {

// What --platform says. An empty part stands for any.
struct PlatformFilter {
  std::string os;
  std::string architecture;
  std::optional<std::string> variant;

  bool Allows(const oci::Platform& build) const {
    return (os.empty() || os == build.os) && (architecture.empty() || architecture == build.architecture) &&
           (!variant || *variant == build.variant);
  }
};

Result<PlatformFilter> ReadPlatformFilter(const Arguments& arguments) {
  const auto text = arguments.Get("platform");
  if (!text) return PlatformFilter();
  if (Lower(*text) == "linux") return PlatformFilter{.os = "linux"};
  const auto platform = oci::ParsePlatform(*text);
  if (!platform || platform->os != "linux") {
    return Fail(Error::Kind::kUsage, "--platform is {}; give linux[/ARCH[/VARIANT]], such as linux/arm64",
                Quoted(*text));
  }
  PlatformFilter filter{platform->os, platform->architecture};
  if (Split(*text, '/').size() == 3) filter.variant = platform->variant;
  return filter;
}

Result<std::vector<oci::Platform>> ChooseBuilds(const Arguments& arguments, const oci::Image& image) {
  ASSAY_ASSIGN(const PlatformFilter filter, ReadPlatformFilter(arguments));
  std::vector<oci::Platform> builds;
  for (oci::Platform build : image.platforms) {
    // Whoever names a variant means that build, though no runtime would pick it by itself.
    if (filter.variant) build.never_picked = false;
    if (filter.Allows(build)) builds.push_back(std::move(build));
  }
  if (!builds.empty()) return builds;
  return Invalid("the image has no build for --platform {}; it has {}", arguments.Get("platform").value_or(""),
                 SomeOf(oci::ToStrings(image.platforms)));
}

StringSet ReadTags(const Arguments& arguments) {
  StringSet tags;
  for (const std::string& list : arguments.GetAll("tags")) {
    for (const std::string_view tag : Split(list, ',')) {
      if (!Trim(tag).empty()) tags.emplace(Trim(tag));
    }
  }
  return tags;
}

Status CheckSelectedMachines(const Invocation& invocation, const std::vector<oci::Platform>& builds,
                             RequirementsFinder& finder, CompatibilityReport& report) {
  const auto check = [&](const Invocation& machine) -> Status {
    ASSAY_ASSIGN(const MachineCheck outcome, CheckMachine(machine, builds, finder));
    report.Add(machine.NodeName(), outcome);
    return {};
  };
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(invocation.arguments));
  if (!selection) return check(invocation);
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  const FleetQuery query{.nodes = *selection, .detail = RecordDetail::kEverything};
  ASSAY_ASSIGN(NodeGroups failures, ForEachMachine(invocation, *client, query, check));
  report.AddFailures(std::move(failures));
  return {};
}

}  // namespace

std::vector<Flag> CompatibilityFlags() {
  return WithNodeFlags({{"compat", "", "check its compatibility artifact against this machine, --root or nodes"},
                        {"tags", "LIST", "with --compat: only the sets with these tags"},
                        {"platform", "OS/ARCH", "with --compat: only this build, and its own artifact first"},
                        {"every-node", "", "with --compat: exit with 1 unless it can run on every node selected"}});
}

Status CheckCompatibilityFlags(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  for (const Flag& flag : CompatibilityFlags()) {
    if (arguments.Has(flag.name) && !arguments.Has("compat"))
      return Fail(Error::Kind::kUsage, "--{} needs --compat", flag.name);
  }
  if (!arguments.Has("compat")) return {};
  ASSAY_TRY(ReadPlatformFilter(arguments));
  ASSAY_ASSIGN(const auto selection, ReadNodeSelection(arguments));
  return selection ? Status() : CheckThisMachineIsMeant(invocation);
}

Result<std::string> CheckImage(const Invocation& invocation, const oci::Settings& settings, oci::Reference reference,
                               const oci::Image& image) {
  const Arguments& arguments = invocation.arguments;
  ASSAY_ASSIGN(const std::vector<oci::Platform> builds, ChooseBuilds(arguments, image));
  reference.digest = image.digest;
  RequirementsFinder finder(settings, reference, {ReadTags(arguments), arguments.Has("platform")});
  CompatibilityReport report(reference, arguments.Has("every-node"));
  ASSAY_TRY(CheckSelectedMachines(invocation, builds, finder, report));
  const bool is_text = invocation.format == Format::kText;
  const std::string output = is_text ? report.ToText() : Serialize(report.ToValue(), invocation.format);
  if (report.result() != Compatibility::kCompatible) return FailAfter(output, report.Summary());
  return is_text ? fmt::format("{}\n{}\n", output, report.Summary()) : output;
}

}  // namespace assay::cli
