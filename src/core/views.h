#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "foveal/tensor.h"

// Other views of the same elements. Their callers have checked the axes and indices.
namespace foveal {

// Whether the address is a multiple of `alignment`, and stays one from stride to stride.
inline bool is_aligned(const void* address, std::int64_t byte_stride, std::int64_t alignment) {
  return (reinterpret_cast<std::intptr_t>(address) | byte_stride) % alignment == 0;
}

// The view from index `begin` up to `end` of one axis.
template <class View>
View narrow(const View& view, int axis, std::int64_t begin, std::int64_t end) {
  Shape shape = view.shape();
  shape[axis] = end - begin;
  return View(view.template data<std::byte>() + begin * view.byte_strides()[axis], view.dtype(),
              shape, view.byte_strides(), view.device());
}

// The view at one index of the first axis.
inline TensorView subview(const TensorView& view, std::int64_t index) {
  const auto rest = [](const Shape& axes) { return Shape(std::span(axes).subspan(1)); };
  return {view.data<std::byte>() + index * view.byte_strides()[0], view.dtype(), rest(view.shape()),
          rest(view.byte_strides()), view.device()};
}

// Stands for an axis that the view lacks.
constexpr int kNewAxis = -1;

// Axis i of the result is axis order[i] of the view, or a broadcast of size `new_size`.
template <class View>
View rearrange(const View& view, std::initializer_list<int> order, std::int64_t new_size = 1) {
  Shape shape;
  Strides strides;
  for (const int axis : order) {
    shape.push_back(axis == kNewAxis ? new_size : view.size(axis));
    strides.push_back(axis == kNewAxis ? 0 : view.byte_strides()[axis]);
  }
  return View(view.data(), view.dtype(), shape, strides, view.device());
}

// A 4-D view of the given layout, with its axes in the order N, C, H, W.
template <class View>
View as_channels_first(const View& view, Layout layout) {
  return layout == Layout::kChannelsFirst ? view : view.permute({0, 3, 1, 2});
}

}  // namespace foveal
