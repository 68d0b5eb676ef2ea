#include "layout/copy.h"

#include "core/scratch.h"
#include "layout/canonical.h"

namespace foveal {

void copy_view(const MutableTensorView& to, const TensorView& from, const Context& context) {
  if (from.byte_count() == 0) return;
  const layout::CanonicalCopy copy = layout::canonicalize(to, from);
#ifdef FOVEAL_WITH_CUDA
  if (!copy.device.is_cpu()) return layout::copy_cuda(copy, context);
#endif
  layout::copy_cpu(copy, context);
}

StagedView::StagedView(const TensorView& view, bool can_borrow, const Context& context)
    : TensorView(view) {
  if (can_borrow) return;
  const Tensor dense = scratch_tensor(context, view.shape(), view.dtype(), view.device());
  copy_view(dense, view, context);
  copy_ = dense.owner();
  TensorView::operator=(dense);
}

void write_dense(const MutableTensorView& result, const Context& context,
                 FunctionRef<void(const MutableTensorView&)> write) {
  if (result.is_contiguous() && result.is_aligned()) return write(result);
  const Tensor dense = scratch_tensor(context, result.shape(), result.dtype(), result.device());
  write(dense);
  copy_view(result, dense, context);
}

}  // namespace foveal
