#include "publisher/slice_publisher.h"

#include <algorithm>

namespace assay {

Result<std::vector<std::string>> PublishSlices(kube::Client& client, const std::string& node,
                                               std::vector<Slice> wanted) {
  const kube::Collection collection = SlicesOf(node);
  ASSAY_ASSIGN(const std::vector<Slice> published, client.ListAll(collection, ParseSlice));
  std::vector<std::string> writes;
  if (SamePool(published, wanted)) return writes;

  int64_t generation = 0;
  for (const Slice& slice : published) generation = std::max(generation, slice.generation);
  for (Slice& slice : wanted) {
    slice.generation = generation + 1;
    const auto existing = std::ranges::find(published, slice.name, &Slice::name);
    if (existing == published.end()) {
      ASSAY_TRY(client.Create(collection, ToValue(slice)));
    } else {
      slice.resource_version = existing->resource_version;
      const auto updated =
          client.Call({.verb = "update", .collection = collection, .name = slice.name, .body = ToValue(slice)});
      // Deleted since the list: a race like any other, and no sign that the API is missing.
      if (!updated && updated.error().not_found()) return Fail(Error::Kind::kConflict, "{}", updated.error().message);
      ASSAY_TRY(updated);
    }
    writes.push_back(fmt::format("{} slice {} ({} devices)", existing == published.end() ? '+' : '~', slice.name,
                                 slice.devices.size()));
  }
  for (const Slice& slice : published) {
    if (std::ranges::find(wanted, slice.name, &Slice::name) != wanted.end()) continue;
    const auto deleted = client.Call({.verb = "delete", .collection = collection, .name = slice.name});
    if (!deleted && !deleted.error().not_found()) return Failure(deleted.error());
    writes.push_back(fmt::format("- slice {} ({} devices)", slice.name, slice.devices.size()));
  }
  return writes;
}

}  // namespace assay
