#include "image/orientation.h"

#include <cstddef>

namespace foveal::image {

TensorView Orientation::orient(const TensorView& stored) const {
  const auto* first = stored.data<std::byte>();
  Strides strides = stored.byte_strides();
  const auto reverse = [&](int axis) {
    first += (stored.size(axis) - 1) * strides[axis];
    strides[axis] = -strides[axis];
  };
  if (reverses_rows && !stored.empty()) reverse(0);
  if (reverses_columns && !stored.empty()) reverse(1);
  const TensorView reversed(first, stored.dtype(), stored.shape(), strides, stored.device());
  return transposes ? reversed.permute({1, 0, 2}) : reversed;
}

}  // namespace foveal::image
