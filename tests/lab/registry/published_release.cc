#include "tests/lab/registry/published_release.h"

#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

PublishedRelease::PublishedRelease()
    : version_(Words(Trim(RunAssay({"--version"}).output)).at(1)),
      archive_name_(fmt::format("assay-{}-linux-{}", version_, Trim(MustRun({"dpkg", "--print-architecture"})))) {
  const Tree home;
  const ProcessResult made =
      Must(RunProcess({.arguments = {SourcePath("dev"), "release", "--tag", "v" + version_, "--from-build",
                                     BuildPath(""), "--output", files_.root(), "--push", registry_.address() + "/team",
                                     "--plain-http", "--download-url", kDownloadUrl},
                       .environment = {{"HOME", home.root()}},
                       .deadline = std::chrono::minutes(10)}));
  if (made.exit_code != 0) throw std::runtime_error("./dev release failed: " + made.errors);
}

}  // namespace assay::test
