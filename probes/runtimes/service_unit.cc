#include "probes/runtimes/service_unit.h"

#include <array>

namespace assay::runtimes {
namespace {

// Earlier ones win.
constexpr std::array kUnitDirectories = {"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system",
                                         "/usr/lib/systemd/system", "/lib/systemd/system"};

// The unit, then its drop-ins by name.
std::vector<std::string> UnitFiles(const HostFs& host, std::string_view name) {
  StringMap by_name;
  for (const char* directory : kUnitDirectories) {
    const std::string unit = fmt::format("{}/{}.service", directory, name);
    if (host.Exists(unit)) by_name.try_emplace("", unit);
    for (const std::string& drop_in : host.List(unit + ".d").value_or(std::vector<std::string>())) {
      if (drop_in.ends_with(".conf")) by_name.try_emplace(drop_in, fmt::format("{}.d/{}", unit, drop_in));
    }
  }
  std::vector<std::string> files;
  for (auto& [drop_in, path] : by_name) files.push_back(std::move(path));
  return files;
}

// Splits at whitespace outside quotes, and drops the quotes.
std::vector<std::string> UnquotedWords(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && kWhitespace.find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back().push_back(c);
    }
  }
  std::erase(words, "");
  return words;
}

struct Service {
  StringMap environment;
  std::vector<std::string> environment_files;
  std::vector<std::string> command;

  void Read(std::string_view text) {
    std::string joined;
    for (std::string_view line : Lines(text)) {
      line = Trim(line);
      if (line.starts_with('#') || line.starts_with(';')) continue;
      joined += line;
      if (joined.ends_with('\\')) {
        joined.back() = ' ';
      } else {
        Assign(std::exchange(joined, {}));
      }
    }
  }

  void Assign(std::string_view line) {
    const auto setting = Cut(line, '=');
    if (!setting) return;
    if (Trim(setting->first) == "ExecStart") command = UnquotedWords(setting->second);
    if (Trim(setting->first) == "EnvironmentFile") environment_files.emplace_back(Trim(setting->second, " \t-"));
    if (Trim(setting->first) == "Environment") SetVariables(setting->second);
  }

  void SetVariables(std::string_view assignments) {
    if (Trim(assignments).starts_with('#')) return;
    for (const std::string& word : UnquotedWords(assignments)) {
      if (const auto variable = Cut(word, '=')) environment[std::string(variable->first)] = variable->second;
    }
  }

  // An absolute path, written out or as one variable; otherwise empty.
  std::string PathIn(std::string_view word) const {
    if (word.starts_with('$')) {
      const auto found = environment.find(Trim(word, "${}"));
      if (found != environment.end()) word = found->second;
    }
    return word.starts_with('/') ? std::string(word) : "";
  }
};

}  // namespace

ServiceUnit ReadServiceUnit(const HostFs& host, std::string_view name) {
  Service service;
  for (const std::string& path : UnitFiles(host, name)) service.Read(host.Attribute(path).value_or(""));
  for (const std::string& path : service.environment_files) {
    const std::string text = host.Attribute(path).value_or("");
    for (const std::string_view line : Lines(text)) service.SetVariables(line);
  }

  ServiceUnit unit;
  std::string_view previous;
  for (const std::string_view word : service.command) {
    // The runtime may stand behind a wrapper such as env.
    if (BaseName(word) == name && unit.program.empty()) unit.program = service.PathIn(word);
    if (previous == "--config" || previous == "-c") unit.config_file = service.PathIn(word);
    if (word.starts_with("--config=")) unit.config_file = service.PathIn(Cut(word, '=')->second);
    previous = word;
  }
  for (const std::string_view directory : Split(service.environment["PATH"], ':')) {
    if (directory.starts_with('/')) unit.search_path.emplace_back(directory);
  }
  return unit;
}

}  // namespace assay::runtimes
