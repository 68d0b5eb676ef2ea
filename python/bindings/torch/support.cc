#include "call.h"
#include "foveal/ops/contiguous.h"
#include "torch/bounds_check.h"
#include "torch/roi_screen.h"
#include "torch/tensors.h"
#include "torch/threads.h"

// What foveal.torch needs besides the operators.
namespace foveal::python {
namespace {

bool use_torch_threads() {
  set_torch_executor(find_torch_threads());
  return torch_executor() != nullptr;
}

bool is_grid_bounded(nb::handle grid, double limit) {
  Call call("is_bounded");
  const TensorView view = call.input("grid", grid);
  if (!view.device().is_cpu())
    call.argument("grid").refuse(ErrorCode::kDevice, "must be on the CPU");
  return call.run(
      [&](const Context& context) { return is_bounded(view, limit, *context.executor); });
}

nb::tuple find_roi_faults(nb::handle rois, std::int64_t batch_size) {
  Call call("screen_rois");
  const TensorView view = call.input("rois", rois);
  const bool is_real = view.dtype() == DType::kFloat32 || view.dtype() == DType::kFloat64;
  if (!is_real || !view.device().is_cpu() || view.rank() != 2 || view.size(1) != 5) {
    call.argument("rois").refuse(ErrorCode::kInvalidArgument,
                                 "must be float32 or float64 [K, 5] on the CPU");
  }
  const RoiFaults faults = screen_rois(view, batch_size);
  return nb::make_tuple(faults.not_finite, faults.outside_batch, faults.inverted);
}

// contiguous(x, out=copy) for a dense tensor that has just been allocated. Its pages can still be
// made huge, and autograd must not hear of the write.
void copy_into_new(nb::handle x, nb::handle copy) {
  Call call("contiguous");
  const TensorView from = call.input("x", x);
  const Output to = call.output(copy);
  call.run([&](const Context& context) {
    if (to && to->device().is_cpu()) {
      advise_huge_pages(to->data(), static_cast<std::size_t>(to->byte_count()));
    }
    contiguous(from, to, context);
  });
}

}  // namespace

void bind_torch_support(nb::module_& module) {
  module.def("use_torch_threads", use_torch_threads);
  module.def("is_bounded", is_grid_bounded);
  module.def("screen_rois", find_roi_faults);
  module.def("copy_into_new", copy_into_new);
}

}  // namespace foveal::python
