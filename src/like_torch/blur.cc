#include "like_torch/blur.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

#include "core/parallel.h"
#include "simd/convert.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/blur.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A bound on the difference between the two blurs, in levels.
float largest_difference(const TensorView& kernel) {
  constexpr double kRounding = 0x1p-24;
  // The roundings in which the two sets of weights may differ, and those of the separable sums.
  double share = kRounding * static_cast<double>(24 + 2 * (kernel.size(0) + kernel.size(1)));
  double sum = 0;
  for (const double weight :
       std::span(kernel.data<float>(), static_cast<std::size_t>(kernel.element_count()))) {
    sum += weight;
    share += std::min(kRounding * sum, weight);  // An addition loses at most what it adds.
  }
  return static_cast<float>(255 * share);
}

std::int64_t reflected(std::int64_t index, std::int64_t size) {
  return size - 1 - std::abs(size - 1 - std::abs(index));
}

HWY_NOINLINE std::uint8_t convolve(const TensorView& input, const TensorView& kernel,
                                   std::int64_t sample) {
  const hn::CappedTag<float, 1> d;
  const std::int64_t height = input.size(1), width = input.size(2), channels = input.size(3);
  const std::int64_t x = sample / channels % width;
  const std::int64_t y = sample / channels / width % height;
  const std::uint8_t* const plane =
      input.data<std::uint8_t>() + sample - (y * width + x) * channels;
  const std::int64_t rows = kernel.size(0) / 2, columns = kernel.size(1) / 2;
  const float* weight = kernel.data<float>();
  auto sum = hn::Zero(d);
  for (std::int64_t i = y - rows; i <= y + rows; ++i) {
    const std::uint8_t* const row = plane + reflected(i, height) * width * channels;
    for (std::int64_t j = x - columns; j <= x + columns; ++j) {
      sum = hn::MulAdd(hn::Set(d, row[reflected(j, width) * channels]), hn::Set(d, *weight++), sum);
    }
  }
  return static_cast<std::uint8_t>(hn::GetLane(hn::Round(sum)));
}

}  // namespace

void round_samples(const TensorView& input, const TensorView& blurred, const TensorView& kernel,
                   const MutableTensorView& output, const Context& context) {
  const float safe = 0.5F - largest_difference(kernel);
  const float* const from = blurred.data<float>();
  std::uint8_t* const to = output.data<std::uint8_t>();
  const auto round = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    const hn::ScalableTag<float> d;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    simd::narrow_row(from + begin, to + begin, DType::kUInt8, end - begin);
    for (std::int64_t first = begin; first < end; first += lanes) {
      if (first + lanes <= end) {
        const auto samples = hn::LoadU(d, from + first);
        if (hn::AllTrue(d, hn::Abs(samples - hn::Round(samples)) < hn::Set(d, safe))) continue;
      }
      for (std::int64_t i = first; i < std::min(first + lanes, end); ++i) {
        if (std::fabs(from[i] - static_cast<float>(to[i])) >= safe)
          to[i] = convolve(input, kernel, i);
      }
    }
  };
  parallel_for(context, output.element_count(), 0.4, round);
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

void round_blur(const TensorView& input, const TensorView& blurred, const TensorView& kernel,
                const MutableTensorView& output, const Context& context) {
  FOVEAL_DISPATCH(round_samples)(input, blurred, kernel, output, context);
}

}  // namespace foveal::like_torch
#endif
