#include "cli/migrate/nfd_command.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "agent/plan/nfd_master.h"
#include "lib/base/file.h"

namespace assay::cli::migrate {
namespace {

// In the order of Program.
constexpr auto kProgramNames =
    std::to_array<std::string_view>({"nfd-master", "nfd-worker", "nfd-topology-updater", "nfd-gc"});

// The flags of all four programs since v0.10, with klog's.
constexpr std::string_view kSwitchFlags =
    "add_dir_header alsologtostderr crd-controller enable-leader-election enable-nodefeature-api enable-taints "
    "featurerules-controller legacy_stderr_threshold_behavior logtostderr no-owner-refs no-publish one_output oneshot "
    "pods-fingerprint prune skip_headers skip_log_headers verify-node-name version";
constexpr std::string_view kSettingFlags =
    "config deny-label-ns extra-label-ns feature-gates feature-sources instance label-sources label-whitelist "
    "no-publish-features options resource-labels sleep-interval sources watch-namespace";
constexpr std::string_view kOtherValueFlags =
    "alsologtostderrthreshold api-auth-token-file ca-file cert-file gc-interval grpc-health informer-page-size "
    "key-file "
    "kubeconfig kubelet-config-uri kubelet-state-dir list-size log_backtrace_at log_dir log_file log_file_max_size "
    "metrics nfd-api-parallelism owner-refs podresources-socket port resync-period server server-name-override "
    "stderrthreshold v vmodule";

bool IsOneOf(std::string_view word, std::string_view words) { return std::ranges::count(Words(words), word) > 0; }

std::optional<bool> ParseGoBool(std::string_view text) {
  if (IsOneOf(text, "1 t T true True TRUE")) return true;
  if (IsOneOf(text, "0 f F false False FALSE")) return false;
  return std::nullopt;
}

struct SimpleCommand {
  std::vector<std::string> words;
  bool is_literal = true;
};

// Splits a script into its simple commands, without their redirections.
class ScriptSplitter {
 public:
  std::vector<SimpleCommand> Split(std::string_view script) && {
    for (size_t i = 0; i < script.size(); ++i) {
      const char c = script[i];
      if (c == '\\' && quote_ != '\'' && i + 1 < script.size()) {
        AddEscaped(script[++i]);
      } else if (c == '#' && quote_ == 0 && !word_) {
        i = std::min(script.find('\n', i), script.size()) - 1;
      } else {
        Add(c);
      }
    }
    EndWord();
    return std::move(commands_);
  }

