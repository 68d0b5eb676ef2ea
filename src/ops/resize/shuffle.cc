#include "ops/resize/shuffle.h"

#include <algorithm>
#include <utility>

#include "ops/resize/planes.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/resize/shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void shuffle_rows(std::span<const RowShuffle::Block> blocks, std::int64_t row_bytes,
                  std::span<const std::byte* const> rows, std::uint8_t* out) {
  const hn::Full128<std::uint8_t> d;
  const std::uint8_t* const end = out + std::ssize(rows) * row_bytes;
  for (const std::byte* const row : rows) {
    const auto shuffled = [&](const RowShuffle::Block& block) HWY_ATTR {
      const auto* const from = reinterpret_cast<const std::uint8_t*>(row) + block.from;
      return hn::TableLookupBytes(hn::LoadU(d, from), hn::LoadU(d, block.picks.data()));
    };
    if (end - out >= row_bytes + RowShuffle::kBlockBytes) {
#pragma GCC unroll 4
      for (const RowShuffle::Block& block : blocks) hn::StoreU(shuffled(block), d, out + block.to);
    } else {
      // No later row would overwrite the excess.
      for (const RowShuffle::Block& block : blocks) {
        std::uint8_t bytes[RowShuffle::kBlockBytes];
        hn::StoreU(shuffled(block), d, bytes);
        std::copy_n(bytes, std::min(RowShuffle::kBlockBytes, row_bytes - block.to), out + block.to);
      }
    }
    out += row_bytes;
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

std::optional<RowShuffle> RowShuffle::plan(const TensorView& image,
                                           std::span<const std::int64_t> columns) {
  constexpr std::int64_t kManyRows = 64;  // Fewer would not repay the plan.
  const std::int64_t pixel_bytes = image.size(4) * size_of(image.dtype());
  const std::int64_t last_block = image.size(3) * pixel_bytes - kBlockBytes;
  if (!has_dense_rows(image) || 2 * pixel_bytes > kBlockBytes || last_block < 0 ||
      stacked_rows(image) < kManyRows) {
    return std::nullopt;
  }
  RowShuffle shuffle;
  std::vector<Block>& blocks = shuffle.blocks_;
  for (const std::int64_t column : columns) {
    const std::int64_t from = column * pixel_bytes;
    const std::int64_t to = std::exchange(shuffle.row_bytes_, shuffle.row_bytes_ + pixel_bytes);
    if (blocks.empty() ||
        std::max(from - blocks.back().from, to - blocks.back().to) + pixel_bytes > kBlockBytes) {
      blocks.push_back({{}, std::min(from, last_block), to});
    }
    Block& block = blocks.back();
    for (std::int64_t byte = 0; byte < pixel_bytes; ++byte) {
      block.picks.data()[to - block.to + byte] =
          static_cast<std::uint8_t>(from - block.from + byte);
    }
  }
  if (2 * blocks.size() > columns.size() + 1) return std::nullopt;
  return shuffle;
}

void RowShuffle::operator()(std::span<const std::byte* const> rows, std::byte* out) const {
  FOVEAL_DISPATCH(shuffle_rows)(blocks_, row_bytes_, rows, reinterpret_cast<std::uint8_t*>(out));
}

}  // namespace foveal::ops
#endif
