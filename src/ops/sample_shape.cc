#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "ops/image_batch.h"
#include "ops/sample_request.h"

namespace foveal {
namespace {

constexpr DType kMatrixDTypes[] = {DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                                   DType::kBFloat16, DType::kInt32,   DType::kInt64};

// The result's batch and spatial sizes, as far as the coordinates tell them.
struct Extent {
  Dim batch;
  Axes<Dim> spatial;
};

std::string_view coordinates_name(const sampling::Sampler& sampler) {
  if (sampler.has_matrix()) return "matrix";
  return sampler.source == sampling::CoordinateSource::kGrid ? "grid" : "flow";
}

void check_dtypes(std::string_view op, DType input, DType coordinates,
                  const sampling::Sampler& sampler) {
  check_dtype(op, "input", input, kSampleDTypes);
  const bool is_blended = std::ranges::count(kSampleBlendedDTypes, input) != 0;
  if (!is_blended && sampler.mode != SampleMode::kNearest) {
    fail_type(op, "input of ", input, " is a label map, for which mode must be 'nearest'");
  }
  check_dtype(op, coordinates_name(sampler), coordinates,
              sampler.has_matrix() ? kMatrixDTypes : kSampleFloatDTypes);
}

void check_fills(std::string_view op, DType input, const SampleRequest& request) {
  const auto& fills = request.channel_fills;
  for (const double fill : fills.empty() ? std::span(&request.sampler.fill, 1) : fills) {
    if (!is_floating(input) && std::isnan(fill)) {
      fail_argument(op, "fill must be a number for input of ", input, ", got nan");
    }
  }
}

// 2 or 3, or nothing if the shape has no rank.
std::optional<int> spatial_dims(std::string_view op, std::string_view argument,
                                const DynamicShape& shape) {
  if (!shape.has_rank()) return std::nullopt;
  if (shape.rank() != 4 && shape.rank() != 5) {
    fail_argument(op, argument, " must have 4 or 5 dimensions, got ", shape);
  }
  return shape.rank() - 2;
}

Extent field_extent(std::string_view op, std::string_view name, const DynamicShape& field,
                    int dims) {
  const DynamicShape shape =
      check_rank(op, name, field, dims + 2,
                 dims == 2 ? "[N, H, W, 2] for a 4-D input" : "[N, D, H, W, 3] for a 5-D input");
  if (!shape[dims + 1].contains(dims)) {
    fail_argument(op, name, "'s last dimension must be ", dims, " for a ", dims + 2,
                  "-D input, got ", shape[dims + 1]);
  }
  return {shape[0], Axes<Dim>(std::span(shape.dims()).subspan(1, dims))};
}

Extent matrix_extent(std::string_view op, const DynamicShape& matrix, const SampleRequest& request,
                     std::optional<int> input_dims) {
  const bool perspective = request.sampler.is_perspective();
  if (perspective && input_dims == 3) fail_argument(op, "input must have 4 dimensions, got 5");
  const int dims = perspective ? 2 : input_dims.value_or(request.size.size() == 3 ? 3 : 2);
  if (request.size.size() != dims) {
    fail_argument(op, "size must be ", dims == 2 ? "(height, width)" : "(depth, height, width)",
                  " for a ", dims + 2, "-D input, got ", request.size);
  }
  for (const std::int64_t size : request.size) {
    if (size < 0) fail_argument(op, "size must not be negative, got ", request.size);
  }
  Extent extent{Dim(), DynamicShape(request.size).dims()};
  if (!matrix.has_rank()) return extent;
  const int rank = matrix.rank();
  const int rows = perspective ? 3 : dims;
  if ((rank != 2 && rank != 3) || !matrix[rank - 2].contains(rows) ||
      !matrix[rank - 1].contains(dims + 1)) {
    fail_argument(op, "matrix must have shape [", rows, ", ", dims + 1, "] or [N, ", rows, ", ",
                  dims + 1, "] for a ", dims + 2, "-D input, got ", matrix);
  }
  if (rank == 3) extent.batch = matrix[0];
  return extent;
}

}  // namespace

Spec infer_sample(std::string_view op, const Spec& input, const Spec& coordinates,
                  const SampleRequest& request) {
  check_dtypes(op, input.dtype, coordinates.dtype, request.sampler);
  check_fills(op, input.dtype, request);
  const std::string_view name = coordinates_name(request.sampler);
  std::optional<int> dims = spatial_dims(op, "input", input.shape);
  Extent extent;
  if (request.sampler.has_matrix()) {
    extent = matrix_extent(op, coordinates.shape, request, dims);
  } else {
    if (!dims) dims = spatial_dims(op, name, coordinates.shape);
    if (!dims) return {DynamicShape::unknown_rank(), input.dtype};
    extent = field_extent(op, name, coordinates.shape, *dims);
  }

  const int rank = extent.spatial.size() + 2;
  DynamicShape image = input.shape.has_rank() ? input.shape : DynamicShape::of_rank(rank);
  const int channel_axis = request.layout == Layout::kChannelsFirst ? 1 : rank - 1;
  for (int axis = 1; axis < rank; ++axis) {
    if (axis != channel_axis && image[axis].hi < 1) {
      fail_argument(op, "input's spatial sizes must be at least 1, got shape ", image);
    }
  }
  if (!request.channel_fills.empty()) {
    ops::check_one_or_each(op, "fill", request.channel_fills.size(), "channel", image,
                           channel_axis);
  }
  const std::optional<Dim> batch = intersect(image[0], extent.batch);
  if (!batch) {
    fail_argument(op, "the batch sizes of input and ", name, " must be equal, got ", image[0],
                  " and ", extent.batch);
  }

  const Layout layout = request.output_layout.value_or(request.layout);
  DynamicShape result{*batch};
  if (layout == Layout::kChannelsFirst) result.push_back(image[channel_axis]);
  for (const Dim size : extent.spatial) result.push_back(size);
  if (layout == Layout::kChannelsLast) result.push_back(image[channel_axis]);
  return {result, input.dtype};
}

Spec infer_sample_backward(std::string_view op, const Spec& grad_output, const Spec& input,
                           const Spec& coordinates, const SampleRequest& request) {
  check_dtype(op, "input", input.dtype, kSampleFloatDTypes);
  const DynamicShape result = infer_sample(op, input, coordinates, request).shape;
  check_dtype(op, "grad_output", grad_output.dtype, std::span(&input.dtype, 1));
  check_shape(op, "grad_output", grad_output.shape, result);
  return input;
}

}  // namespace foveal
