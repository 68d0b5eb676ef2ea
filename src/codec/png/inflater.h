#pragma once

#include <cstdint>
#include <memory>
#include <span>

struct libdeflate_decompressor;

namespace foveal::codec {

struct Inflation {
  enum Outcome { kDone, kNoChecksum, kWrongChecksum, kBadHeader, kBadData, kNoRoom };

  Outcome outcome = kBadHeader;
  // Known if the compressed data came to its end, as with the first three outcomes.
  std::int64_t size = 0;
  std::int64_t unused_bytes = 0;
};

// Decompresses zlib streams (RFC 1950) with libdeflate, which does so only in one piece.
class Inflater {
 public:
  Inflater();

  Inflation inflate(std::span<const std::uint8_t> stream, std::span<std::uint8_t> to);

 private:
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_;
};

}  // namespace foveal::codec
