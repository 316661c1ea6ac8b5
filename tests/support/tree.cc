#include "tests/support/tree.h"

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/support/run.h"

namespace assay::test {

namespace fs = std::filesystem;

Tree::Tree() : root_(fs::temp_directory_path() / "assay-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
}

Tree::~Tree() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Tree::Path(std::string_view path) const { return fs::path(root_) / fs::path(path).relative_path(); }

HostFs Tree::Host() const { return Must(HostFs::Open(root_)); }

std::string Tree::Write(std::string_view path, std::string_view content, unsigned mode) const {
  static std::atomic<int> serial = 0;
  MakeDirectory(DirName(path));
  const std::string temporary = Path(fmt::format(".writing-{}", serial++));
  std::ofstream(temporary, std::ios::binary) << content;
  fs::permissions(temporary, static_cast<fs::perms>(mode));
  fs::rename(temporary, Path(path));
  return Path(path);
}

std::string Tree::Read(std::string_view path) const { return Must(ReadFile(Path(path), 64 * kMiB)); }

void Tree::MakeDirectory(std::string_view path) const { fs::create_directories(Path(path)); }

void Tree::Link(std::string_view path, std::string_view target) const {
  MakeDirectory(DirName(path));
  fs::remove(Path(path));
  fs::create_symlink(target, Path(path));
}

void Tree::Remove(std::string_view path) const { fs::remove_all(Path(path)); }

void Tree::CopyFrom(const std::string& directory) const { MustRun({"cp", "-a", directory + "/.", root_}); }

}  // namespace assay::test
