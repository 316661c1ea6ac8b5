#pragma once

#include <string>
#include <vector>

#include "lib/base/field.h"

// The Container Device Interface, through which a runtime is told what a container gets with a device.
namespace assay {

// On the host. Where assay writes its specifications.
constexpr std::string_view kCdiDirectory = "/var/run/cdi";
constexpr std::string_view kCdiFilePrefix = "assay.node-";

// The runtime reads its type and numbers from the host.
struct CdiNode {
  std::string host_path;
  std::string container_path;

  bool operator==(const CdiNode&) const = default;
};

struct CdiMount {
  std::string host_path;
  std::string container_path;
  std::vector<std::string> options;
  std::string type;

  bool operator==(const CdiMount&) const = default;
};

struct CdiHook {
  // The point of the container's life, such as "createContainer".
  std::string name;
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> variables;

  bool operator==(const CdiHook&) const = default;
};

// What a container gets for one CDI device.
struct ContainerEdits {
  // Of the CDI device.
  std::string name;
  // "NAME=value"
  std::vector<std::string> variables;
  std::vector<CdiNode> nodes;
  std::vector<CdiMount> mounts;
  std::vector<CdiHook> hooks;

  bool operator==(const ContainerEdits&) const = default;
};

// An entry of a specification's `devices`.
Value ToValue(const ContainerEdits& edits);

// Reads a `containerEdits`. It refuses what a runtime would, since one bad entry spoils the file that it is copied to.
Status ReadContainerEdits(const Field& field, ContainerEdits& edits);

}  // namespace assay
