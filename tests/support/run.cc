#include "tests/support/run.h"

#include <fcntl.h>

#include <thread>

#include "lib/base/flags.h"
#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/support/paths.h"

namespace assay::test {

std::string MustRun(std::vector<std::string> arguments, std::string input) {
  const std::string command = Join(arguments, " ");
  ProcessResult result = Must(
      RunProcess({.arguments = std::move(arguments), .input = std::move(input), .deadline = std::chrono::minutes(5)}));
  if (result.exit_code != 0) throw std::runtime_error(fmt::format("{}: {}{}", command, result.errors, result.output));
  return std::move(result.output);
}

Process StartTied(std::vector<std::string> arguments, const std::string& log, StringMap environment) {
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!output) throw std::runtime_error("cannot write " + log);
  arguments.insert(arguments.begin(), {"setpriv", "--pdeathsig", "KILL", "--"});
  return Must(Process::Start({.arguments = std::move(arguments), .environment = std::move(environment)}, output.get(),
                             output.get()));
}

StringMap IsolatedEnvironment() {
  return {{"HOME", "/nonexistent"}, {"KUBECONFIG", ""}, {"KUBERNETES_SERVICE_HOST", ""}, {"NODE_NAME", ""}};
}

ProcessResult RunAssay(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), BuildPath("bin/assay"));
  return Must(RunProcess(
      {.arguments = std::move(arguments), .environment = IsolatedEnvironment(), .deadline = std::chrono::minutes(2)}));
}

Value AssayJson(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"-o", "json"});
  const ProcessResult result = RunAssay(std::move(arguments));
  if (result.exit_code != 0) throw std::runtime_error(result.errors);
  return Must(ParseJson(result.output, "assay's output"));
}

Value Yaml(std::string_view text) {
  const std::vector<Value> documents = Must(ParseYaml(text, "test"));
  return documents.empty() ? Value() : documents.front();
}

bool Eventually(const std::function<bool()>& condition, Milliseconds timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  for (Milliseconds pause(2); !condition(); pause = std::min(pause * 2, Milliseconds(200))) {
    if (SteadyClock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void ExpectGenerated(std::string_view relative_path, const std::string& content) {
  const std::string path = SourcePath(relative_path);
  if (Environment("ASSAY_REGENERATE")) Must(ReplaceFile(path, content));
  EXPECT_EQ(ReadFile(path, kMiB).value_or(""), content) << relative_path << " is out of date; run ./dev generate";
}

}  // namespace assay::test
