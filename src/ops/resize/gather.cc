#include "ops/resize/gather.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace foveal::ops {
namespace {

constexpr std::int64_t kMaxMoveBytes = 64;

}  // namespace

RowGather::RowGather(const TensorView& image, std::span<const std::int64_t> columns) {
  const int last = image.rank() - 1;
  const std::int64_t width = image.size(last - 1);
  const std::int64_t channels = image.size(last);
  const std::int64_t pixel_stride = image.byte_strides()[last - 1];
  const std::int64_t channel_stride = image.byte_strides()[last];
  const std::int64_t element_bytes = size_of(image.dtype());
  const bool pixels_are_dense = channels == 1 || channel_stride == element_bytes;
  const std::int64_t piece_bytes = pixels_are_dense ? channels * element_bytes : element_bytes;
  const bool row_is_dense = pixels_are_dense && pixel_stride == piece_bytes;
  // Where pixels repeat, few of them could be joined, and the wider moves would not fit.
  const bool joins_runs = row_is_dense && std::ssize(columns) <= width;

  runs_.reserve(columns.size() + 1);
  std::int64_t size = 0;
  std::int64_t longest = piece_bytes;
  for (const std::int64_t column : columns) {
    for (std::int64_t piece = 0; piece < (pixels_are_dense ? 1 : channels); ++piece) {
      const std::int64_t from = column * pixel_stride + piece * channel_stride;
      const std::int64_t length = runs_.empty() ? 0 : size - runs_.back().to;
      if (joins_runs && length > 0 && from == runs_.back().from + length &&
          length + piece_bytes <= kMaxMoveBytes / 2) {
        longest = std::max(longest, length + piece_bytes);
      } else {
        runs_.push_back({from, size});
      }
      size += piece_bytes;
    }
  }
  runs_.push_back({0, size});

  move_bytes_ = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(longest)));
  if (move_bytes_ > kMaxMoveBytes) return;
  const auto fits = [&](const Run& run) {
    const bool can_read =
        row_is_dense ? run.from + move_bytes_ <= width * piece_bytes : move_bytes_ == piece_bytes;
    return can_read && run.to + move_bytes_ <= size;
  };
  moved_runs_ =
      static_cast<std::size_t>(std::find_if_not(runs_.begin(), runs_.end(), fits) - runs_.begin());
}

template <std::size_t kBytes>
void RowGather::copy_runs(std::span<const std::byte* const> rows, std::byte* out) const {
  constexpr std::size_t kFewRuns = 8;  // Gathering them again is quicker than calling memcpy.
  const Run* const first = runs_.data();
  const Run* const last_moved = first + moved_runs_;
  const Run* const end = &runs_.back();
  const std::int64_t row_bytes = end->to;
  const bool copies_repeats = runs_.size() > kFewRuns;
  const std::byte* previous = nullptr;
  for (const std::byte* const row : rows) {
    if (std::exchange(previous, row) == row && copies_repeats) {
      std::memcpy(out, out - row_bytes, static_cast<std::size_t>(row_bytes));
    } else {
      const Run* run = first;
#pragma GCC unroll 4
      for (; run != last_moved; ++run) std::memcpy(out + run->to, row + run->from, kBytes);
      for (; run != end; ++run) {
        std::memcpy(out + run->to, row + run->from, static_cast<std::size_t>(run[1].to - run->to));
      }
    }
    out += row_bytes;
  }
}

void RowGather::operator()(std::span<const std::byte* const> rows, std::byte* out) const {
  switch (move_bytes_) {
    case 1:
      return copy_runs<1>(rows, out);
    case 2:
      return copy_runs<2>(rows, out);
    case 4:
      return copy_runs<4>(rows, out);
    case 8:
      return copy_runs<8>(rows, out);
    case 16:
      return copy_runs<16>(rows, out);
    case 32:
      return copy_runs<32>(rows, out);
    default:
      return copy_runs<kMaxMoveBytes>(rows, out);
  }
}

}  // namespace foveal::ops
