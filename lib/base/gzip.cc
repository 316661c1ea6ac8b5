#include "lib/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace assay {
namespace {

constexpr int kWithGzipHeader = MAX_WBITS + 16;

void SetZlibInput(std::string_view bytes, z_stream& stream) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

// To the part of `output` that is not written yet.
void SetZlibOutput(std::string& output, z_stream& stream) {
  stream.next_out = reinterpret_cast<Bytef*>(output.data()) + stream.total_out;
  stream.avail_out = static_cast<uInt>(output.size() - stream.total_out);
}

}  // namespace

Result<std::string> Gzip(std::string_view bytes) {
  constexpr int kMemoryLevel = 6;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWithGzipHeader, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return Unavailable("no memory to compress");
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  SetZlibInput(bytes, stream);
  SetZlibOutput(packed, stream);
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) return Unavailable("cannot compress: zlib error {}", status);
  return packed;
}

Result<std::string> Gunzip(std::string_view packed, size_t max_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, kWithGzipHeader) != Z_OK) return Unavailable("no memory to decompress");
  SetZlibInput(packed, stream);
  std::string bytes;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= max_bytes) {
    bytes.resize(std::min(2 * stream.total_out + 8 * packed.size() + 1, max_bytes + 1));
    SetZlibOutput(bytes, stream);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  bytes.resize(stream.total_out);
  inflateEnd(&stream);
  if (bytes.size() > max_bytes) return Invalid("unpacks to more than the limit of {} bytes", max_bytes);
  if (status != Z_STREAM_END) return Invalid("is not whole gzip data");
  return bytes;
}

}  // namespace assay
