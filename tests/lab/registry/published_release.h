#pragma once

#include <string>

#include "tests/lab/registry/real_registry.h"

namespace assay::test {

// What `./dev release` makes of this build's programs, pushed to a registry on loopback. Failures are thrown.
class PublishedRelease {
 public:
  static constexpr const char* kDownloadUrl = "https://example.com/assay releases";

  PublishedRelease();

  const RealRegistry& registry() const { return registry_; }
  // As the built program tells it.
  const std::string& version() const { return version_; }
  std::string image() const { return fmt::format("{}/team/assay:{}", registry_.address(), version_); }
  std::string chart() const { return fmt::format("oci://{}/team/charts/assay", registry_.address()); }
  const Tree& files() const { return files_; }
  // "assay-VERSION-linux-ARCH": the folder in the archive, and the stem of the archive's and the SBOM's names.
  const std::string& archive_name() const { return archive_name_; }

 private:
  RealRegistry registry_{RealRegistry::Access::kPlain};
  Tree files_;
  std::string version_;
  std::string archive_name_;
};

}  // namespace assay::test
