#include "tests/support/running_extender.h"

#include <iostream>

#include "lib/base/yaml.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

RunningExtender::RunningExtender(std::string kubeconfig, std::vector<std::string> more_arguments)
    : kubeconfig_(std::move(kubeconfig)), more_arguments_(std::move(more_arguments)) {
  files_.Write("log", "");
  Start();
}

RunningExtender::~RunningExtender() {
  const bool in_test = testing::UnitTest::GetInstance()->current_test_info() != nullptr;
  if (std::uncaught_exceptions() == 0 && !(in_test && testing::Test::HasFailure())) return;
  const std::string log = ReadFile(files_.Path("log"), 64 * kMiB).value_or("");
  std::cerr << "assay-extender's log ends:\n" << log.substr(log.size() - std::min<size_t>(log.size(), 3000));
}

void RunningExtender::Start() {
  std::vector<std::string> arguments = more_arguments_;
  arguments.insert(arguments.begin(), BuildPath("bin/assay-extender"));
  arguments.insert(arguments.end(), {"--kubeconfig", kubeconfig_, "--listen", port_.address(), "--metrics-listen",
                                     health_port_.address()});
  process_.emplace(StartTied(std::move(arguments), files_.Path("log"), IsolatedEnvironment()));
}

int RunningExtender::Stop(int signal) {
  process_->Signal(signal);
  return process_->Wait(std::chrono::minutes(1)).value_or(-1);
}

std::string RunningExtender::SchedulerConfiguration(std::string_view chart) const {
  const std::string rendered =
      MustRun({"helm", "template", "assay", SourcePath(chart), "--set=scheduler.enabled=true,scheduler.image.tag=any",
               "--show-only=templates/scheduler.yaml"});
  const Value shipped = Yaml(Must(ParseYaml(rendered, "the chart")).front()["data"]["scheduler.yaml"].text());
  Value keys;
  if (shipped.Has("percentageOfNodesToScore"))
    keys.At("percentageOfNodesToScore") = shipped["percentageOfNodesToScore"];
  for (Value entry : shipped["extenders"].items()) {
    entry.At("urlPrefix") = fmt::format("http://127.0.0.1:{}/v1", port());
    keys.At("extenders").Append(std::move(entry));
  }
  return ToYaml(keys);
}

http::Response RunningExtender::Call(std::string_view verb, const std::string& body) const {
  return http::Client()
      .Send({.method = "POST", .url = fmt::format("http://{}/v1/{}", port_.address(), verb), .body = body})
      .value_or(http::Response());
}

http::Response RunningExtender::Get(std::string_view health_path) const {
  return http::Client()
      .Send({.url = fmt::format("http://{}{}", health_port_.address(), health_path)})
      .value_or(http::Response());
}

double RunningExtender::Metric(std::string_view name, std::string_view labels) const {
  const std::string scrape = Get("/metrics").body;
  double sum = 0;
  for (const std::string_view line : Lines(scrape)) {
    if (line.substr(0, line.find_first_of("{ ")) == name && line.find(labels) != std::string_view::npos) {
      sum += std::stod(std::string(Words(line).back()));
    }
  }
  return sum;
}

void RunningExtender::AwaitServing(Milliseconds timeout) const {
  if (!Eventually([this] { return Metric("assay_extender_serving") == 1; }, timeout)) {
    throw std::runtime_error("assay-extender does not serve: " + Get("/readyz").body);
  }
}

int64_t RunningExtender::StatusFigure(std::string_view name) const {
  const std::string status = Must(ReadFile(fmt::format("/proc/{}/status", process_->pid()), kMiB));
  for (const std::string_view line : Lines(status)) {
    if (line.starts_with(std::string(name) + ":")) return ParseInteger<int64_t>(Words(line).at(1)).value();
  }
  throw std::runtime_error(fmt::format("no {} in the extender's status", name));
}

}  // namespace assay::test
