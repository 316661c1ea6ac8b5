#include "tests/demo/tour.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iostream>

#include "tests/support/paths.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::demo {
namespace {

struct Stop {
  std::string_view purpose;
  std::vector<std::string> command;
};

std::vector<Stop> Stops() {
  const auto file = [](std::string_view name) {
    return std::filesystem::proximate(test::SourcePath(fmt::format("tests/demo/{}", name))).string();
  };
  return {{"The fleet, what is free, and the odd one out", {"assay", "nodes"}},
          {"One machine, and who holds what", {"assay", "topology", "--node", "gpu-2"}},
          {"Network adapters and their virtual functions", {"assay", "topology", "--node", "net-1"}},
          {"The labels of the machine that you are at", {"assay", "labels", "--node", "this-machine"}},
          {"Devices on offer, and the unhealthy one", {"assay", "slices", "--node", "gpu-2"}},
          {"What changed", {"assay", "changes", "--since", "24h"}},
          {"Which nodes a rule would match", {"assay", "rules", "test", "-f", file("rules.yaml"), "--all"}},
          {"What a configuration would change", {"assay", "diff", "--all", "--config", file("next-config.yaml")}},
          {"The pods", {"kubectl", "get", "pods", "-n", "demo", "-o", "wide"}},
          {"Why one of them waits", {"assay", "explain", "demo/too-wide"}},
          {"Free some cores and GPUs, and look again",
           {"kubectl", "delete", "pod", "-n", "demo", "trainer-0", "--wait=false"}}};
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/._-=").find(c) != std::string::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  return fmt::format("'{}'", Join(Split(word, '\''), "'\\''"));
}

std::string CommandText(std::vector<std::string> command) {
  for (std::string& word : command) word = ShellWord(word);
  return Join(command, " ");
}

}  // namespace

std::string DescribeTour(const std::string& kubeconfig) {
  const std::string kubectl(Trim(test::MustRun({"sh", "-c", "command -v kubectl"})));
  std::string text = fmt::format("  cd {}\n  export KUBECONFIG={} PATH={}:{}:\"$PATH\"\n",
                                 ShellWord(std::filesystem::current_path().string()), ShellWord(kubeconfig),
                                 ShellWord(test::BuildPath("bin")), ShellWord(DirName(kubectl)));
  for (const auto& [purpose, command] : Stops()) text += fmt::format("\n  # {}\n  {}\n", purpose, CommandText(command));
  return text +
         "\nThe pods get cores and devices but run nothing, and the daemons read tests/demo/config.yaml. So the "
         "guides'\n"
         "steps with `kubectl logs` or `helm upgrade` need a real cluster.\n";
}

void RunTour(const std::string& kubeconfig) {
  for (const auto& [purpose, command] : Stops()) {
    std::cout << fmt::format("\n# {}\n$ {}\n{}", purpose, CommandText(command), OutputOf(command, kubeconfig));
  }
}

std::string OutputOf(std::vector<std::string> command, const std::string& kubeconfig) {
  const std::string text = CommandText(command);
  if (command.front() == "assay") command.front() = test::BuildPath("bin/assay");
  const test::Tree cache;
  const ProcessResult result =
      test::Must(RunProcess({.arguments = std::move(command),
                             .environment = {{"KUBECONFIG", kubeconfig}, {"KUBECACHEDIR", cache.root()}},
                             .deadline = std::chrono::minutes(2)}));
  if (result.exit_code != 0) throw std::runtime_error(fmt::format("{}: {}", text, result.errors));
  std::cerr << result.errors;
  return result.output;
}

}  // namespace assay::demo
