#include "agent/resource_topology/pod_fingerprint.h"

// No library is linked, and only the one function is compiled.
#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include <algorithm>

namespace assay::agent {
namespace {

uint64_t Xxh64(std::string_view bytes, uint64_t seed) { return XXH64(bytes.data(), bytes.size(), seed); }

}  // namespace

std::string PodFingerprint(const std::vector<rpc::PodResources>& pods) {
  std::vector<uint64_t> hashes;
  hashes.reserve(pods.size());
  for (const rpc::PodResources& pod : pods) hashes.push_back(Xxh64(pod.name, Xxh64(pod.in_namespace, 0)));
  std::ranges::sort(hashes);
  std::string little_endian;
  for (const uint64_t hash : hashes) {
    for (unsigned shift = 0; shift < 64; shift += 8) little_endian += static_cast<char>(hash >> shift);
  }
  return fmt::format("pfp0v001{:016x}", Xxh64(little_endian, 0));
}

}  // namespace assay::agent
