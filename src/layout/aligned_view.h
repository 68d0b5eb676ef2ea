#pragma once

#include "core/scratch.h"
#include "layout/copy.h"

namespace foveal {

// The same elements, aligned: borrowed with their strides if they are, else copied to scratch.
class AlignedView : public TensorView {
 public:
  AlignedView(const TensorView& view, const Context& context) : TensorView(view) {
    if (view.is_aligned()) return;
    const Tensor copy = scratch_tensor(context, view.shape(), view.dtype(), view.device());
    copy_view(copy, view, context);
    copy_ = copy.owner();
    TensorView::operator=(copy);
  }

  const std::shared_ptr<void>& owner() const { return copy_; }

 private:
  std::shared_ptr<void> copy_;
};

}  // namespace foveal
