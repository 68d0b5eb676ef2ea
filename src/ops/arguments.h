#pragma once

#include <optional>
#include <string_view>

#include "core/checks.h"
#include "core/real.h"
#include "foveal/tensor.h"

// Checks on the arguments that are not among a descriptor's inputs, and on gradients.
namespace foveal {

inline std::optional<Spec> spec_of(const std::optional<TensorView>& view) {
  return view ? std::optional(view->spec()) : std::nullopt;
}

inline void check_optional_device(std::string_view op, std::string_view name,
                                  const std::optional<TensorView>& view, Device device) {
  if (view && view->device() != device) {
    fail_argument(op, name, " must be on ", device, " with the other inputs, got ", view->device());
  }
}

// That `grad_output` has a float dtype and the shape of the forward result.
inline void check_gradient(std::string_view op, const Spec& grad_output, const Spec& result) {
  check_dtype(op, "grad_output", grad_output.dtype, kFloatDTypes);
  check_shape(op, "grad_output", grad_output.shape, result.shape);
}

}  // namespace foveal