 private:
  static bool IsIn(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

  std::string& Word() { return word_ ? *word_ : word_.emplace(); }
  void Append(char c) { Word() += c; }

  void AddEscaped(char c) {
    if (c == '\n') return;
    if (quote_ == '"' && !IsIn(c, "\"\\$`")) Append('\\');
    Append(c);
  }

  void Add(char c) {
    if (quote_ != '\'' && IsIn(c, "$`")) commands_.back().is_literal = false;
    if (quote_ != 0 && c == quote_) {
      quote_ = 0;
    } else if (quote_ != 0 || !IsIn(c, "'\" \t\r\n;&|<>")) {
      Append(c);
    } else if (IsIn(c, "'\"")) {
      quote_ = c;
      // Even with nothing between the quotes.
      Word();
    } else if (IsIn(c, "<>")) {
      if (word_ && ParseInteger<int>(*word_)) word_.reset();
      EndWord();
      is_redirected_ = true;
    } else {
      EndWord();
      if (IsIn(c, " \t\r")) return;
      commands_.emplace_back();
      is_redirected_ = false;
    }
  }

  void EndWord() {
    if (!word_) return;
    if (!is_redirected_) commands_.back().words.push_back(*word_);
    is_redirected_ = false;
    word_.reset();
  }

  std::vector<SimpleCommand> commands_ = std::vector<SimpleCommand>(1);
  std::optional<std::string> word_;
  char quote_ = 0;
  bool is_redirected_ = false;
};

// Skips env, exec and init programs, with their options and assignments.
std::span<const std::string> WithoutWrappers(std::span<const std::string> words) {
  while (!words.empty()) {
    const std::string& word = words.front();
    const bool is_wrapper = IsOneOf(BaseName(word), "exec env tini tini-static dumb-init catatonit do then");
    if (!is_wrapper && !word.starts_with('-') && !Cut(word, '=')) break;
    words = words.subspan(1);
  }
  return words;
}

std::optional<NfdCommand> AsNfdCommand(std::span<const std::string> words, bool is_literal) {
  if (words.empty()) return std::nullopt;
  const std::string_view name = BaseName(words.front()) == "nfd-topology-gc" ? "nfd-gc" : BaseName(words.front());
  const auto* known = std::ranges::find(kProgramNames, name);
  if (known == kProgramNames.end()) return std::nullopt;
  return NfdCommand{static_cast<Program>(known - kProgramNames.begin()), {words.begin() + 1, words.end()}, is_literal};
}

}  // namespace

std::string_view NameOf(Program program) { return kProgramNames.at(static_cast<size_t>(program)); }

std::optional<NfdCommand> FindNfdCommand(const std::vector<std::string>& words) {
  // Without a command these are the flags of the image's own entry point, and NFD's image has none.
  if (words.empty() || words.front().starts_with('-')) return std::nullopt;
  const std::span<const std::string> command = WithoutWrappers(words);
  if (command.empty() || !IsOneOf(BaseName(command.front()), "sh bash ash dash")) return AsNfdCommand(command, true);
  for (const std::string& script : command.subspan(1)) {
    for (const SimpleCommand& simple : ScriptSplitter().Split(script)) {
      if (auto found = AsNfdCommand(WithoutWrappers(simple.words), simple.is_literal)) return found;
    }
  }
  return std::nullopt;
}

std::string ExpandVariables(std::string_view text, const StringMap& variables) {
  std::string expanded;
  // Variables may refer to earlier ones, so a few lines could otherwise fill the memory.
  while (!text.empty() && expanded.size() <= kMiB) {
    const size_t end = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (end == std::string_view::npos) {
      expanded += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    const auto variable = variables.find(text.substr(2, end - 2));
    expanded += variable == variables.end() ? text.substr(0, end + 1) : std::string_view(variable->second);
    text.remove_prefix(end + 1);
  }
  return expanded;
}

Result<NfdFlags> NfdFlags::Parse(const std::vector<std::string>& arguments) {
  NfdFlags flags;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const bool is_last = i + 1 == arguments.size();
    if (word.empty() || (word == "--" && is_last)) continue;
    const std::string_view flag = word.substr(word.starts_with("--") ? 2 : 1);
    if (!word.starts_with('-') || flag.empty() || flag.starts_with('-') || flag.starts_with('=')) {
      return Invalid("the argument {} is no flag, and NFD does not start with it", Quoted(word));
    }
    const auto parts = Cut(flag, '=');
    const std::string name(parts ? parts->first : flag);
    const bool is_switch = IsOneOf(name, kSwitchFlags);
    const bool takes_value = IsOneOf(name, kSettingFlags) || IsOneOf(name, kOtherValueFlags);
    if (!is_switch && !takes_value) flags.unknown_.insert(name);

    std::string value = "true";
    if (parts) {
      value = parts->second;
    } else if (takes_value && is_last) {
      return Invalid("-{} has no value", name);
    } else if (takes_value || (!is_switch && !is_last && !arguments[i + 1].starts_with('-'))) {
      value = arguments[++i];
    }
    if (is_switch && !ParseGoBool(value)) return Invalid("-{} must be true or false, not {}", name, Quoted(value));
    flags.given_.emplace_back(name, std::move(value));
  }
  return flags;
}

std::optional<std::string> NfdFlags::Text(std::string_view name) const {
  for (const auto& [flag, value] : given_ | std::views::reverse) {
    if (flag == name) return value;
  }
  return std::nullopt;
}

std::optional<bool> NfdFlags::Switch(std::string_view name) const { return ParseGoBool(Text(name).value_or("")); }

std::optional<std::vector<std::string>> NfdFlags::List(std::string_view name) const {
  const std::optional<std::string> text = Text(name);
  if (!text) return std::nullopt;
  std::vector<std::string> items;
  for (const std::string_view item : Split(*text, ',')) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return items;
}

bool NfdFlags::HasGate(std::string_view gate) const {
  std::vector<std::string_view> lists;
  for (const auto& [flag, value] : given_) {
    if (flag == "feature-gates") lists.push_back(value);
  }
  return TurnsOnNfdGate(Join(lists, ","), gate);
}

std::optional<std::string> NfdFlags::FindSettingWith(std::string_view text) const {
  for (const auto& [flag, value] : given_) {
    if (IsOneOf(flag, kSettingFlags) && value.find(text) != std::string::npos) return flag;
  }
  return std::nullopt;
}

}  // namespace assay::cli::migrate
