#include "agent/config/local_inputs.h"

#include <algorithm>
#include <ranges>

#include "labels/rules/rule_file.h"
#include "probes/nfd/grace_period.h"

namespace assay {
namespace {

constexpr size_t kMaxRuleFiles = 1024;
constexpr size_t kMaxNotesOfFile = 4;
// As in NFD's custom.d, where each subfolder is a mounted ConfigMap.
constexpr int kFolderLevels = 2;

struct Found {
  std::vector<std::string> files;
  std::vector<std::string> folders;
  std::vector<std::string> faults;
};

void Find(const HostFs& from, const std::string& path, int levels, Found& found) {
  const auto status = from.Stat(path);
  if (status && !S_ISDIR(status->st_mode)) {
    found.files.push_back(path);
    return;
  }
  if (from.LinksOutOfSight(path)) found.faults.push_back(path + ": its target is not mounted; add it to extraVolumes");
  if (levels == 0) return;
  found.folders.push_back(path);
  const auto names = from.List(path);
  if (!names && !names.error().not_found()) found.faults.push_back(names.error().message);
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    if (!name.starts_with('.') && !name.ends_with('~')) Find(from, fmt::format("{}/{}", path, name), levels - 1, found);
  }
}

Found FindAll(const HostFs& from, const std::vector<std::string>& paths) {
  Found found;
  for (const std::string& path : paths) {
    if (!path.empty()) Find(from, path, kFolderLevels, found);
  }
  if (found.files.size() > kMaxRuleFiles) {
    found.faults.push_back(fmt::format("{}: more than the limit of {} rule files", Join(paths, ", "), kMaxRuleFiles));
    found.files.resize(kMaxRuleFiles);
  }
  return found;
}

std::vector<std::string> PathsOf(Found found) {
  std::ranges::move(found.folders, std::back_inserter(found.files));
  return std::move(found.files);
}

// A folder that is not there is an empty one, but not while the usual folder has files: its name is then more likely
// wrong. In a partial root, a mount makes whatever folder it names.
std::optional<std::string> WhyFolderIsInDoubt(const HostFs& host, const std::string& path, const std::string& usual) {
  if (path.empty() || path == usual) return std::nullopt;
  if (host.partial() && !host.Exists(path)) return fmt::format("{} is not mounted", Printable(path));
  const bool has_it = host.partial() ? !FindAll(host, {path}).files.empty() : host.Exists(path);
  if (has_it || FindAll(host, {usual}).files.empty()) return std::nullopt;
  return fmt::format("there is {} {}, while {} has files", host.partial() ? "nothing in" : "no", Printable(path),
                     usual);
}

void CheckFolder(const HostFs& host, std::string_view setting, const std::string& path, const std::string& usual,
                 Desired& faults) {
  const std::optional<std::string> doubt = WhyFolderIsInDoubt(host, path, usual);
  if (!doubt) return;
  faults.problems.push_back(
      {"config",
       fmt::format("{}: {}; until it is corrected or made, no key of a file or rule is removed", setting, *doubt)});
  using enum OriginKind;
  for (const OriginKind kind : {kFile, kCustomRule, kRule, kRuleFile}) faults.incomplete_sources.AddAll(kind);
}

// Origins of its own let a broken file hold back its own labels, and no others.
Origin OriginOf(std::string_view path) { return Origin(OriginKind::kRuleFile, BaseName(path)); }

// Nothing if the file as a whole is of no use. `before` has the last good version of each rule.
std::optional<SharedRuleSets> ParseRuleSets(const std::string& path, const Result<std::string>& text,
                                            const SharedRuleSets& before, Desired& faults) {
  const Origin origin = OriginOf(path);
  auto file = text.and_then([&path](const std::string& content) { return ParseRuleFile(content, path); });
  // Most likely a mistyped kind.
  if (file && file->sets.empty() && !file->skipped.empty()) file = Invalid("{}", file->skipped.front());
  if (!file) {
    faults.problems.push_back({origin.text(), file.error().message});
    faults.incomplete_sources.AddBelow(origin);
    return std::nullopt;
  }
  for (const std::string& note : file->skipped | std::views::take(kMaxNotesOfFile))
    faults.problems.push_back({origin.text(), note});
  if (!file->node_features.empty()) {
    faults.problems.push_back(
        {origin.text(), path + ": a NodeFeature counts only in the cluster; use features.d on the node"});
  }
  SharedRuleSets sets;
  for (RuleSet& set : file->sets) {
    for (Rule& rule : set.rules) rule.origin = origin.Child(rule.origin.path());
    if (set.error) faults.incomplete_sources.AddBelow(origin);
    const auto same = std::ranges::find(before, set.name, &RuleSet::name);
    sets.push_back(NextVersion(same == before.end() ? nullptr : *same, std::move(set)));
  }
  return sets;
}

void KeepRuleSets(const std::string& path, SharedRuleSets sets, SizeBudget<SharedRuleSets>& budget) {
  size_t size = 0;
  for (const auto& set : sets) size += set->Size();
  budget.Put(path, std::make_shared<SharedRuleSets>(std::move(sets)), size);
}

// `paths` were all put into the budget, which may have had no room for some.
void AddKeptRuleSets(const std::vector<std::string>& paths, const SizeBudget<SharedRuleSets>& budget,
                     LocalInputs& inputs) {
  Desired& faults = inputs.rule_faults;
  for (const std::string& path : paths) {
    const auto sets = budget.kept().find(path);
    if (sets != budget.kept().end()) {
      std::ranges::copy(*sets->second, std::back_inserter(inputs.rules));
    } else {
      faults.problems.push_back({OriginOf(path).text(), path + ": " + SkippedForSize("rule files", kMaxRuleBytes)});
      faults.incomplete_sources.AddBelow(OriginOf(path));
    }
  }
}

}  // namespace

