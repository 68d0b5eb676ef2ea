#include "core/real.h"
#include "ops/affine_grid/plan.h"
#include "sampling/cuda/transform_sum.h"

namespace foveal::cuda {
namespace {

struct Centres {
  std::int64_t depth, height, width;
  bool align_corners;

  explicit Centres(const ops::AffineGridPlan& plan)
      : depth(plan.depth),
        height(plan.height),
        width(plan.width),
        align_corners(plan.align_corners) {}

  FOVEAL_HOST_DEVICE std::int64_t count() const { return depth * height * width; }

  // The normalised (x, y, z) of one image's point.
  FOVEAL_DEVICE void find(std::int64_t point, double* centre) const {
    const std::int64_t row = point / width;
    centre[0] = sampling::normalized_centre(point % width, width, align_corners);
    centre[1] = sampling::normalized_centre(row % height, height, align_corners);
    centre[2] = sampling::normalized_centre(row / height, depth, align_corners);
  }
};

template <class T, int kDims>
struct WriteGridPoint {
  const T* theta;
  T* grid;
  Centres centres;

  FOVEAL_DEVICE void operator()(std::int64_t index) const {
    const T* matrix = theta + index / centres.count() * kDims * (kDims + 1);
    sampling::Transform transform;
    for (int r = 0; r < kDims; ++r) {
      for (int c = 0; c <= kDims; ++c) {
        transform.m[r][c] = to_real<double>(load(matrix + r * (kDims + 1) + c));
      }
    }
    double centre[3];
    double position[kDims];
    centres.find(index % centres.count(), centre);
    sampling::apply(transform, kDims, false, centre, position);
    for (int r = 0; r < kDims; ++r) grid[index * kDims + r] = to_element<T>(position[r]);
  }
};

template <class T, int kDims>
struct AddGridGradient {
  const T* gradients;
  Centres centres;

  FOVEAL_DEVICE void operator()(std::int64_t n, std::int64_t point,
                                sampling::Transform& sum) const {
    double centre[3];
    double gradient[3] = {};
    centres.find(point, centre);
    for (int r = 0; r < kDims; ++r) {
      gradient[r] = to_real<double>(gradients[(n * centres.count() + point) * kDims + r]);
    }
    sampling::add_gradient({}, kDims, false, centre, gradient, sum);
  }
};

template <class T, int kDims>
struct WriteThetaGradient {
  const sampling::Transform* sums;
  T* result;

  FOVEAL_DEVICE void operator()(std::int64_t n) const {
    sampling::store_transform(sums[n], result + n * kDims * (kDims + 1), kDType<T>, kDims,
                              kDims + 1);
  }
};

template <class Body>
void visit_grid_type(const ops::AffineGridPlan& plan, const Body& body) {
  visit_float_dtype(plan.to.dtype(), [&]<class T>() {
    plan.dims == 2 ? body.template operator()<T, 2>() : body.template operator()<T, 3>();
  });
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::ops {

void affine_grid_cuda(const AffineGridPlan& plan, const Context& context) {
  const cuda::Stream stream("affine_grid", plan.to.device(), context);
  const cuda::Centres centres(plan);
  cuda::visit_grid_type(plan, [&]<class T, int kDims>() {
    cuda::launch_for_each(
        stream, plan.batch * centres.count(),
        cuda::WriteGridPoint<T, kDims>{plan.from.data<T>(), plan.to.data<T>(), centres});
  });
}

void affine_grid_backward_cuda(const AffineGridPlan& plan, const Context& context) {
  const cuda::Stream stream("affine_grid_backward", plan.to.device(), context);
  const cuda::Centres centres(plan);
  cuda::visit_grid_type(plan, [&]<class T, int kDims>() {
    const auto sums = cuda::sum_transforms(
        stream, plan.batch, centres.count(),
        cuda::AddGridGradient<T, kDims>{plan.from.data<T>(), centres}, context);
    cuda::launch_for_each(stream, plan.batch,
                          cuda::WriteThetaGradient<T, kDims>{sums.data(), plan.to.data<T>()});
  });
}

}  // namespace foveal::ops
