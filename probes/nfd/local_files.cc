#include "probes/nfd/local_files.h"

#include <utility>

#include "lib/base/size_budget.h"

namespace assay {
namespace {

constexpr std::string_view kDirectiveMark = "# +";
constexpr size_t kMaxProblemsOfFile = 16;

// Parses one file of features.d, line by line.
class LocalParser {
 public:
  LocalParser(std::string_view path, WallClock::time_point now) : path_(path), now_(now) {}

  LocalFile Parse(std::string_view text) {
    for (const std::string_view raw_line : Lines(text)) {
      ++line_number_;
      const std::string_view line = Trim(raw_line);
      if (line.starts_with(kDirectiveMark)) {
        ReadDirective(line.substr(kDirectiveMark.size()));
      } else if (!line.empty() && !line.starts_with('#')) {
        ReadData(line);
      }
    }
    return std::move(file_);
  }

 private:
  void AddProblem(std::string_view what) {
    if (file_.problems.size() > kMaxProblemsOfFile) return;
    if (file_.problems.size() == kMaxProblemsOfFile) what = "this and later problems are not listed";
    file_.problems.push_back(fmt::format("{}:{}: {}", Printable(path_), line_number_, what));
  }

  void ReadDirective(std::string_view directive) {
    const auto [name, argument] = Cut(directive, '=').value_or(std::pair(directive, std::string_view()));
    if (name == "no-label") {
      no_label_ = true;
    } else if (name == "no-feature") {
      no_feature_ = true;
    } else if (name != "expiry-time") {
      AddProblem(fmt::format("unknown directive {}; there are expiry-time, no-label and no-feature", Quoted(name)));
    } else if (const auto time = ParseTimestamp(Trim(argument))) {
      expiry_ = time;
    } else {
      AddProblem(fmt::format("expiry-time {} is not a time such as 2030-01-02T15:04:05Z", Quoted(argument)));
    }
  }

  void ReadData(std::string_view line) {
    const bool no_label = std::exchange(no_label_, false);
    const bool no_feature = std::exchange(no_feature_, false);
    const auto [key, value] = Cut(line, '=').value_or(std::pair(line, std::string_view("true")));
    if (key.empty()) {
      AddProblem("the line has no key; write KEY or KEY=VALUE");
      return;
    }
    const bool expired = expiry_ && *expiry_ <= now_;
    if (expired || no_label || no_feature) file_.withheld.emplace(key);
    if (expired) return;
    file_.next_expiry = EarlierTime(file_.next_expiry, expiry_);
    Store(file_.labels, std::string(key), value, no_label);
    Store(file_.features, std::string(key), value, no_feature);
  }

  void Store(LocalValues& values, const std::string& key, std::string_view value, bool suppressed) const {
    if (suppressed) {
      values.erase(key);
    } else {
      values[key] = {std::string(value), expiry_};
    }
  }

  std::string_view path_;
  WallClock::time_point now_;
  LocalFile file_;
  int line_number_ = 0;
  std::optional<WallClock::time_point> expiry_;
  bool no_label_ = false;
  bool no_feature_ = false;
};

// kNotFound for what does not count as a file, such as a directory or a link that dangles.
Result<std::string> ReadLocalFile(const HostFs& host, const std::string& path) {
  if (host.LinksOutOfSight(path)) return Unavailable("{}: its target is not mounted; add it to extraVolumes", path);
  ASSAY_ASSIGN(const struct stat status, host.Stat(path));
  if (!S_ISREG(status.st_mode)) return Fail(Error::Kind::kNotFound, "{}: not a regular file", path);
  return host.Read(path, kMaxLocalFileBytes);
}

size_t LocalFileSize(std::string_view name, const LocalFile& file) {
  size_t bytes = 0;
  for (const LocalValues* values : {&file.labels, &file.features}) {
    for (const auto& [key, value] : *values) bytes += LocalKeySize(name, key, value.text);
  }
  for (const std::string& key : file.withheld) bytes += LocalKeySize(name, key, "");
  for (const std::string& problem : file.problems) bytes += LocalKeySize(name, "", problem);
  return bytes;
}

LocalFile SkippedLocalFile(std::string_view why) {
  return {.problems = {Printable(why) + "; the file is skipped"}, .conclusive = false};
}

}  // namespace

size_t LocalKeySize(std::string_view file, std::string_view key, std::string_view value) {
  constexpr size_t kBytesPerKey = 128;
  return kBytesPerKey + file.size() + key.size() + value.size();
}

std::optional<WallClock::time_point> EarlierTime(std::optional<WallClock::time_point> a,
                                                 std::optional<WallClock::time_point> b) {
  return a && (!b || *a < *b) ? a : b;
}

std::optional<WallClock::time_point> LocalFiles::NextExpiry() const {
  std::optional<WallClock::time_point> next;
  for (const auto& [name, file] : files) next = EarlierTime(next, file.next_expiry);
  return next;
}

LocalFile ParseLocalFile(std::string_view text, std::string_view path, WallClock::time_point now) {
  return LocalParser(path, now).Parse(text);
}

LocalFiles ScanLocalFiles(const HostFs& host, std::string_view directory, WallClock::time_point now) {
  LocalFiles scan;
  const auto mark_incomplete = [&scan](std::string problem) {
    scan.problems.push_back(std::move(problem));
    scan.conclusive = false;
  };
  const auto names = host.List(directory);
  if (!names && !names.error().not_found()) mark_incomplete(names.error().message);
  if (!names) return scan;
  SizeBudget<LocalFile> budget(kMaxLocalKeyBytes);
  static_assert(kMaxLocalFiles <= SizeBudget<LocalFile>::kMaxNamed);
  for (const std::string& name : *names) {
    if (name.starts_with('.')) continue;
    const std::string path = fmt::format("{}/{}", directory, name);
    const auto text = ReadLocalFile(host, path);
    if (!text && text.error().not_found()) continue;
    if (budget.kept().size() + budget.skipped().size() == kMaxLocalFiles) {
      mark_incomplete(
          fmt::format("{}: more than {} files; those from {} on are skipped", directory, kMaxLocalFiles, Quoted(name)));
      break;
    }
    const auto file =
        std::make_shared<LocalFile>(text ? ParseLocalFile(*text, path, now) : SkippedLocalFile(text.error().message));
    budget.Put(name, file, LocalFileSize(name, *file));
  }
  for (const auto& [name, file] : budget.kept()) scan.files[name] = *file;
  for (const auto& [name, size] : budget.skipped()) {
    scan.files[name] = SkippedLocalFile(
        fmt::format("{}/{}: {}", directory, name, SkippedForSize("files of features.d", kMaxLocalKeyBytes)));
  }
  return scan;
}

}  // namespace assay
