#pragma once

#include <any>
#include <span>
#include <string_view>

#include "foveal/dtype.h"
#include "foveal/shape.h"

namespace foveal {

// Describes one operator, for callers that choose operators at run time.
struct Operator {
  std::string_view name;
  std::span<const std::string_view> inputs;
  std::span<const std::string_view> attributes;
  // What the first input may hold. Empty means anything.
  std::span<const DType> dtypes;
  // The operator's shape function; `options` holds its options struct. Null if it has none.
  Spec (*rule)(std::span<const Spec> inputs, const std::any& options) = nullptr;
  // Every operator runs on the CPU. This tells whether it also runs on CUDA in this build.
  bool has_cuda_kernel = false;
};

std::span<const Operator* const> operators();

// Throws if there is no such operator.
const Operator& find_operator(std::string_view name);

// The result of the operator called `name`, with default options if `options` is empty. Each
// operator's header also declares its shape function with types.
Spec infer(std::string_view name, std::span<const Spec> inputs, const std::any& options = {});

}  // namespace foveal
