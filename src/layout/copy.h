#pragma once

#include "foveal/context.h"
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

// The same elements, C-contiguous and aligned: borrowed if they already are, else copied to
// scratch.
class DenseView : public TensorView {
 public:
  DenseView(const TensorView& view, const Context& context);

 private:
  std::shared_ptr<void> copy_;
};

}  // namespace foveal
