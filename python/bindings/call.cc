#include "call.h"

#include "conversions.h"
#include "dlpack_result.h"
#include "numpy_arrays.h"
#include "runtime/stream_order.h"
#include "specs.h"
#include "torch/tensors.h"

namespace foveal::python {
namespace {

// The deleter of memory that a Python object owns.
struct PythonOwner {
  PyObject* object;

  void operator()(void* /*data*/) const {
    const WithGil gil;
    Py_DECREF(object);
  }
};

Tensor adopt(Array array) {
  const MutableTensorView view = writable(array.view);
  return {view, std::shared_ptr<void>(view.data(), PythonOwner{array.owner.release().ptr()})};
}

}  // namespace

Spec Call::spec(std::string_view name) const {
  return read_input_spec(argument(name), (*this)[name]);
}

nb::object Call::infer(const std::any& options) const {
  std::vector<Spec> specs;
  for (const std::string_view name : signature().op->inputs) {
    specs.push_back(spec(name));
  }
  return to_python(foveal::infer(op(), specs, options));
}

TensorView Call::input(std::string_view name, nb::handle array) {
  Array borrowed = borrow_input(argument(name), array, stream());
  order_with(borrowed, Access::kRead);
  if (!first_) return first_.emplace(std::move(borrowed)).view;
  other_owners_.push_back(std::move(borrowed.owner));
  return borrowed.view;
}

Output Call::output() {
  const nb::handle out = find("out");
  if (!out.is_valid() || out.is_none()) return std::nullopt;
  // The kernels write in the machine's byte order, and result() swaps the bytes afterwards.
  swaps_out_ = is_byte_swapped(out) && !find("x").is_valid();
  const nb::object native =
      swaps_out_ ? out.attr("view")(out.attr("dtype").attr("newbyteorder")()) : nb::borrow(out);
  Array borrowed = borrow_array(argument("out"), native, Access::kWrite, stream());
  order_with(borrowed, Access::kWrite);
  // The core tells opaque dtypes apart by their size alone.
  const nb::handle source = dtype_source(borrowed.view.dtype());
  if (is_opaque(borrowed.view.dtype()) && source.is_valid()) {
    const nb::object expected = source.attr("dtype");
    const nb::object given = nb::getattr(out, "dtype", nb::none());
    if (!expected.equal(given)) {
      argument("out").refuse(ErrorCode::kUnsupportedType, to_text(expected), given);
    }
  }
  other_owners_.push_back(std::move(borrowed.owner));
  out_ = out;
  return writable(borrowed.view);
}

nb::object Call::result(const Tensor& tensor) const {
  if (const auto* owner = std::get_deleter<PythonOwner>(tensor.owner())) {
    return nb::borrow(owner->object);
  }
  if (tensor.owner().use_count() == 0) {
    if (!is_numpy_array(out_) && is_torch_tensor(out_)) mark_torch_tensor_changed(out_);
    if (swaps_out_) out_.attr("byteswap")(/*inplace=*/true);
    return nb::borrow(out_);
  }
  if (!tensor.device().is_cpu()) return to_dlpack_array(op(), tensor, first_->stream);
  return to_numpy_array(op(), tensor, dtype_source(tensor.dtype()));
}

Context Call::context() {
  Context context{.allocator = this, .interrupted = [this] { return signals_.poll(); }};
  if (!first_) return context;
  context.stream = first_->stream;
  Executor* const executor = first_->framework == Framework::kTorch ? torch_executor() : nullptr;
  if (executor != nullptr) context.executor = executor;
  return context;
}

void Call::order_with(const Array& array, Access access) {
  const Device device = array.view.device();
  // The operator refuses arrays on two devices.
  if (device.is_cpu() || (first_ && first_->view.device() != device)) return;
  if (!order_) {
    order_.reset(new runtime::StreamOrder({device, array.stream}), [](runtime::StreamOrder* order) {
      const WithoutGil no_gil;
      delete order;
    });
  }
  order_->join(array.stream);
  if (array.framework != Framework::kDlpack) return;
  PyObject* const capsule = array.owner.inc_ref().ptr();
  order_->keep({capsule, PythonOwner{capsule}}, access == Access::kWrite);
}

nb::handle Call::dtype_source(DType dtype) const {
  const bool lends =
      first_ && first_->framework != Framework::kDlpack && first_->view.dtype() == dtype;
  return lends ? nb::handle(first_->owner) : nb::handle();
}

std::shared_ptr<void> Call::allocate_scratch(std::size_t bytes, Placement where) {
  if (where.device.is_cpu() || !first_ || first_->framework != Framework::kTorch) {
    return default_allocator().allocate_scratch(bytes, where);
  }
  const auto size = static_cast<std::int64_t>(bytes);
  return allocate_result({size}, DType::kUInt8, where).owner();
}

Tensor Call::allocate_result(const Shape& shape, DType dtype, Placement where) {
  if (!first_ || first_->framework != Framework::kTorch) {
    return default_allocator().allocate_result(shape, dtype, where);
  }
  // From torch, because a tensor over foreign memory cannot be resized.
  const WithGil gil;
  Tensor tensor = adopt(new_torch_tensor(op(), shape, dtype, where.device, dtype_source(dtype)));
  if (where.device.is_cpu()) {
    advise_huge_pages(tensor.data(), static_cast<std::size_t>(tensor.byte_count()));
  }
  return tensor;
}

}  // namespace foveal::python
