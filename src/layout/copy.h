#pragma once

#include "foveal/context.h"
#include "foveal/function_ref.h"
#include "foveal/tensor.h"

namespace foveal {

// Copies between views of one shape, element size and device, which do not overlap.
void copy_view(const MutableTensorView& to, const TensorView& from, const Context& context);

// copy_view as the plan and the kernel of an operator, for every device.
struct ViewCopy {
  const MutableTensorView& to;
  const TensorView& from;
};

inline void run_view_copy(const ViewCopy& plan, const Context& context) {
  copy_view(plan.to, plan.from, context);
}

// For kernels that write C-contiguous, aligned elements only. Calls `write` on `result` itself if
// it is such, else on scratch memory that is then copied there.
void write_dense(const MutableTensorView& result, const Context& context,
                 FunctionRef<void(const MutableTensorView&)> write);

// A view's elements in a form that a kernel can read: borrowed if they already have it, else copied
// to scratch in C order.
class StagedView : public TensorView {
 public:
  // Null if the elements are borrowed.
  const std::shared_ptr<void>& owner() const { return copy_; }

 protected:
  StagedView(const TensorView& view, bool can_borrow, const Context& context);

 private:
  std::shared_ptr<void> copy_;
};

// Aligned, with any strides.
struct AlignedView : StagedView {
  AlignedView(const TensorView& view, const Context& context)
      : StagedView(view, view.is_aligned(), context) {}
};

// Aligned and C-contiguous.
struct DenseView : StagedView {
  DenseView(const TensorView& view, const Context& context)
      : StagedView(view, view.is_contiguous() && view.is_aligned(), context) {}
};

}  // namespace foveal
