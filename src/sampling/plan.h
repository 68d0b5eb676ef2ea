#pragma once

#include <optional>
#include <string_view>

#include "foveal/context.h"
#include "foveal/sampling.h"
#include "foveal/tensor.h"

// One plan serves grid_sample and the three warps. Every image in it is viewed as [N, C, D, H, W],
// with D = 1 in 2-D, whatever its layout. Views may have any strides and be unaligned.
namespace foveal::sampling {

enum class CoordinateSource {
  kGrid,         // [N, D', H', W', dims], read in float64 if it is that, else in float32.
  kFlow,         // The same, to which the output pixel's (x, y, z) is added in that precision.
  kAffine,       // [N, dims, dims + 1], applied in float64. A shared matrix has batch stride 0.
  kPerspective,  // [N, 3, 3], likewise.
};

struct Sampler {
  CoordinateSource source;
  SampleMode mode;
  Padding padding;
  bool align_corners = false;
  bool normalized = false;
  bool invert = false;  // The matrix maps input to output, so the kernel must invert it.
  // The value outside, which the input's dtype holds exactly. It is 0 unless the padding is kZeros.
  double fill = 0;
  int dims = 2;

  constexpr bool has_matrix() const { return source >= CoordinateSource::kAffine; }
  constexpr bool is_perspective() const { return source == CoordinateSource::kPerspective; }
};

// The output is not empty.
struct SamplePlan {
  std::string_view op;
  Sampler sampler;
  TensorView input;
  TensorView coordinates;
  MutableTensorView output;
};

// At least one gradient is present, and the kernel writes all of it, even if grad_output is empty.
// The images have one floating dtype, and the fill is finite.
struct SampleBackwardPlan {
  std::string_view op;
  Sampler sampler;
  TensorView input;
  TensorView coordinates;
  TensorView grad_output;
  // Aligned and without gaps, with the channels either first or last in memory.
  std::optional<MutableTensorView> grad_input;
  // C-contiguous, aligned and floating. A shared matrix's is [1, rows, columns]: the batch's sum.
  std::optional<MutableTensorView> grad_coordinates;
  bool deterministic = true;
};

void sample_cpu(const SamplePlan& plan, const Context& context);
void sample_cuda(const SamplePlan& plan, const Context& context);

void sample_backward_cpu(const SampleBackwardPlan& plan, const Context& context);
void sample_backward_cuda(const SampleBackwardPlan& plan, const Context& context);

}  // namespace foveal::sampling
