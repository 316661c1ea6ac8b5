#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "lib/base/flags.h"
#include "lib/base/json.h"
#include "lib/base/timestamp.h"
#include "tests/bench/bench.h"

namespace assay::bench {
namespace {

struct Suite {
  std::string_view name;
  Figures (*measure)();
  // Of another suite, so it runs only when it is named.
  bool part = false;
};

Figures MeasureExtender() {
  Figures figures = MeasureExtenderCalls();
  std::ranges::move(MeasureSchedulerThroughput(), std::back_inserter(figures));
  return figures;
}

constexpr auto kSuites = std::to_array<Suite>({
    {"daemon", MeasureDaemon},
    {"cores", MeasureCores},
    {"gate", MeasureGate},
    {"extender", MeasureExtender},
    {"extender-calls", MeasureExtenderCalls, true},
    {"extender-throughput", MeasureSchedulerThroughput, true},
    {"scale", MeasureScale},
    {"api-load", MeasureApiLoad},
    {"inventory", MeasureInventory},
    {"groups", MeasureGroups},
    {"migrate", MeasureMigration},
});

double Rounded(double value) { return std::round(value * 1000) / 1000; }

std::string AsText(const Figures& figures) {
  std::vector<std::vector<std::string>> rows = {{"MEASURE", "VALUE", "UNIT", "TARGET"}};
  for (const Figure& figure : figures) {
    rows.push_back({figure.name, fmt::format("{}", Rounded(figure.value)), figure.unit});
    if (!figure.target) continue;
    rows.back().push_back(fmt::format("{} {}", figure.at_least ? ">=" : "<=", *figure.target));
    rows.back().emplace_back(figure.met() ? "met" : "MISSED");
  }
  return FormatTable(rows);
}

std::string AsJson(const Figures& figures) {
  Value list = Value::List();
  for (const Figure& figure : figures) {
    list.Append(Value::Map({{"name", figure.name},
                            {"value", Rounded(figure.value)},
                            {"unit", figure.unit},
                            {"target", figure.target ? Value(*figure.target) : Value()},
                            {"met", figure.met()}}));
  }
  return ToPrettyJson(list);
}

Status Run(const std::vector<std::string>& words) {
  ASSAY_ASSIGN(const Arguments arguments, Arguments::Parse(words, std::vector<Flag>{{"output", "FORMAT", "", 'o'}}));
  std::vector<std::string> names(kSuites.size());
  std::ranges::transform(kSuites, names.begin(), &Suite::name);
  std::vector<std::string> chosen = arguments.operands();
  for (const Suite& suite : kSuites) {
    if (arguments.operands().empty() && !suite.part) chosen.emplace_back(suite.name);
  }
  const std::string format = arguments.Get("output").value_or("text");
  const auto known = [&names](const std::string& name) { return std::ranges::count(names, name) > 0; };
  if (!std::ranges::all_of(chosen, known) || (format != "text" && format != "json")) {
    return Fail(Error::Kind::kUsage, "usage: ./dev bench [{}] [-o text|json]", Join(names, "|"));
  }
  Figures figures;
  try {
    for (const std::string& name : chosen) {
      std::ranges::move(std::ranges::find(kSuites, name, &Suite::name)->measure(), std::back_inserter(figures));
    }
  } catch (const std::exception& error) {
    return Unavailable("{}", error.what());
  }
  std::cout << (format == "json" ? AsJson(figures) : AsText(figures));
  return {};
}

}  // namespace

double MillisecondsOf(const std::function<void()>& work) {
  const auto start = SteadyClock::now();
  work();
  return std::chrono::duration<double, std::milli>(SteadyClock::now() - start).count();
}

double Percentile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  return samples.at(static_cast<size_t>(std::lround(share * static_cast<double>(samples.size() - 1))));
}

}  // namespace assay::bench

int main(int argc, char** argv) { return assay::ExitCode(assay::bench::Run({argv + 1, argv + argc})); }
