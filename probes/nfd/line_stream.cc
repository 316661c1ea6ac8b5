#include "probes/nfd/line_stream.h"

#include <fcntl.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <memory>

namespace assay {
namespace {

constexpr size_t kMaxLineBytes = 64 * kKiB;
// Small, so that a caller who stops early has not paid for the rest.
constexpr unsigned kChunkBytes = 4 * kKiB;

using Stream = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

Result<Stream> OpenStream(const HostFs& host, std::string_view path) {
  ASSAY_ASSIGN(const Descriptor file, host.OpenFile(path));
  // zlib closes the descriptor that it is given.
  const int copy = fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return SystemFailure(path, errno);
  Stream stream(gzdopen(copy, "rb"), gzclose);
  if (!stream) {
    Descriptor(copy).Close();
    return SystemFailure(path, ENOMEM);
  }
  gzbuffer(stream.get(), kChunkBytes);
  return stream;
}

// Appends to `text`, and gives the number of bytes: zero at the end.
Result<size_t> ReadChunk(gzFile stream, std::string_view path, std::string& text) {
  std::array<char, kChunkBytes> chunk;
  const int size = gzread(stream, chunk.data(), chunk.size());
  int status = Z_OK;
  gzerror(stream, &status);
  if (status == Z_ERRNO) return SystemFailure(path, errno);
  if (status != Z_OK || size < 0) return Invalid("{}: the gzip data is damaged or cut short", path);
  text.append(chunk.data(), static_cast<size_t>(size));
  return static_cast<size_t>(size);
}

}  // namespace

Status StreamLines(const HostFs& host, std::string_view path, const std::function<bool(std::string_view)>& visit,
                   size_t max_bytes) {
  ASSAY_ASSIGN(const Stream stream, OpenStream(host, path));
  std::string pending;
  for (size_t total = 0; total <= max_bytes;) {
    ASSAY_ASSIGN(const size_t size, ReadChunk(stream.get(), path, pending));
    if (size == 0) {
      if (!pending.empty()) visit(Trim(pending));
      return {};
    }
    std::string_view rest = total == 0 ? WithoutBom(pending) : pending;
    while (const auto cut = Cut(rest, '\n')) {
      if (!visit(Trim(cut->first))) return {};
      rest = cut->second;
    }
    if (rest.size() > kMaxLineBytes) return Invalid("{}: a line is longer than {} bytes", path, kMaxLineBytes);
    pending.erase(0, pending.size() - rest.size());
    total += size;
  }
  return Invalid("{}: larger than the limit of {} bytes", path, max_bytes);
}

}  // namespace assay
