#include <cmath>
#include <numeric>

#include "image/box_blur.h"
#include "image/separable.h"
#include "ops/gaussian_blur/plan.h"

namespace foveal::ops {
namespace {

std::vector<double> sampled_gaussian(std::int64_t size, double sigma) {
  if (sigma == 0) return {1};
  std::vector<double> weights(size);
  const std::int64_t reach = size / 2;
  for (std::int64_t tap = 0; tap < size; ++tap) {
    const double distance = static_cast<double>(tap - reach) / sigma;
    const double weight = std::exp(-0.5 * distance * distance);
    // Products with so small a weight are subnormal, which some processors take very long over.
    weights[tap] = weight < 0x1p-80 ? 0 : weight;
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

// `count` images from `first` on, of a dense batch, in the form that apply_separable takes.
template <class View>
View as_planes(const View& batch, bool is_interleaved, std::int64_t first, std::int64_t count) {
  const int last = batch.rank() - (is_interleaved ? 2 : 1);
  return View(
      batch.template data<std::byte>() + first * (batch.byte_count() / batch.size(0)),
      batch.dtype(),
      {count * (is_interleaved ? 1 : batch.size(1)), batch.rank() == 5 ? batch.size(last - 2) : 1,
       batch.size(last - 1), batch.size(last), is_interleaved ? batch.shape().back() : 1});
}

void blur_with_kernel(const GaussianBlurPlan& plan, const TensorView& from,
                      const MutableTensorView& to, bool is_interleaved, const Context& context) {
  const auto& sigmas = plan.options.sigma;
  const std::int64_t groups = std::ssize(sigmas);
  const std::int64_t count = from.size(0) / groups;
  const auto run = [&](std::int64_t group, const Context& inner) {
    const int axes = from.rank() - 2;
    std::vector<double> weights[3] = {{1}};
    for (int axis = 0; axis < axes; ++axis) {
      weights[3 - axes + axis] = sampled_gaussian(one_or_each(*plan.options.kernel_size, axis),
                                                  one_or_each(sigmas[group], axis));
    }
    image::apply_separable(as_planes(from, is_interleaved, group * count, count),
                           {{weights[0], weights[1], weights[2]}, plan.is_backward},
                           as_planes(to, is_interleaved, group * count, count), inner);
  };
  for_each_image("gaussian_blur", groups, static_cast<double>(from.element_count()) / groups,
                 context, run);
}

}  // namespace

void gaussian_blur_cpu(const GaussianBlurPlan& plan, const Context& context) {
  if (plan.options.kernel_size) {
    return with_dense_views(
        plan.batch, context,
        [&](const TensorView& from, const MutableTensorView& to, bool is_interleaved) {
          blur_with_kernel(plan, from, to, is_interleaved, context);
        });
  }
  for_each_part("gaussian_blur", plan.batch, false, 0.7, context,
                [&](const ImagePart& part, const Context& inner) {
                  const std::vector<double>& sigma = one_or_each(plan.options.sigma, part.image);
                  image::gaussian_box_blur(part.from, static_cast<float>(sigma.back()),
                                           static_cast<float>(sigma.front()), part.to, inner);
                });
}

}  // namespace foveal::ops
