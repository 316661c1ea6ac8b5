#include <array>

#include "cli/cluster.h"
#include "cli/doctor/check.h"

namespace assay::cli {
namespace {

struct Check {
  std::string_view name;
  Result<doctor::Findings> (*run)(const doctor::Cluster&);
};

constexpr auto kChecks = std::to_array<Check>({
    {"daemons", doctor::CheckDaemons},
    {"nodes", doctor::CheckNodes},
    {"writes", doctor::CheckWrites},
    {"problems", doctor::CheckReportedProblems},
    {"admission-policy", doctor::CheckAdmissionPolicy},
    {"slices", doctor::CheckSlices},
    {"inventories", doctor::CheckInventories},
    {"devices", doctor::CheckDevices},
    {"device-health", doctor::CheckDeviceHealth},
    {"immediate-claims", doctor::CheckImmediateClaims},
    {"cores", doctor::CheckCores},
    {"extender", doctor::CheckExtender},
    {"webhook", doctor::CheckWebhook},
    {"gate", doctor::CheckGate},
    {"images", doctor::CheckImages},
    {"rules", doctor::CheckRules},
    {"nfd", doctor::CheckNfd},
    {"runtime-classes", doctor::CheckRuntimeClasses},
});

Result<std::string> Diagnose(const Invocation& invocation) {
  ASSAY_ASSIGN(const auto client, Connect(invocation));
  ASSAY_ASSIGN(auto nodes, client->ListAll(kube::Nodes(), kube::ParseNode));
  const doctor::Cluster cluster{*client, std::move(nodes), invocation.config.instance};

  std::string text;
  Value list = Value::List();
  size_t errors = 0;
  for (const Check& check : kChecks) {
    auto findings = check.run(cluster);
    if (!findings)
      findings = {{doctor::Severity::kWarning, "not checked: " + findings.error().message,
                   "run it as a user who may read that"}};
    if (findings->empty()) text += fmt::format("ok       {}\n", check.name);
    for (const doctor::Finding& finding : *findings) {
      const bool is_error = finding.severity == doctor::Severity::kError;
      const std::string_view severity = is_error ? "error" : "warning";
      if (is_error) ++errors;
      text +=
          fmt::format("{:8} {}: {}\n         fix: {}\n", severity, check.name, Printable(finding.problem), finding.fix);
      list.Append(Value::Map(
          {{"check", check.name}, {"severity", severity}, {"problem", finding.problem}, {"cure", finding.fix}}));
    }
  }
  if (invocation.format != Format::kText) text = Serialize(Value::Map({{"findings", list}}), invocation.format);
  if (errors > 0)
    return FailAfter(text, fmt::format("the installation has {} error{}", errors, errors == 1 ? "" : "s"));
  return text;
}

}  // namespace

Command DoctorCommand() {
  return {
      .name = "doctor",
      .summary = "find what is wrong with an installation, and how to fix it",
      .run = Diagnose,
      .uses = {.config = true, .cluster = true, .long_lists = true},
      .examples = {{"Check the current cluster", "assay doctor"},
                   {"Check another, and name every node concerned", "assay doctor --context staging --no-truncate"}}};
}

}  // namespace assay::cli