std::optional<std::vector<RuleFileText>> ReadRuleFileTexts(const HostFs& host, const Config& config,
                                                           const std::vector<std::string>& own_rules,
                                                           size_t max_bytes) {
  const auto own = HostFs::Open("/");
  if (!own) return std::nullopt;
  std::vector<std::string> own_paths(own_rules.size());
  std::ranges::transform(own_rules, own_paths.begin(), AbsolutePath);
  std::vector<RuleFileText> files;
  for (const auto& [from, paths] :
       {std::pair(&host, std::vector{config.nfd.rules_directory}), std::pair(&*own, own_paths)}) {
    const Found found = FindAll(*from, paths);
    if (!found.faults.empty()) return std::nullopt;
    for (const std::string& path : found.files) {
      if (std::ranges::count(files, path, &RuleFileText::path) > 0) continue;
      auto text = from->Read(path, max_bytes);
      if (!text) return std::nullopt;
      max_bytes -= text->size();
      files.push_back({path, from != &host, *std::move(text)});
    }
  }
  return files;
}

void AddRuleFiles(const std::vector<RuleFileText>& files, LocalInputs& inputs) {
  SizeBudget<SharedRuleSets> budget(kMaxRuleBytes);
  std::vector<std::string> in_order;
  for (const RuleFileText& file : files) {
    if (budget.contains(file.path)) continue;
    auto sets = ParseRuleSets(file.path, file.text, {}, inputs.rule_faults);
    if (!sets) continue;
    KeepRuleSets(file.path, *std::move(sets), budget);
    in_order.push_back(file.path);
  }
  AddKeptRuleSets(in_order, budget, inputs);
}

Result<LocalInputReader> LocalInputReader::Open(HostFs host, const std::vector<std::string>& own_rules) {
  ASSAY_ASSIGN(HostFs own, HostFs::Open("/"));
  LocalInputReader reader(std::move(host), std::move(own));
  for (const std::string& path : own_rules) {
    reader.own_rules_.push_back(AbsolutePath(path));
    const auto status = reader.own_.Stat(reader.own_rules_.back());
    if (!status) return Within("--rules", status.error());
  }
  return reader;
}

void LocalInputReader::ReadRules(const HostFs& from, const std::string& path, const RulesByFile& previous,
                                 Desired& faults) {
  const Result<std::string> text = from.Read(path, kUserFileLimits.bytes);
  if (!text && text.error().not_found()) return;
  const auto earlier = previous.find(path);
  const SharedRuleSets before = earlier == previous.end() ? SharedRuleSets() : *earlier->second;
  std::optional<SharedRuleSets> sets = ParseRuleSets(path, text, before, faults);
  if (!sets) {
    KeepRuleSets(path, before, last_good_);
  } else if (!sets->empty()) {
    KeepRuleSets(path, *std::move(sets), last_good_);
  }
}

LocalInputs LocalInputReader::Read(const Config& config, WallClock::time_point now) {
  LocalInputs inputs;
  Desired& faults = inputs.rule_faults;
  if (!config.nfd.features_directory.empty())
    inputs.features = ScanLocalFiles(host_, config.nfd.features_directory, now);
  const Config::Nfd usual;
  CheckFolder(host_, "nfd.featuresDir", config.nfd.features_directory, usual.features_directory, faults);
  CheckFolder(host_, "nfd.rulesDir", config.nfd.rules_directory, usual.rules_directory, faults);
  const RulesByFile previous = std::exchange(last_good_, SizeBudget<SharedRuleSets>(kMaxRuleBytes)).kept();
  std::vector<std::string> in_order;
  for (const auto& [from, paths] :
       {std::pair(&host_, std::vector{config.nfd.rules_directory}), std::pair(&own_, own_rules_)}) {
    const Found found = FindAll(*from, paths);
    for (const std::string& path : found.files) {
      if (last_good_.contains(path)) continue;
      ReadRules(*from, path, previous, faults);
      if (last_good_.contains(path)) in_order.push_back(path);
    }
    for (const std::string& fault : found.faults) {
      faults.problems.push_back({"rulefile", fault});
      faults.incomplete_sources.AddAll(OriginKind::kRuleFile);
    }
  }
  std::ranges::move(KeepVanished(previous, now, config.nfd.grace_period), std::back_inserter(in_order));
  AddKeptRuleSets(in_order, last_good_, inputs);
  return inputs;
}

std::vector<std::string> LocalInputReader::KeepVanished(const RulesByFile& previous, WallClock::time_point now,
                                                        Milliseconds period) {
  GracePeriod grace(period, now);
  const auto earlier = std::exchange(vanished_since_, {});
  std::vector<std::string> kept;
  for (const auto& [path, sets] : previous) {
    WallClock::time_point since = earlier.contains(path) ? earlier.at(path) : now;
    if (last_good_.contains(path) || !grace.StillRuns(since)) continue;
    vanished_since_[path] = since;
    KeepRuleSets(path, *sets, last_good_);
    kept.push_back(path);
  }
  grace_end_ = grace.next_deadline();
  return kept;
}

std::vector<std::string> LocalInputReader::HostPaths(const Config& config) const {
  return PathsOf(FindAll(host_, {config.nfd.features_directory, config.nfd.rules_directory}));
}

std::vector<std::string> LocalInputReader::OwnPaths() const { return PathsOf(FindAll(own_, own_rules_)); }

}  // namespace assay
