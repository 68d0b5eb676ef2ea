#pragma once

#include <cstddef>
#include <cstdint>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal::layout {

// Strides are in bytes.
struct CopyAxis {
  std::int64_t size = 1;
  std::int64_t to_stride = 0;
  std::int64_t from_stride = 0;
};

// The same axis from its other end, to which the two positions are moved.
template <class To, class From>
CopyAxis reverse_axis(const CopyAxis& axis, To& to, From& from) {
  to += (axis.size - 1) * axis.to_stride;
  from += (axis.size - 1) * axis.from_stride;
  return {axis.size, -axis.to_stride, -axis.from_stride};
}

// A copy with as few axes as can describe it, on any device. Every size is at least 2, so a single
// element has no axes. The target's strides are positive and descend; the source's may be anything.
// Neither side need be aligned.
//
// A uint8 [H, W, 3] image seen as [3, H, W] becomes {3, H * W, 1}, {H * W, 1, 3}.
struct CanonicalCopy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t element_bytes = 0;
  Axes<CopyAxis> axes;
  Device device;
};

// For views of one shape that is not empty.
CanonicalCopy canonicalize(const MutableTensorView& to, const TensorView& from);

void copy_cpu(const CanonicalCopy& copy, const Context& context);
void copy_cuda(const CanonicalCopy& copy, const Context& context);

}  // namespace foveal::layout
