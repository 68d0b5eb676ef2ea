#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "foveal/tensor.h"

// The kernels see images as [N, P, H, W, C]. Either P or C is the number of channels, and the other
// is 1. The rows of all the planes are numbered as one stack.
namespace foveal::ops {

// Whether the channels of this [N, C, H, W] view are closer in memory than its pixels.
inline bool is_interleaved(const TensorView& view) {
  const std::int64_t channel_step = std::abs(view.byte_strides()[1]);
  const std::int64_t pixel_step = std::abs(view.byte_strides()[view.size(3) > 1 ? 3 : 2]);
  return view.size(1) > 1 && channel_step > 0 && channel_step < pixel_step;
}

inline std::int64_t stacked_rows(const TensorView& planes) {
  return planes.size(0) * planes.size(1) * planes.size(2);
}

inline bool has_dense_pixels(const TensorView& planes) {
  return planes.size(4) == 1 || planes.byte_strides()[4] == size_of(planes.dtype());
}

inline bool has_dense_rows(const TensorView& planes) {
  const std::int64_t pixel_bytes = planes.size(4) * size_of(planes.dtype());
  return planes.is_aligned() && has_dense_pixels(planes) &&
         (planes.size(3) == 1 || planes.byte_strides()[3] == pixel_bytes);
}

// A row of a stack whose planes have `height` rows.
struct StackedRow {
  StackedRow(const TensorView& planes, std::int64_t plane_height, std::int64_t row)
      : height(plane_height),
        planes_per_image(planes.size(1)),
        y(row % height),
        plane(row / height % planes_per_image),
        image(row / height / planes_per_image) {}

  void advance() {
    if (++y < height) return;
    y = 0;
    if (++plane < planes_per_image) return;
    plane = 0;
    ++image;
  }

  // The offset in bytes of another row of the same plane.
  std::int64_t offset_of(std::int64_t other_y, const auto& strides) const {
    return image * strides[0] + plane * strides[1] + other_y * strides[2];
  }

  std::int64_t height;
  std::int64_t planes_per_image;
  std::int64_t y;
  std::int64_t plane;
  std::int64_t image;
};

}  // namespace foveal::ops
