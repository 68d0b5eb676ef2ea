#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "foveal/context.h"
#include "foveal/function_ref.h"

namespace foveal::image {

inline constexpr int kMaxPixelBytes = 4;
inline constexpr std::int64_t kMaxSide = 0x7FFFFFFF;  // As in Pillow.

// The rows of a uint8 image that is not empty. A pixel is `step` bytes (1, 3 or 4), of which the
// first `channels` are samples. Pillow's RGB has 3 channels and a step of 4, and kernels give its
// spare byte the value that Pillow would.
template <class Byte>
struct PixelsOf {
  Byte* data;
  std::int64_t height;
  std::int64_t width;
  std::int64_t row_stride;  // In bytes, and not negative.
  int channels;
  int step;
  // Set in place of `row_stride` for rows that are not evenly spaced, as in Pillow's large images.
  Byte* const* scattered_rows = nullptr;

  Byte* row(std::int64_t y) const {
    return scattered_rows != nullptr ? scattered_rows[y] : data + y * row_stride;
  }
  std::int64_t row_bytes() const { return width * step; }
  bool is_dense() const { return row_stride == row_bytes(); }
  bool has_spare_byte() const { return channels < step; }

  operator PixelsOf<const Byte>() const requires(!std::is_const_v<Byte>) {
    return {data, height, width, row_stride, channels, step, scattered_rows};
  }
};

// Unless a kernel says otherwise, its source and its result have one size and one form of pixel,
// and do not overlap.
using Pixels = PixelsOf<const std::uint8_t>;
using MutablePixels = PixelsOf<std::uint8_t>;

using Pixel = std::array<std::uint8_t, kMaxPixelBytes>;

// Covers [0, count) with calls of body(begin, end), on threads, and polls for an interrupt between
// them. Where the ranges split varies with the threads.
void for_each_range(const Context& context, std::int64_t count, double nanoseconds_each,
                    FunctionRef<void(std::int64_t, std::int64_t)> body);

// Calls body(count, row...) for runs of pixels that lie at the same place in images of one size.
// A run goes on over the ends of rows where no image has a gap.
template <class Body, class First, class... Others>
void for_each_run(const Context& context, double nanoseconds_per_pixel, const Body& body,
                  const First& first, const Others&... others) {
  if (first.is_dense() && (others.is_dense() && ...)) {
    return for_each_range(context, first.height * first.width, nanoseconds_per_pixel,
                          [&](std::int64_t begin, std::int64_t end) {
                            body(end - begin, first.data + begin * first.step,
                                 others.data + begin * others.step...);
                          });
  }
  for_each_range(context, first.height, nanoseconds_per_pixel * static_cast<double>(first.width),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t y = begin; y < end; ++y) {
                     body(first.width, first.row(y), others.row(y)...);
                   }
                 });
}

void copy_pixels(const Pixels& from, const MutablePixels& to, const Context& context);

}  // namespace foveal::image
