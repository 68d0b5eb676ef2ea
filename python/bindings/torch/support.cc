#include "define.h"
#include "foveal/ops/contiguous.h"
#include "torch/bounds_check.h"
#include "torch/copy_methods.h"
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

nb::object are_values_bounded(Call& call) {
  const TensorView view = call.input("values");
  const double limit = call.real("limit");
  if (!view.device().is_cpu()) {
    call.argument("values").refuse(ErrorCode::kDevice, "must be on the CPU");
  }
  return nb::bool_(
      call.run([&](const Context& context) { return is_bounded(view, limit, *context.executor); }));
}

nb::object find_roi_faults(Call& call) {
  const TensorView view = call.input("rois");
  const bool is_real = view.dtype() == DType::kFloat32 || view.dtype() == DType::kFloat64;
  if (!is_real || !view.device().is_cpu() || view.rank() != 2 || view.size(1) != 5) {
    call.argument("rois").refuse(ErrorCode::kInvalidArgument,
                                 "must be float32 or float64 [K, 5] on the CPU");
  }
  const RoiFaults faults = screen_rois(view, call.integer("batch_size"));
  return nb::make_tuple(faults.not_finite, faults.outside_batch, faults.inverted);
}

// contiguous(x, out) for a dense tensor that has just been allocated. Its pages can still be
// made huge, and autograd must not hear of the write.
nb::object copy_into_new(Call& call) {
  const TensorView from = call.input("x");
  const Output to = call.output();
  call.run([&](const Context& context) {
    if (to && to->device().is_cpu()) {
      advise_huge_pages(to->data(), static_cast<std::size_t>(to->byte_count()));
    }
    contiguous(from, to, context);
  });
  return nb::none();
}

}  // namespace

void bind_torch_support(nb::module_& module) {
  module.def("use_torch_threads", use_torch_threads);
  module.def("may_start_torch_threads", may_start_torch_threads);
  module.def("watch_copy_methods", watch_copy_methods, nb::arg("tensor_type"), nb::arg("functions"),
             nb::arg("gate"), nb::arg("settings"), nb::arg("fewest_elements"));
  module.def("unwatch_copy_methods", unwatch_copy_methods);
  define_function(module, "is_bounded", {"values", "limit"}, are_values_bounded);
  define_function(module, "screen_rois", {"rois", "batch_size"}, find_roi_faults);
  define_variant(module, "copy_into_new", "contiguous", {"out"}, copy_into_new);
}

}  // namespace foveal::python
