#include "lib/base/version.h"

#include "cli/command.h"

namespace assay::cli {
namespace {

Result<std::string> ShowVersion(const Invocation& invocation) {
  if (invocation.format == Format::kText) return VersionLine();
  return Serialize(Value::Map({{"version", Version()}}), invocation.format);
}

}  // namespace

Command VersionCommand() {
  return {.name = "version",
          .summary = "show the version of this tool",
          .run = ShowVersion,
          .flags = {{"client", "", "accepted as by kubectl; no cluster is asked in any case"}},
          .examples = {{"Show the version", "assay version"}}};
}

}  // namespace assay::cli
