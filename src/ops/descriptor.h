#pragma once

#include <any>
#include <span>
#include <utility>

#include "core/fail.h"
#include "foveal/context.h"
#include "foveal/registry.h"

// Names an operator's CUDA kernel, which exists only in a build with that back end.
#ifdef FOVEAL_WITH_CUDA
#define FOVEAL_IF_CUDA(kernel) kernel
#else
#define FOVEAL_IF_CUDA(kernel) nullptr
#endif

namespace foveal {

// An operator with its kernel for each back end. A plan holds checked pointers and sizes.
template <class Plan, class Result = void>
class Descriptor : public Operator {
 public:
  using Kernel = Result (*)(const Plan&, const Context&);

  constexpr Descriptor(const Operator& description, Kernel cpu, Kernel cuda)
      : Operator(description), cpu_(cpu), cuda_(cuda) {
    has_cuda_kernel = true;
  }
  constexpr Descriptor(const Operator& description, Kernel cpu, std::nullptr_t = nullptr)
      : Operator(description), cpu_(cpu) {}

  Result launch(Device device, const Plan& plan, const Context& context) const {
    return (device.is_cpu() ? cpu_ : cuda_)(plan, context);
  }

 private:
  Kernel cpu_;
  Kernel cuda_ = nullptr;
};

namespace detail {

template <class Options>
Options options_from(const std::any& options) {
  if (!options.has_value()) return Options{};
  const auto* typed = std::any_cast<Options>(&options);
  if (typed == nullptr) fail_argument("infer", "options must hold this operator's options struct");
  return *typed;
}

template <class Parameter>
Parameter shape_argument(std::span<const Spec> inputs, const std::any& options, std::size_t index) {
  if constexpr (std::is_same_v<Parameter, Spec>) {
    return inputs[index];
  } else {
    return options_from<Parameter>(options);
  }
}

template <class... Parameters>
Spec apply_shape_function(Spec (*infer)(const Parameters&...), std::span<const Spec> inputs,
                          const std::any& options) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return infer(shape_argument<Parameters>(inputs, options, kIndex)...);
  }
  (std::index_sequence_for<Parameters...>());
}

}  // namespace detail

// Operator::rule for a typed shape function: Spec(const Spec& inputs..., const Options&).
template <auto kInfer>
Spec type_erased(std::span<const Spec> inputs, const std::any& options) {
  return detail::apply_shape_function(kInfer, inputs, options);
}

}  // namespace foveal
