#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace assay::test {

// One request, as the API server itself recorded it. A watch appears once, when it starts.
struct AuditRecord {
  std::string user;
  // The node of the pod to which the user's token is bound, if any.
  std::string node;
  // get, list, watch, create, update, patch, delete or deletecollection.
  std::string verb;
  // Empty for discovery and other paths that are no resource.
  std::string resource;
  std::string subresource;
  std::string name;
  // With the query.
  std::string uri;
  int code = 0;

  // Dry runs and refused writes count too.
  bool is_write() const { return verb != "get" && verb != "list" && verb != "watch"; }
};

void PrintTo(const AuditRecord& record, std::ostream* out);

// Parses what the API server has appended to its audit log since the last call.
class AuditLog {
 public:
  explicit AuditLog(std::string path) : path_(std::move(path)) {}
  const std::string& path() const { return path_; }
  const std::vector<AuditRecord>& Records();

 private:
  std::string path_;
  size_t offset_ = 0;
  std::vector<AuditRecord> records_;
};

}  // namespace assay::test
