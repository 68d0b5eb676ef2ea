#include "foveal/ops/grid_sample.h"
#include "ops/sample_request.h"

namespace foveal {
namespace {

SampleRequest request_for(const GridSampleOptions& options) {
  return {.sampler = {.source = sampling::CoordinateSource::kGrid,
                      .mode = options.mode,
                      .padding = options.padding,
                      .align_corners = options.align_corners,
                      .normalized = options.coordinates == Coordinates::kNormalized},
          .layout = options.layout,
          .output_layout = options.output_layout};
}

Spec infer_backward(const Spec& grad_output, const Spec& input, const Spec& grid,
                    const GridSampleOptions& options) {
  return infer_sample_backward("grid_sample_backward", grad_output, input, grid,
                               request_for(options));
}

constexpr std::string_view kInputs[] = {"grad_output", "input", "grid"};
constexpr std::string_view kAttributes[] = {"mode",        "padding_mode", "align_corners",
                                            "coordinates", "layout",       "output_layout"};

constexpr Descriptor<sampling::SamplePlan> kForward =
    describe_sample("grid_sample", kInputs, kAttributes, type_erased<infer_grid_sample>);
constexpr Descriptor<sampling::SampleBackwardPlan> kBackward = describe_sample_backward(
    "grid_sample_backward", kInputs, kAttributes, type_erased<infer_backward>);

}  // namespace

const Operator& grid_sample_operator() { return kForward; }
const Operator& grid_sample_backward_operator() { return kBackward; }

Spec infer_grid_sample(const Spec& input, const Spec& grid, const GridSampleOptions& options) {
  return infer_sample(kForward.name, input, grid, request_for(options));
}

Tensor grid_sample(const TensorView& input, const TensorView& grid,
                   const GridSampleOptions& options, const Output& out, const Context& context) {
  return run_sample(kForward, input, grid, request_for(options), out, context);
}

SampleGradients grid_sample_backward(const TensorView& grad_output, const TensorView& input,
                                     const TensorView& grid, const GridSampleOptions& options,
                                     const SampleBackwardOptions& backward,
                                     const Context& context) {
  return run_sample_backward(kBackward, grad_output, input, grid, request_for(options), backward,
                             context);
}

}  // namespace foveal
