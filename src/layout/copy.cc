#include "layout/copy.h"

#include <cstddef>
#include <cstring>

#include "core/scratch.h"

namespace foveal {
namespace {

void copy_axis(const MutableTensorView& to, const TensorView& from, int axis, std::byte* target,
               const std::byte* source) {
  if (axis == from.rank()) {
    std::memcpy(target, source, static_cast<std::size_t>(size_of(from.dtype())));
    return;
  }
  for (std::int64_t i = 0; i < from.size(axis); ++i) {
    copy_axis(to, from, axis + 1, target + i * to.byte_strides()[axis],
              source + i * from.byte_strides()[axis]);
  }
}

}  // namespace

void copy_view(const MutableTensorView& to, const TensorView& from, const Context& /*context*/) {
  if (!from.empty()) copy_axis(to, from, 0, to.data<std::byte>(), from.data<std::byte>());
}

DenseView::DenseView(const TensorView& view, const Context& context) : TensorView(view) {
  if (view.is_contiguous() && view.is_aligned()) return;
  const Tensor dense = scratch_tensor(context, view.shape(), view.dtype(), view.device());
  copy_view(dense, view, context);
  copy_ = dense.owner();
  TensorView::operator=(dense);
}

}  // namespace foveal
