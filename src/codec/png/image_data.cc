#include "codec/png/image_data.h"

#include <algorithm>

#include "codec/png/inflater.h"
#include "codec/png/unfilter.h"

namespace foveal::codec {
namespace {

using Bytes = std::span<const std::uint8_t>;

// How much a stream may hold beyond the image's rows, on top of as much again as those.
constexpr std::int64_t kMaxSurplusBytes = 1 << 16;

// Inflates a stream that breaks off, and returns how many bytes are right. libdeflate does not say
// how far it came, so it runs twice, with other bytes after the stream and under the result.
std::int64_t salvage(Bytes stream, std::span<std::uint8_t> to, const Context& context) {
  constexpr std::int64_t kTail = 1 << 16;  // A stored block is copied only if all of it is there.
  const Scratch<std::uint8_t> extended(context, std::ssize(stream) + kTail);
  const Scratch<std::uint8_t> again(context, std::ssize(to));
  std::ranges::copy(stream, extended.begin());
  const auto inflate_among = [&](std::uint8_t filling, std::span<std::uint8_t> result) {
    std::ranges::fill(extended.span().last(kTail), filling);
    std::ranges::fill(result, filling);
    Inflater().inflate(extended.span(), result);
  };
  inflate_among(0x00, to);
  inflate_among(0xFF, again.span());
  return std::ranges::mismatch(to, again.span()).in1 - to.begin();
}

// Returns how many bytes there are.
std::int64_t inflate(Bytes stream, std::int64_t size, Scratch<std::uint8_t>& rows, FlawLog& log,
                     const Context& context) {
  Inflater inflater;
  Inflation result;
  for (const std::int64_t room : {size, 2 * size + kMaxSurplusBytes}) {
    rows = {context, room + Unfilter::kOverread};
    result = inflater.inflate(stream, rows.span());
    if (result.outcome != Inflation::kNoRoom) break;
  }
  switch (result.outcome) {
    case Inflation::kBadHeader:
      log.damage("is damaged: its image data does not start as a zlib stream");
      return 0;
    case Inflation::kBadData:
    case Inflation::kNoRoom:
      result.size = salvage(stream, rows.span(), context);
      if (result.size < size) {
        log.damage("is truncated or damaged: its image data cannot be inflated");
      } else {
        log.suspicion("its image data does not end where the image does");
      }
      return result.size;
    case Inflation::kWrongChecksum:
      log.damage("is damaged: the checksum of its inflated image data is wrong");
      break;
    case Inflation::kNoChecksum:
      log.suspicion("its image data ends without a checksum");
      break;
    case Inflation::kDone:
      break;
  }
  if (result.size < size) log.damage("is truncated: its data ends before the image does");
  if (result.size > size || result.unused_bytes > 0) log.irregularity("it has surplus image data");
  return result.size;
}

// The offset of the first row that is not among the `available` bytes or has no valid filter.
std::int64_t end_of_valid_rows(const std::uint8_t* rows, std::int64_t available,
                               std::span<const PngPass> passes, FlawLog& log) {
  for (const PngPass& pass : passes) {
    for (std::int64_t y = 0; y < pass.height; ++y) {
      const std::int64_t offset = pass.offset + y * pass.stride;
      if (offset + pass.stride > available) return offset;
      if (rows[offset] <= static_cast<int>(PngFilter::kPaeth)) continue;
      log.damage(concat("is damaged: row ", pass.top + y * pass.row_step,
                        " has the unknown filter ", +rows[offset]));
      return offset;
    }
  }
  return passes.back().end();
}

}  // namespace

Scratch<std::uint8_t> inflate_png_rows(Bytes stream, std::span<const PngPass> passes, FlawLog& log,
                                       const Context& context) {
  const std::int64_t size = passes.back().end();
  Scratch<std::uint8_t> rows;
  const std::int64_t available = inflate(stream, size, rows, log, context);
  std::fill(rows.data() + end_of_valid_rows(rows.data(), available, passes, log),
            rows.data() + size + Unfilter::kOverread, 0);
  return rows;
}

}  // namespace foveal::codec
