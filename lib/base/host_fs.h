#pragma once

#include <sys/stat.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/result.h"
#include "lib/base/text.h"

namespace assay {

// The files of the machine being probed: "/", a mount of the host such as "/host", or a snapshot.
// Paths are the host's own ("/sys/..."). Links, absolute ones too, resolve inside the root and never leave it.
// Copies are cheap, and usable from any thread.
class HostFs {
 public:
  // Is called with each path that is accessed.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void Visit(std::string_view path) = 0;
  };

  static Result<HostFs> Open(const std::string& root);

  // The same root, reporting to `observer`, which must outlive the copy.
  HostFs ObservedBy(Observer& observer) const;

  // Absolute; for libraries that open files themselves.
  const std::string& root() const { return root_; }
  // Whether this is the machine that we run on. Only then may CPUID, uname, sockets or host libraries be used.
  bool live() const { return live_; }
  // Whether it is a live machine of which only some folders are mounted, so that a missing file may well exist. It has
  // no /proc, which would lead into other processes' files. This process's own /proc stands in, with the kernel's
  // facts.
  bool partial() const { return own_root_ != nullptr; }
  // Whether `path` is a link to something that a partial root does not show.
  bool LinksOutOfSight(std::string_view path) const;

  // Regular files only, so a pipe or device in a file's place cannot block the caller.
  Result<std::string> Read(std::string_view path, size_t max_bytes = kMiB) const;
  Result<Descriptor> OpenFile(std::string_view path) const;

  // The trimmed content of a small file, for facts that are simply unknown when it cannot be read.
  std::optional<std::string> Attribute(std::string_view path) const;

  // Entry names in byte order.
  Result<std::vector<std::string>> List(std::string_view path) const;
  // Follows links.
  Result<struct stat> Stat(std::string_view path) const;
  bool Exists(std::string_view path) const;
  // The text of a link, which may dangle.
  Result<std::string> ReadLink(std::string_view path) const;
  // The host's path with every link followed. `before_step` gets each entry on the way, links included, before the
  // entry is read: the path of a directory without links, and one more name, which may not exist.
  Result<std::string> Resolve(std::string_view path,
                              const std::function<void(const std::string&)>& before_step = nullptr) const;
  // Where this process finds the file, for sockets, inotify and dlopen.
  Result<std::string> LocalPath(std::string_view path) const;
  // Whether a library that opens ROOT/PATH itself gets the root's own file. An absolute link would lead it outside.
  bool SafeForLibraries(std::string_view path) const;

 private:
  HostFs() = default;
  bool IsBorrowed(std::string_view path) const;
  int DirectoryOf(std::string_view path) const;
  Result<Descriptor> OpenInside(std::string_view path, int flags) const;
  Result<Descriptor> OpenRegular(std::string_view path, struct stat& status) const;

  std::string root_;
  std::shared_ptr<const Descriptor> directory_;
  // For the /proc of a partial root.
  std::shared_ptr<const Descriptor> own_root_;
  bool live_ = false;
  Observer* observer_ = nullptr;
};

}  // namespace assay
