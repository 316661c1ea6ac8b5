#include <filesystem>

#include "cli/cluster.h"
#include "cli/fleet/reader.h"
#include "cli/migrate/report.h"
#include "labels/rules/rule_file.h"
#include "lib/base/names.h"
#include "lib/base/yaml.h"

namespace assay::cli {
namespace migrate {
namespace {

// A file that exists may hold the user's own edits, so it is read and never replaced.
Result<ValuesInUse> ChooseValues(Value made, const std::optional<std::string>& path) {
  using enum ValuesInUse::State;
  if (!path) return ValuesInUse{kNotWritten, "assay-values.yaml", std::move(made)};
  std::error_code no_such_file;
  if (std::filesystem::exists(*path, no_such_file) && !std::filesystem::is_regular_file(*path, no_such_file)) {
    return Fail(Error::Kind::kUsage, "--values {} is not a plain file; leave the flag out to see the values", *path);
  }
  const Result<std::string> text = ReadFile(*path, kUserFileLimits.bytes);
  if (!text && !text.error().not_found()) return Within("--values", text.error());
  if (!text || text->empty()) return ValuesInUse{kWritten, *path, std::move(made)};
  ASSAY_ASSIGN(const std::vector<Value> documents, ParseYaml(*text, *path, kUserFileLimits));
  if (documents.size() > 1) return Invalid("{}: has several documents; make them one", *path);
  Value given = documents.empty() ? Value::Map() : documents.front();
  const ValuesInUse::State state = given == made ? kSameAsFile : kFromFile;
  return ValuesInUse{state, *path, std::move(given)};
}

Status WriteValues(const ValuesInUse& in_use) {
  const std::string text =
      "# Values for assay's chart, made by `assay migrate` from NFD's settings.\n" + ToYaml(in_use.values);
  if (const Status written = ReplaceFile(in_use.path, text, in_use.may_be_secret ? 0600 : 0644); !written)
    return Within("--values", written.error());
  return {};
}

// Several workers may share one file.
Notes WithoutRepeats(Notes notes) {
  StringSet seen;
  std::erase_if(notes, [&seen](const std::string& note) { return !seen.insert(note).second; });
  return notes;
}

Result<std::string> Migrate(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  const std::optional<std::string> only_namespace = arguments.Get("namespace");
  if (only_namespace && !IsDnsLabel(*only_namespace)) {
    return Fail(Error::Kind::kUsage, "--namespace {} is not a namespace's name", Quoted(*only_namespace));
  }
  for (const char* flag : {"config", "nfd-config", "rules"}) {
    if (arguments.Has(flag)) {
      return Fail(Error::Kind::kUsage,
                  "migrate takes no --{}; give the chart's values with --values, or NFD's file with --worker-config",
                  flag);
    }
  }
  ASSAY_ASSIGN(const auto client, ConnectToFleet(invocation));
  Notes notes;
  ASSAY_ASSIGN(const Installation nfd, FindInstallation(*client, only_namespace, notes));
  const StandInFiles stand_ins{arguments.Get("worker-config"), arguments.Get("master-config")};
  ASSAY_ASSIGN(const NfdSettings settings, ReadNfdSettings(*client, nfd, stand_ins, notes));
  ASSAY_ASSIGN(const WorkerPools pools, MakeWorkerPools(settings.workers));
  ASSAY_ASSIGN(const Survey survey, SurveyCluster(*client, settings, pools));

  ASSAY_ASSIGN(Value made, MakeChartValues(nfd, settings, pools, survey, notes));
  ASSAY_ASSIGN(ValuesInUse values, ChooseValues(std::move(made), arguments.Get("values")));
  values.may_be_secret = settings.may_be_secret;
  ASSAY_ASSIGN(const Daemons daemons, ReadChartValues(values.values, values.path));
  if (values.state == ValuesInUse::State::kWritten) ASSAY_TRY(WriteValues(values));

  ASSAY_ASSIGN(Comparison comparison, CompareFleet(*client, settings, survey, daemons));
  Dependents dependents = FindDependents(*client, nfd, settings, survey, comparison, notes);
  std::vector<Step> steps = PlanSteps(nfd, survey, comparison, dependents, values.path);
  if (auto step = StepToSelectCluster(arguments.Get("kubeconfig"), arguments.Get("context")))
    steps.insert(steps.begin(), *std::move(step));
  const Report report{nfd,
                      std::move(values),
                      std::move(comparison),
                      std::move(dependents.all),
                      std::move(steps),
                      WithoutRepeats(std::move(notes))};
  std::string output =
      invocation.format == Format::kText ? ToText(report) : Serialize(ToValue(report), invocation.format);
  if (!report.comparison.is_safe()) return FailAfter(output, SummaryOfHarm(report.comparison));
  return output;
}

}  // namespace
}  // namespace migrate

Command MigrateCommand() {
  return {.name = "migrate",
          .summary = "find NFD, write the chart's values for its settings, and show what moving would change",
          .run = migrate::Migrate,
          .flags = {{"values", "FILE", "write the chart's values to FILE; if it exists, compare with those in it"},
                    {"namespace", "NAME", "of several NFDs, take the one in this namespace", 'n'},
                    {"worker-config", "FILE", "NFD's nfd-worker.conf, where only its pods can read it"},
                    {"master-config", "FILE", "the same for nfd-master.conf"}},
          .uses = {.cluster = true, .long_lists = true},
          .examples = {{"Write the values, and see what would change on every node",
                        "assay migrate --values assay-values.yaml"}}};
}

}  // namespace assay::cli
