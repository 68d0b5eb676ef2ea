#pragma once

#include <optional>
#include <string_view>

#include "ops/descriptor.h"
#include "sampling/plan.h"

// The shape function and the steps of a call that grid_sample and the warps share.
namespace foveal {

inline constexpr DType kSampleDTypes[] = {
    DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16, DType::kUInt8,
    DType::kInt16,   DType::kUInt16,  DType::kInt32,   DType::kInt64,    DType::kBool,
    DType::kInt8,    DType::kUInt32,  DType::kUInt64};
// The others hold labels, which are only picked.
inline constexpr std::span<const DType> kSampleBlendedDTypes = std::span(kSampleDTypes).first(7);
inline constexpr std::span<const DType> kSampleFloatDTypes = std::span(kSampleDTypes).first(4);

// Both take the backward pass's input names, which are the forward's after "grad_output".
constexpr Descriptor<sampling::SamplePlan> describe_sample(
    std::string_view name, std::span<const std::string_view> inputs,
    std::span<const std::string_view> attributes, decltype(Operator::rule) infer) {
  return {{name, inputs.subspan(1), attributes, kSampleDTypes, infer},
          sampling::sample_cpu,
          FOVEAL_IF_CUDA(sampling::sample_cuda)};
}

constexpr Descriptor<sampling::SampleBackwardPlan> describe_sample_backward(
    std::string_view name, std::span<const std::string_view> inputs,
    std::span<const std::string_view> attributes, decltype(Operator::rule) infer) {
  return {{name, inputs, attributes, kSampleFloatDTypes, infer},
          sampling::sample_backward_cpu,
          FOVEAL_IF_CUDA(sampling::sample_backward_cuda)};
}

// Any of their options, in one form. The sampler's `dims` comes later, from the shapes.
struct SampleRequest {
  sampling::Sampler sampler;
  Layout layout;
  std::optional<Layout> output_layout;
  Shape size;                             // Of the result, if a matrix gives the coordinates.
  std::span<const double> channel_fills;  // In the place of the sampler's fill, unless empty.
};

Spec infer_sample(std::string_view op, const Spec& input, const Spec& coordinates,
                  const SampleRequest& request);

// The input's gradient.
Spec infer_sample_backward(std::string_view op, const Spec& grad_output, const Spec& input,
                           const Spec& coordinates, const SampleRequest& request);

Tensor run_sample(const Descriptor<sampling::SamplePlan>& op, const TensorView& input,
                  const TensorView& coordinates, const SampleRequest& request, const Output& out,
                  const Context& context);

SampleGradients run_sample_backward(const Descriptor<sampling::SampleBackwardPlan>& op,
                                    const TensorView& grad_output, const TensorView& input,
                                    const TensorView& coordinates, const SampleRequest& request,
                                    const SampleBackwardOptions& backward, const Context& context);

}  // namespace foveal
