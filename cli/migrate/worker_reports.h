#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/inventory/machine_record.h"
#include "cli/migrate/worker_config.h"

namespace assay::cli::migrate {

// The features that NFD's workers report, by node. Like machines report the same, so each distinct feature is held
// once.
class WorkerReports {
 public:
  // Features that `needs` does not want are not kept.
  explicit WorkerReports(NfdNeeds needs) : needs_(std::move(needs)) {}
  WorkerReports(const WorkerReports&) = delete;
  WorkerReports& operator=(const WorkerReports&) = delete;

  void Put(const std::string& node, Features features);
  std::optional<Features> Find(const std::string& node) const;

 private:
  template <class Content>
  using ByFeature = std::vector<const std::pair<std::string, Content>*>;
  struct Report {
    ByFeature<StringSet> flags;
    ByFeature<StringMap> attributes;
    ByFeature<std::vector<StringMap>> instances;
  };

  NfdNeeds needs_;
  std::set<std::pair<std::string, StringSet>> flags_;
  std::set<std::pair<std::string, StringMap>> attributes_;
  std::set<std::pair<std::string, std::vector<StringMap>>> instances_;
  std::map<std::string, Report> by_node_;
};

// A machine as assay would find it, as far as a worker's report tells.
struct ReportedMachine {
  MachineRecord record;
  // What the record leaves unknown of all that NFD's keys can come from, each as a reason.
  std::vector<std::string> gaps;
};

// `config` is what assay will have there. With no report or no workers, every feature is unknown.
ReportedMachine MachineFromReport(std::optional<Features> report, const WorkerConfig* workers, const Config& config);

}  // namespace assay::cli::migrate
