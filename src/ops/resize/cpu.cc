#include <utility>

#include "layout/copy.h"
#include "ops/resize/plan.h"
#include "ops/resize/separable.h"
#include "resample/nearest.h"

namespace foveal::ops {
namespace {

// torch's pixels for planes. `result` is the shape that the forward pass gives.
resample::ExactTaps nearest_taps(std::int64_t inputs, std::int64_t outputs, const Shape& result,
                                 DType dtype) {
  if (inputs == outputs) return resample::identity_taps(inputs);
  const bool is_small = result.size() == 4 && resample::is_small_for_torch(result[2], result[3]);
  const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
  const float short_step = static_cast<float>(inputs) / static_cast<float>(outputs);
  return resample::picking_taps(inputs, outputs, [&](std::int64_t output) {
    if (is_small) return resample::nearest_by_product(short_step, output, inputs);
    return dtype == DType::kFloat64 ? resample::nearest_by_position(step, output, inputs)
                                    : resample::nearest_by_position(short_step, output, inputs);
  });
}

}  // namespace

void resize_cpu(const ResizePlan& plan, const Context& context) {
  const auto& [input, output, options, is_backward] = plan;
  if (input.shape() == output.shape()) return copy_view(output, input, context);
  const Shape& from = is_backward ? output.shape() : input.shape();
  const Shape& to = is_backward ? input.shape() : output.shape();
  const auto along = [&](int axis) {
    const ResizeOptions& asked = plan.options;
    return asked.mode == ResizeMode::kNearest
               ? nearest_taps(from[axis], to[axis], to, plan.input.dtype())
               : resample::blending_taps(asked.mode, asked.antialias, asked.align_corners,
                                         from[axis], to[axis]);
  };
  const int x = input.rank() - 1;
  const int y = x - 1;
  ResizeTaps taps{along(y), along(x)};
  if (input.rank() == 5) taps.depth = along(2);

  Blending blending = Blending::kFloats;
  if (is_backward) {
    taps.transpose();
  } else if (options.mode == ResizeMode::kNearest) {
    blending = Blending::kNone;
  } else if (input.dtype() == DType::kUInt8 && options.antialias) {
    blending = Blending::kIntegers;
    taps.vertical_first =
        resample::is_vertical_first(options.pass_order, from[y], from[x], to[y], to[x]);
  }
  apply_taps(input, std::move(taps), blending, output, context);
}

}  // namespace foveal::ops
