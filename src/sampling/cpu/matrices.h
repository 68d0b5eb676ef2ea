#pragma once

#include <cstdint>
#include <span>

#include "sampling/plan.h"
#include "sampling/transform.h"

// The CPU's handling of a plan's [N, rows, columns] matrices.
namespace foveal::sampling {

// The map from image n's output pixels to input positions.
Transform transform_of(const Sampler& sampler, const TensorView& matrices, std::int64_t n);

// Throws if a matrix that the kernel must invert has no inverse.
void check_invertible(std::string_view op, const Sampler& sampler, const TensorView& matrices);

// Writes the plan's grad_coordinates. `sums` holds equally many parts for each image, which add up
// to the gradient by its transform_of.
void write_matrix_gradients(const SampleBackwardPlan& plan, std::span<const Transform> sums);

}  // namespace foveal::sampling
