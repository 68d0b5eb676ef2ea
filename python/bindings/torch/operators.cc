#include <algorithm>
#include <optional>

#include "define.h"
#include "like_torch/upsample.h"
#include "torch/bounds_check.h"
#include "torch/hook_arguments.h"

// For the hooks on torch's operators. Each writes to `out`, which the hook has just allocated
// with the original's strides, and says whether it did.
namespace foveal::python {
namespace {

using like_torch::Filter;
using like_torch::Order;

constexpr Choice<Filter> kFilters[] = {{"nearest", Filter::kNearest},
                                       {"nearest-exact", Filter::kNearestExact},
                                       {"linear", Filter::kLinear},
                                       {"cubic", Filter::kCubic},
                                       {"lanczos", Filter::kLanczos}};
constexpr Choice<Order> kOrders[] = {{"any", Order::kAny},
                                     {"axes", Order::kAxes},
                                     {"axes_fused", Order::kAxesFused},
                                     {"corners", Order::kCorners}};
// Beyond this, a sum could overflow in one order and not in another.
constexpr double kLargestSample = 1e30;

bool can_keep_order(const TensorView& input, const like_torch::Upsampling& how,
                    const TensorView& output) {
  constexpr std::int64_t kLongestAxis = 1 << 22;  // A float then holds each pixel's centre.
  const bool is_bilinear = how.filter == Filter::kLinear && !how.antialias;
  return input.rank() == 4 && !how.is_backward && how.filter > Filter::kNearestExact &&
         (how.antialias || how.filter != Filter::kLanczos) &&
         (is_bilinear || how.order != Order::kCorners) &&
         (input.dtype() == DType::kFloat32 || input.dtype() == DType::kUInt8) &&
         std::max({input.size(2), input.size(3), output.size(2), output.size(3)}) <= kLongestAxis;
}

// None if torch's kernels differ among themselves, and False if a value is not finite.
nb::object upsample(Call& call) {
  const TensorView input = readable(call, "input");
  const MutableTensorView output = new_output(call);
  like_torch::Upsampling how{.filter = call.choice("filter", kFilters),
                             .antialias = call.flag("antialias"),
                             .align_corners = call.flag("align_corners"),
                             .is_backward = call.flag("is_backward"),
                             .order = call.choice("order", kOrders)};
  require(call, (input.rank() == 4 || input.rank() == 5) && output.rank() == input.rank() &&
                    output.size(0) == input.size(0) && output.size(1) == input.size(1) &&
                    output.dtype() == input.dtype() &&
                    nb::len(call["scales"]) <= how.scales.size());
  require(call, how.order == Order::kAny || can_keep_order(input, how, output));
  for (double* scale = how.scales.data(); const nb::handle given : call["scales"]) {
    *scale++ = given.is_none() ? 0 : call.real("scales", given);
  }
  // Infinity times a weight of 0 is NaN in torch. Such a value shows in the smaller of the two.
  // In torch's own order it spreads as it does there.
  const bool blends =
      is_floating(input.dtype()) && how.filter > Filter::kNearestExact && how.order == Order::kAny;
  const bool shrinks = input.element_count() > output.element_count();
  const std::optional<bool> written = call.run([&](const Context& context) -> std::optional<bool> {
    if (blends && !shrinks && !is_bounded(input, kLargestSample, *context.executor)) return false;
    if (!like_torch::upsample(input, how, output, context)) return std::nullopt;
    return !(blends && shrinks) || is_bounded(output, kLargestSample, *context.executor);
  });
  return written ? nb::bool_(*written) : nb::object(nb::none());
}

}  // namespace

void bind_torch_operators(nb::module_& module) {
  define_function(
      module, "upsample_like_torch",
      {"input", "filter", "antialias", "align_corners", "scales", "is_backward", "order", "out"},
      upsample);
}

}  // namespace foveal::python
