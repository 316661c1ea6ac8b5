#include "allocator/cores/latch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace assay {
namespace {

// `kubectl describe pod` shows it.
constexpr std::string_view kLatchText =
    "This container requires reserved cores. It cannot start until the assay daemon on its node has pinned it and "
    "cleared this text. ";
static_assert(std::has_single_bit(kLatchText.size()), "copies of the text must fill whole pages");

std::string Copies(std::string_view text, size_t count) {
  std::string copies;
  copies.reserve(text.size() * count);
  for (size_t i = 0; i < count; ++i) copies += text;
  return copies;
}

std::string ReferenceTo(std::string_view variable) { return fmt::format("$({})", variable); }

// 0 unless the value consists of references to that variable.
size_t CountReferences(std::string_view value, std::string_view variable) {
  const std::string reference = ReferenceTo(variable);
  const size_t count = value.size() / reference.size();
  return value == Copies(reference, count) ? count : 0;
}

}  // namespace

size_t LocalLatchBytes() { return LatchBytes(static_cast<size_t>(sysconf(_SC_PAGESIZE))); }

std::vector<kube::EnvVar> LatchVariables(size_t page_bytes) {
  // A daemon of the first release leaves the block in the container, so the block is kept far below the limit.
  constexpr size_t kMaxBlockBytes = 16384;
  const size_t page = std::bit_ceil(std::clamp(page_bytes, kMinPageBytes, kMaxPageBytes));
  const size_t block = std::min(page, kMaxBlockBytes);
  return {{std::string(kLatchTextVariable), std::string(kLatchText)},
          {std::string(kLatchBlockVariable), Copies(ReferenceTo(kLatchTextVariable), block / kLatchText.size())},
          {std::string(kReservedCpusVariable), Copies(ReferenceTo(kLatchBlockVariable), LatchBytes(page) / block)}};
}

// As in the kubelet, a reference is to an earlier entry, and the last entry of a name wins.
size_t LatchBytesIn(const kube::Container& container) {
  size_t text = 0;
  size_t block = 0;
  size_t latch = 0;
  for (const kube::EnvVar& variable : container.env) {
    if (variable.name == kLatchTextVariable) text = variable.value.size();
    if (variable.name == kLatchBlockVariable) block = text * CountReferences(variable.value, kLatchTextVariable);
    if (variable.name == kReservedCpusVariable) latch = block * CountReferences(variable.value, kLatchBlockVariable);
  }
  return latch;
}

std::string ClaimLatch() { return Copies(kLatchText, LocalLatchBytes() / kLatchText.size()); }

bool IsLatch(std::string_view name, std::string_view value) {
  return (name == kReservedCpusVariable || name == kClaimLatchVariable) && value.size() >= LatchBytes(kMinPageBytes);
}

}  // namespace assay
