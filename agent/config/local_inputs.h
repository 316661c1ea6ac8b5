#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "lib/base/host_fs.h"
#include "lib/base/size_budget.h"

namespace assay {

struct RuleFileText {
  std::string path;
  // It is one of --rules, and not of the host's folder.
  bool from_flag = false;
  std::string text;

  bool operator==(const RuleFileText&) const = default;
};

// The rule files that a LocalInputReader would read, in its order. Nothing if one cannot be read, or if they have more
// than `max_bytes` in all.
std::optional<std::vector<RuleFileText>> ReadRuleFileTexts(const HostFs& host, const Config& config,
                                                           const std::vector<std::string>& own_rules, size_t max_bytes);
// As a LocalInputReader that reads them for the first time.
void AddRuleFiles(const std::vector<RuleFileText>& files, LocalInputs& inputs);

// Reads features.d and the rule files. Between reads it remembers rules, so that one that turns invalid goes on.
class LocalInputReader {
 public:
  // `own_rules` are files or folders of this process's own file system, and must exist.
  static Result<LocalInputReader> Open(HostFs host, const std::vector<std::string>& own_rules);

  LocalInputs Read(const Config& config, WallClock::time_point now);

  // When the rules of a file that has vanished or become empty are given up.
  std::optional<WallClock::time_point> GraceEnd() const { return grace_end_; }

  const HostFs& host() const { return host_; }
  const HostFs& own() const { return own_; }
  // The files and folders whose change calls for another read, in each of the two.
  std::vector<std::string> HostPaths(const Config& config) const;
  std::vector<std::string> OwnPaths() const;

 private:
  using RulesByFile = SizeBudget<SharedRuleSets>::Objects;

  LocalInputReader(HostFs host, HostFs own) : host_(std::move(host)), own_(std::move(own)) {}
  void ReadRules(const HostFs& from, const std::string& path, const RulesByFile& previous, Desired& faults);
  // Gives the files that it keeps.
  std::vector<std::string> KeepVanished(const RulesByFile& previous, WallClock::time_point now, Milliseconds period);

  HostFs host_;
  HostFs own_;
  std::vector<std::string> own_rules_;
  SizeBudget<SharedRuleSets> last_good_{kMaxRuleBytes};
  std::map<std::string, WallClock::time_point> vanished_since_;
  std::optional<WallClock::time_point> grace_end_;
};

}  // namespace assay
