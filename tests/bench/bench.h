#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace assay::bench {

struct Figure {
  std::string name;
  double value = 0;
  std::string unit;
  // The most that it may be, or with `at_least` the least. Nothing for a baseline.
  std::optional<double> target;
  bool at_least = false;

  bool met() const { return !target || (at_least ? value >= *target : value <= *target); }
};
using Figures = std::vector<Figure>;

double MillisecondsOf(const std::function<void()>& work);
// `share` is from 0 to 1.
double Percentile(std::vector<double> samples, double share);

struct Cost {
  double milliseconds = 0;
  double mebibytes = 0;
};
// The median time and the peak memory of `assay` with these arguments.
Cost CostOf(const std::vector<std::string>& command, size_t runs = 7);

// The suites; main.cc lists them. Failures are thrown.
Figures MeasureDaemon();
Figures MeasureCores();
Figures MeasureApiLoad();
Figures MeasureInventory();
Figures MeasureGroups();
Figures MeasureMigration();
Figures MeasureScale();

// A figure at the usual size and at ten times that, and their ratio.
void AddGrowth(const std::string& name, const std::string& unit, int size, double usual, double tenfold,
               Figures& figures);
void MeasureScaleOfContainers(Figures& figures);
Figures MeasureGate();
Figures MeasureExtenderCalls();
Figures MeasureSchedulerThroughput();

}  // namespace assay::bench
