#pragma once

#include <cstdint>
#include <type_traits>

#include "foveal/tensor.h"

namespace foveal::like_torch {

// Finds the rows of an aligned view of [..., C, H, W] that is not empty. Steps count elements.
template <class T>
struct ImageRows {
  using View = std::conditional_t<std::is_const_v<T>, TensorView, MutableTensorView>;

  explicit ImageRows(const View& whole)
      : view(whole),
        channels(view.size(view.rank() - 3)),
        height(view.size(view.rank() - 2)),
        width(view.size(view.rank() - 1)),
        images(view.element_count() / (channels * height * width)),
        channel_step(step(view.rank() - 3)),
        row_step(step(view.rank() - 2)),
        pixel_step(step(view.rank() - 1)) {}

  std::int64_t step(int axis) const {
    return view.byte_strides()[axis] / static_cast<std::int64_t>(sizeof(T));
  }

  T* row(std::int64_t image, std::int64_t y) const {
    T* first = view.template data<std::remove_const_t<T>>() + y * row_step;
    for (int axis = view.rank() - 4; axis >= 0; image /= view.size(axis--)) {
      first += image % view.size(axis) * step(axis);
    }
    return first;
  }

  bool is_planar() const { return pixel_step == 1; }
  bool is_interleaved() const { return channel_step == 1 && pixel_step == channels; }
  bool has_joined_rows() const { return row_step == width * pixel_step; }

  const View& view;
  std::int64_t channels, height, width, images;
  std::int64_t channel_step, row_step, pixel_step;
};

}  // namespace foveal::like_torch
