#include "layout/canonical.h"

#include <utility>

#include "core/arithmetic.h"

namespace foveal::layout {
namespace {

// An insertion sort, because the axes are few and nearly always in order.
void insert_by_target_stride(Axes<CopyAxis>& axes, const CopyAxis& axis) {
  axes.push_back(axis);
  for (int i = axes.size() - 1; i > 0 && axes[i - 1].to_stride < axes[i].to_stride; --i) {
    std::swap(axes[i - 1], axes[i]);
  }
}

bool continues(const CopyAxis& outer, const CopyAxis& inner) {
  return checked_multiply(inner.to_stride, inner.size) == outer.to_stride &&
         checked_multiply(inner.from_stride, inner.size) == outer.from_stride;
}

void merge_neighbours(Axes<CopyAxis>& axes) {
  int kept = 0;
  for (CopyAxis axis : axes) {
    if (kept > 0 && continues(axes[kept - 1], axis)) axis.size *= axes[--kept].size;
    axes[kept++] = axis;
  }
  while (axes.size() > kept) axes.pop_back();
}

}  // namespace

CanonicalCopy canonicalize(const MutableTensorView& to, const TensorView& from) {
  CanonicalCopy copy{.to = to.data<std::byte>(),
                     .from = from.data<std::byte>(),
                     .element_bytes = size_of(from.dtype()),
                     .device = from.device()};
  for (int i = 0; i < from.rank(); ++i) {
    CopyAxis axis{from.size(i), to.byte_strides()[i], from.byte_strides()[i]};
    if (axis.size == 1) continue;
    if (axis.to_stride < 0) axis = reverse_axis(axis, copy.to, copy.from);
    insert_by_target_stride(copy.axes, axis);
  }
  merge_neighbours(copy.axes);
  return copy;
}

}  // namespace foveal::layout
