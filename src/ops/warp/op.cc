#include "foveal/ops/warp.h"
#include "ops/sample_request.h"

namespace foveal {
namespace {

SampleRequest matrix_request(sampling::CoordinateSource source, const WarpOptions& options) {
  return {.sampler = {.source = source,
                      .mode = options.mode,
                      .padding = options.padding,
                      .invert = !options.inverse,
                      .fill = options.fill},
          .layout = options.layout,
          .output_layout = options.output_layout,
          .size = options.size,
          .channel_fills = options.channel_fills};
}

SampleRequest affine_request(const WarpOptions& options) {
  return matrix_request(sampling::CoordinateSource::kAffine, options);
}

SampleRequest perspective_request(const WarpOptions& options) {
  return matrix_request(sampling::CoordinateSource::kPerspective, options);
}

SampleRequest flow_request(const WarpFlowOptions& options) {
  return {.sampler = {.source = sampling::CoordinateSource::kFlow,
                      .mode = options.mode,
                      .padding = options.padding,
                      .fill = options.fill},
          .layout = options.layout,
          .output_layout = options.output_layout,
          .channel_fills = options.channel_fills};
}

Spec infer_affine_backward(const Spec& grad_output, const Spec& input, const Spec& matrix,
                           const WarpOptions& options) {
  return infer_sample_backward("warp_affine_backward", grad_output, input, matrix,
                               affine_request(options));
}

Spec infer_perspective_backward(const Spec& grad_output, const Spec& input, const Spec& matrix,
                                const WarpOptions& options) {
  return infer_sample_backward("warp_perspective_backward", grad_output, input, matrix,
                               perspective_request(options));
}

Spec infer_flow_backward(const Spec& grad_output, const Spec& input, const Spec& flow,
                         const WarpFlowOptions& options) {
  return infer_sample_backward("warp_flow_backward", grad_output, input, flow,
                               flow_request(options));
}

constexpr std::string_view kMatrixInputs[] = {"grad_output", "input", "matrix"};
constexpr std::string_view kMatrixAttributes[] = {"size", "mode",   "padding_mode", "inverse",
                                                  "fill", "layout", "output_layout"};
constexpr std::string_view kFlowInputs[] = {"grad_output", "input", "flow"};
constexpr std::string_view kFlowAttributes[] = {"mode", "padding_mode", "fill", "layout",
                                                "output_layout"};

constexpr auto kAffine = describe_sample("warp_affine", kMatrixInputs, kMatrixAttributes,
                                         type_erased<infer_warp_affine>);
constexpr auto kPerspective = describe_sample("warp_perspective", kMatrixInputs, kMatrixAttributes,
                                              type_erased<infer_warp_perspective>);
constexpr auto kFlow =
    describe_sample("warp_flow", kFlowInputs, kFlowAttributes, type_erased<infer_warp_flow>);

constexpr auto kAffineBackward = describe_sample_backward(
    "warp_affine_backward", kMatrixInputs, kMatrixAttributes, type_erased<infer_affine_backward>);
constexpr auto kPerspectiveBackward =
    describe_sample_backward("warp_perspective_backward", kMatrixInputs, kMatrixAttributes,
                             type_erased<infer_perspective_backward>);
constexpr auto kFlowBackward = describe_sample_backward(
    "warp_flow_backward", kFlowInputs, kFlowAttributes, type_erased<infer_flow_backward>);

}  // namespace

const Operator& warp_affine_operator() { return kAffine; }
const Operator& warp_perspective_operator() { return kPerspective; }
const Operator& warp_flow_operator() { return kFlow; }
const Operator& warp_affine_backward_operator() { return kAffineBackward; }
const Operator& warp_perspective_backward_operator() { return kPerspectiveBackward; }
const Operator& warp_flow_backward_operator() { return kFlowBackward; }

Spec infer_warp_affine(const Spec& input, const Spec& matrix, const WarpOptions& options) {
  return infer_sample(kAffine.name, input, matrix, affine_request(options));
}

Spec infer_warp_perspective(const Spec& input, const Spec& matrix, const WarpOptions& options) {
  return infer_sample(kPerspective.name, input, matrix, perspective_request(options));
}

Spec infer_warp_flow(const Spec& input, const Spec& flow, const WarpFlowOptions& options) {
  return infer_sample(kFlow.name, input, flow, flow_request(options));
}

Tensor warp_affine(const TensorView& input, const TensorView& matrix, const WarpOptions& options,
                   const Output& out, const Context& context) {
  return run_sample(kAffine, input, matrix, affine_request(options), out, context);
}

Tensor warp_perspective(const TensorView& input, const TensorView& matrix,
                        const WarpOptions& options, const Output& out, const Context& context) {
  return run_sample(kPerspective, input, matrix, perspective_request(options), out, context);
}

Tensor warp_flow(const TensorView& input, const TensorView& flow, const WarpFlowOptions& options,
                 const Output& out, const Context& context) {
  return run_sample(kFlow, input, flow, flow_request(options), out, context);
}

SampleGradients warp_affine_backward(const TensorView& grad_output, const TensorView& input,
                                     const TensorView& matrix, const WarpOptions& options,
                                     const SampleBackwardOptions& backward,
                                     const Context& context) {
  return run_sample_backward(kAffineBackward, grad_output, input, matrix, affine_request(options),
                             backward, context);
}

SampleGradients warp_perspective_backward(const TensorView& grad_output, const TensorView& input,
                                          const TensorView& matrix, const WarpOptions& options,
                                          const SampleBackwardOptions& backward,
                                          const Context& context) {
  return run_sample_backward(kPerspectiveBackward, grad_output, input, matrix,
                             perspective_request(options), backward, context);
}

SampleGradients warp_flow_backward(const TensorView& grad_output, const TensorView& input,
                                   const TensorView& flow, const WarpFlowOptions& options,
                                   const SampleBackwardOptions& backward, const Context& context) {
  return run_sample_backward(kFlowBackward, grad_output, input, flow, flow_request(options),
                             backward, context);
}

}  // namespace foveal
