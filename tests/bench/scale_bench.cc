// Each input at its usual size and at ten times that. Neither time nor memory may grow more than the input does.

#include "tests/bench/bench.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::bench {
namespace {

Cost WithCpus(int cpus) {
  const test::FakeMachine machine(cpus / 64, 32);
  return CostOf({"labels", "--root", machine.root()});
}

void AddFunctions(const test::FakeMachine& machine, int count) {
  for (int i = 0; i < count; ++i) {
    machine.AddFunction(
        {fmt::format("0000:{:02x}:{:02x}.{}", 1 + i / 256, i / 8 % 32, i % 8), 0x0200, 0x8086, 0x1889, "iavf"});
  }
}

Cost WithFunctions(int count) {
  const test::FakeMachine machine;
  AddFunctions(machine, count);
  return CostOf({"labels", "--root", machine.root()});
}

Cost WithDeclaredDevices(int count) {
  const test::FakeMachine machine;
  AddFunctions(machine, count);
  const std::string config = machine.Write("assay.yaml", "devices: {declared: [{name: vf, pci: {driver: iavf}}]}");
  return CostOf({"slices", "--root", machine.root(), "--config", config, "-o", "json"});
}

// Each looks at all functions, and at the rule before it.
Cost WithRules(int count) {
  const test::FakeMachine machine;
  AddFunctions(machine, 100);
  std::string rules;
  for (int i = 0; i < count; ++i) {
    rules += fmt::format(R"(
- name: rule-{0}
  labels: {{rule-{0}: "true"}}
  matchAny:
  - matchFeatures: [{{feature: rule.matched, matchExpressions: {{rule-{1}: {{op: IsFalse}}}}}}]
  - matchFeatures: [{{feature: pci.device, matchExpressions: {{vendor: {{op: In, value: ["8086"]}}}}}}])",
                         i, i - 1);
  }
  return CostOf({"labels", "--root", machine.root(), "--rules", machine.Write("rules.yaml", rules)});
}

}  // namespace

// GNU time is between, since a child's peak starts from that of the process that it was forked from.
Cost CostOf(const std::vector<std::string>& command, size_t runs) {
  std::vector<std::string> arguments = {"time", "--format=%M", test::BuildPath("bin/assay")};
  arguments.insert(arguments.end(), command.begin(), command.end());
  std::vector<double> times(runs);
  ProcessResult result;
  for (double& time : times)
    time = MillisecondsOf(
        [&] { result = test::Must(RunProcess({.arguments = arguments, .deadline = std::chrono::minutes(10)})); });
  if (result.exit_code != 0) throw std::runtime_error(result.errors);
  return {Percentile(times, 0.5), std::stod(std::string(Lines(result.errors).back())) / 1024};
}

void AddGrowth(const std::string& name, const std::string& unit, int size, double usual, double tenfold,
               Figures& figures) {
  figures.push_back({fmt::format("{}: {}", name, size), usual, unit});
  figures.push_back({fmt::format("{}: {}", name, 10 * size), tenfold, unit});
  figures.push_back({name + ": growth", tenfold / usual, "times", 10});
}

Figures MeasureScale() {
  Figures figures;
  for (const auto& [name, size, measure] :
       {std::tuple("CPUs", 128, &WithCpus), std::tuple("PCI functions", 300, &WithFunctions),
        std::tuple("declared devices", 100, &WithDeclaredDevices), std::tuple("rules", 100, &WithRules)}) {
    const Cost usual = measure(size);
    const Cost tenfold = measure(10 * size);
    AddGrowth(fmt::format("time by {}", name), "ms", size, usual.milliseconds, tenfold.milliseconds, figures);
    AddGrowth(fmt::format("peak memory by {}", name), "MiB", size, usual.mebibytes, tenfold.mebibytes, figures);
  }
  MeasureScaleOfContainers(figures);
  return figures;
}

}  // namespace assay::bench
