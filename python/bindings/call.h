#pragma once

#include <any>
#include <array>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "arguments.h"
#include "array.h"
#include "foveal/context.h"
#include "gil.h"
#include "signal_watch.h"

namespace foveal::runtime {
class StreamOrder;
}

namespace foveal::python {

// One call of an operator from Python. It borrows the arrays, runs the operator without the GIL,
// and returns results of the first array's kind: torch tensors, else NumPy or, on CUDA, DLPack
// arrays.
class Call final : public Arguments, private Allocator {
 public:
  enum class Mode { kRun, kInfer };

  Call(const Signature& signature, const nb::handle* values, Mode mode)
      : Arguments(signature, values), mode_(mode) {}

  // The whole call, in either mode, of function(inputs..., options[, out], context).
  template <class Options, class... Parameters>
  nb::object apply(Tensor (*function)(Parameters...), const Options& options) {
    if (infers()) return infer(options);
    constexpr std::size_t kInputs = (std::is_same_v<Parameters, const TensorView&> + ...);
    const std::array<TensorView, kInputs> views = inputs<kInputs>();
    const Output out = output();
    return result(run([&](const Context& context) {
      const auto with_views = [&](const auto&... view) {
        if constexpr ((std::is_same_v<Parameters, const Output&> || ...)) {
          return function(view..., options, out, context);
        } else {
          return function(view..., options, context);
        }
      };
      return std::apply(with_views, views);
    }));
  }

  // The steps of apply, for operators of other forms.

  // Whether the shape function is asked for. Inputs are then Specs or arrays, and nothing runs.
  bool infers() const { return mode_ == Mode::kInfer; }
  // The registry's answer for the descriptor's inputs, as a foveal.Spec.
  nb::object infer(const std::any& options = {}) const;
  Spec spec(std::string_view name) const;
  std::optional<Spec> optional_spec(std::string_view name) const {
    return (*this)[name].is_none() ? std::nullopt : std::optional(spec(name));
  }

  // A view stays valid for as long as this call.
  TensorView input(std::string_view name) { return input(name, (*this)[name]); }
  TensorView input(std::string_view name, nb::handle array);
  std::optional<TensorView> optional_input(std::string_view name) {
    return (*this)[name].is_none() ? std::nullopt : std::optional(input(name));
  }
  // The descriptor's inputs, in its order.
  template <std::size_t kCount>
  std::array<TensorView, kCount> inputs() {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{input(signature().op->inputs[kIndex])...};
    }
    (std::make_index_sequence<kCount>());
  }
  // The argument "out", if there is one and it is not None. Read the inputs first.
  Output output();

  // Returns body(context), which runs without the GIL.
  template <class Body>
  auto run(const Body& body) {
    try {
      const WithoutGil no_gil;
      return body(context());
    } catch (const Error&) {
      signals_.rethrow();
      throw;
    }
  }

  // For a tensor just as the context's allocator made it, or one written to output().
  nb::object result(const Tensor& tensor) const;

 private:
  Context context();
  // The first array's, on which a CUDA kernel runs.
  void* stream() const { return first_ ? first_->stream : nullptr; }
  void order_with(const Array& array, Access access);
  // The first array, if a result of this dtype is to have that array's own dtype object.
  nb::handle dtype_source(DType dtype) const;

  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override;
  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override;

  Mode mode_;
  std::optional<Array> first_;
  std::vector<nb::object> other_owners_;
  nb::handle out_;
  bool swaps_out_ = false;
  std::shared_ptr<runtime::StreamOrder> order_;  // Only on CUDA.
  SignalWatch signals_;
};

}  // namespace foveal::python
