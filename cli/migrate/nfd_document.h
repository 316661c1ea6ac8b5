#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/migrate/container_view.h"
#include "cli/migrate/installation.h"
#include "lib/base/field.h"

namespace assay::cli::migrate {

// The folder of NFD's files in its containers.
constexpr std::string_view kNfdFolder = "/etc/kubernetes/node-feature-discovery";

struct NfdDocument {
  std::string source;
  // As NFD understands it: an unquoted 0200 is the text "128". It has no numbers, which Helm would respell again.
  Value content;

  Field field() const { return Field(content, source); }
};

// Of a file with several documents, NFD reads only the first.
Result<NfdDocument> ParseNfdDocument(const MountedFile& file, Notes& notes);

// A local file that the user gives in place of one that only the pods can read.
struct StandInFile {
  // Without dashes; empty if there is no such flag.
  std::string_view flag;
  std::optional<std::string> path;
};

// The component's configuration file, and then its -options. Each is null where there is none.
struct ConfigDocuments {
  NfdDocument file;
  NfdDocument options;
};
Result<ConfigDocuments> ReadConfigDocuments(const Component& component, ContainerView& view,
                                            const StandInFile& stand_in, Notes& notes);

}  // namespace assay::cli::migrate
