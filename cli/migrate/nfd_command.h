#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/text.h"

// The command lines of NFD's programs. Pure.
namespace assay::cli::migrate {

enum class Program : uint8_t { kMaster, kWorker, kTopologyUpdater, kGarbageCollector };

// "nfd-master"
std::string_view NameOf(Program program);

struct NfdCommand {
  Program program = Program::kMaster;
  std::vector<std::string> arguments;
  // False if a shell works some of them out when the pod starts.
  bool is_literal = true;
};

// `words` are a container's command and then its args. The program may run under a shell, env or an init such as tini.
std::optional<NfdCommand> FindNfdCommand(const std::vector<std::string>& words);

// Replaces $(NAME) as the kubelet does: $$ is a dollar sign, and an unknown name stays as it is.
std::string ExpandVariables(std::string_view text, const StringMap& variables);

// Flags as Go's package flag reads them: one dash or two, and "=VALUE" or, except for a switch, the next word.
class NfdFlags {
 public:
  static Result<NfdFlags> Parse(const std::vector<std::string>& arguments);

  // The last one given.
  std::optional<std::string> Text(std::string_view name) const;
  std::optional<bool> Switch(std::string_view name) const;
  // Split at commas, without blanks and empty items.
  std::optional<std::vector<std::string>> List(std::string_view name) const;
  // From every -feature-gates.
  bool HasGate(std::string_view gate) const;
  // The flags that no release of NFD up to v0.19 has.
  const StringSet& unknown() const { return unknown_; }
  // The first flag that decides what is published and whose value has this text.
  std::optional<std::string> FindSettingWith(std::string_view text) const;

 private:
  std::vector<std::pair<std::string, std::string>> given_;
  StringSet unknown_;
};

}  // namespace assay::cli::migrate
