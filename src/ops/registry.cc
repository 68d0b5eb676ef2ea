#include "foveal/registry.h"

#include "core/fail.h"

namespace foveal {

#define FOVEAL_OPERATOR(accessor) const Operator& accessor();
#include "ops/lists/all.inc"
#undef FOVEAL_OPERATOR

std::span<const Operator* const> operators() {
  static const Operator* const kOperators[] = {
#define FOVEAL_OPERATOR(accessor) &accessor(),
#include "ops/lists/all.inc"
#undef FOVEAL_OPERATOR
  };
  return kOperators;
}

const Operator& find_operator(std::string_view name) {
  for (const Operator* op : operators()) {
    if (op->name == name) return *op;
  }
  std::string names;
  for (const Operator* op : operators()) names += concat(names.empty() ? "" : ", ", op->name);
  fail_argument("find_operator", "name must be one of ", names, ", got '", name, "'");
}

Spec infer(std::string_view name, std::span<const Spec> inputs, const std::any& options) {
  const Operator& op = find_operator(name);
  if (op.rule == nullptr) fail_argument("infer", name, " has no inference rule");
  if (inputs.size() != op.inputs.size()) {
    fail_argument(name, "takes ", op.inputs.size(), " inputs, got ", inputs.size());
  }
  return op.rule(inputs, options);
}

}  // namespace foveal
