#pragma once

#include <any>
#include <array>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "arguments.h"
#include "array.h"
#include "foveal/context.h"
#include "foveal/registry.h"
#include "signal_watch.h"

namespace foveal::python {

// One call of an operator from Python. It borrows the arrays, runs the operator without the GIL,
// and returns results of the first array's kind: torch tensors, else NumPy or, on CUDA, DLPack
// arrays.
class Call final : public Arguments, private Allocator {
 public:
  enum class Mode { kRun, kInfer };

  explicit Call(std::string_view op, Mode mode = Mode::kRun) : Arguments(op), mode_(mode) {}

  // The whole call, in either mode, of function(inputs..., options, out, context).
  template <class Function, class Options, class... Handles>
  nb::object apply(Function function, const Options& options, nb::handle out, Handles... inputs) {
    if (infers()) return infer({inputs...}, options);
    const std::array views{next_input(inputs)...};
    const Output destination = output(out);
    return result(run([&](const Context& context) {
      return std::apply(
          [&](const auto&... view) { return function(view..., options, destination, context); },
          views);
    }));
  }

  // The steps of apply, for operators of other forms.

  // Whether foveal.infer is asking. The inputs are then Specs or arrays, and nothing is to run.
  bool infers() const { return mode_ == Mode::kInfer; }
  // The registry's answer as a foveal.Spec. The inputs are in the descriptor's order.
  nb::object infer(std::initializer_list<nb::handle> inputs, const std::any& options = {}) const;

  // The view stays valid for as long as this call.
  TensorView input(std::string_view name, nb::handle array);
  // `out` may be None. Read the inputs first.
  Output output(nb::handle out);

  // Returns body(context), which runs without the GIL.
  template <class Body>
  auto run(const Body& body) {
    try {
      const nb::gil_scoped_release no_gil;
      return body(context());
    } catch (const Error&) {
      signals_.rethrow();
      throw;
    }
  }

  // For a tensor just as the context's allocator made it, or one written to output().
  nb::object result(const Tensor& tensor) const;

 private:
  // Named as the descriptor names it.
  TensorView next_input(nb::handle array);
  Context context();
  // The first array, if a result of this dtype is to have that array's own dtype object.
  nb::handle dtype_source(DType dtype) const;

  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override;
  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override;

  Mode mode_;
  std::optional<Array> first_;
  std::vector<nb::object> other_owners_;
  nb::handle out_;
  SignalWatch signals_;
};

namespace detail {

template <class Body, class... Handles>
void define_operator(nb::module_& module, const char* name, Body body,
                     nb::object (Body::* /*signature*/)(Call&, Handles...) const) {
  const auto define = [&](nb::module_ scope, Call::Mode mode) {
    scope.def(
        name,
        [=](Handles... arguments) {
          Call call(name, mode);
          return body(call, arguments...);
        },
        (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
  };
  define(module, Call::Mode::kRun);
  define(nb::borrow<nb::module_>(module.attr("rules")), Call::Mode::kInfer);
}

}  // namespace detail

// Defines _core.<name>, and _core.rules.<name> for foveal.infer, from one lambda. It takes a Call&
// and then one nb::handle for each parameter of the public Python function, in that order.
template <class Body>
void define_operator(nb::module_& module, const char* name, Body body) {
  detail::define_operator(module, name, body, &Body::operator());
}

}  // namespace foveal::python
