#include "sampling/cpu/matrices.h"

#include "core/fail.h"

namespace foveal::sampling {
namespace {

Transform load_matrix(const TensorView& matrices, std::int64_t n) {
  const Strides& strides = matrices.byte_strides();
  return load_transform(matrices.data<std::byte>() + n * strides[0], matrices.dtype(),
                        static_cast<int>(matrices.size(1)), static_cast<int>(matrices.size(2)),
                        strides[1], strides[2]);
}

}  // namespace

Transform transform_of(const Sampler& sampler, const TensorView& matrices, std::int64_t n) {
  const Transform matrix = load_matrix(matrices, n);
  return sampler.invert ? invert(matrix) : matrix;
}

void check_invertible(std::string_view op, const Sampler& sampler, const TensorView& matrices) {
  if (!sampler.invert) return;
  for (std::int64_t n = 0; n < matrices.size(0); ++n) {
    if (determinant(load_matrix(matrices, n)) == 0) {
      fail_argument(op, "matrix must be invertible unless inverse is set, got a determinant of 0 ",
                    "for image ", n);
    }
  }
}

void write_matrix_gradients(const SampleBackwardPlan& plan, std::span<const Transform> sums) {
  const MutableTensorView& gradients = *plan.grad_coordinates;
  // A shared matrix gets the parts of all the images.
  const std::size_t parts = sums.size() / static_cast<std::size_t>(gradients.size(0));
  for (std::int64_t n = 0; n < gradients.size(0); ++n) {
    Transform total;
    for (const Transform& part : sums.subspan(n * parts, parts)) total += part;
    if (plan.sampler.invert) {
      total = gradient_before_inversion(transform_of(plan.sampler, plan.coordinates, n), total);
    }
    store_transform(total, gradients.data<std::byte>() + n * gradients.byte_strides()[0],
                    gradients.dtype(), static_cast<int>(gradients.size(1)),
                    static_cast<int>(gradients.size(2)));
  }
}

}  // namespace foveal::sampling
