#include "codec/png/inflater.h"

#include <libdeflate.h>

#include "codec/png/chunks.h"
#include "core/fail.h"

namespace foveal::codec {
namespace {

constexpr std::size_t kHeaderBytes = 2;
constexpr std::size_t kChecksumBytes = 4;

// Deflate with a window of at most 32 KiB, no preset dictionary, and check bits that agree.
bool has_valid_header(std::span<const std::uint8_t> stream) {
  return stream.size() >= kHeaderBytes && (stream[0] & 0x8F) == 8 && (stream[1] & 0x20) == 0 &&
         big_endian_16(stream.data()) % 31 == 0;
}

}  // namespace

Inflater::Inflater()
    : decompressor_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor) {
  if (!decompressor_) fail(ErrorCode::kOutOfMemory, "allocate", "out of memory");
}

// libdeflate's own function for zlib streams would not say which part of one is wrong.
Inflation Inflater::inflate(std::span<const std::uint8_t> stream, std::span<std::uint8_t> to) {
  if (!has_valid_header(stream)) return {Inflation::kBadHeader};
  stream = stream.subspan(kHeaderBytes);
  std::size_t read = 0;
  std::size_t written = 0;
  const libdeflate_result result = libdeflate_deflate_decompress_ex(
      decompressor_.get(), stream.data(), stream.size(), to.data(), to.size(), &read, &written);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return {Inflation::kNoRoom};
  if (result != LIBDEFLATE_SUCCESS) return {Inflation::kBadData};

  const auto size = static_cast<std::int64_t>(written);
  stream = stream.subspan(read);
  if (stream.size() < kChecksumBytes) return {Inflation::kNoChecksum, size};
  const bool is_right = libdeflate_adler32(1, to.data(), written) == big_endian_32(stream.data());
  return {is_right ? Inflation::kDone : Inflation::kWrongChecksum, size,
          std::ssize(stream.subspan(kChecksumBytes))};
}

}  // namespace foveal::codec
