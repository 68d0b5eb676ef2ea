#include "like_torch/samples.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "like_torch/runs.h"
#include "simd/dispatch.h"
#include "simd/width.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/samples.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "like_torch/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

// Calls step(d, i) on each vector of `count` floats, and then on each float that is left.
template <class Step>
HWY_INLINE void for_each_vector(std::int64_t count, const Step& step) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t i = 0;
#pragma GCC unroll 4
  for (; i + lanes <= count; i += lanes) step(d, i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

}  // namespace

void normalize_plane(const float* from, float mean, float std, float* to, std::int64_t count) {
  for_each_vector(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU((hn::LoadU(d, from + i) - hn::Set(d, mean)) / hn::Set(d, std), d, to + i);
  });
}

// The statistics are those of each of `period` samples, after which they repeat.
void normalize_pixels(const float* from, const float* mean, const float* std, std::int64_t period,
                      float* to, std::int64_t count) {
  for (; count > 0; count -= period, from += period, to += period) {
    for_each_vector(std::min(count, period), [=](auto d, std::int64_t i) HWY_ATTR {
      const auto centred = hn::LoadU(d, from + i) - hn::LoadU(d, mean + i);
      hn::StoreU(centred / hn::LoadU(d, std + i), d, to + i);
    });
  }
}

void widen_run(const std::uint8_t* from, Rescaling rescaling, float* to, std::int64_t count) {
  if (rescaling == Rescaling::kQuotient) {
    return for_each_vector(count, [=](auto d, std::int64_t i) HWY_ATTR {
      hn::StoreU(load_converted(d, from + i) / hn::Set(d, 255.0F), d, to + i);
    });
  }
  for_each_vector(count, [=](auto d, std::int64_t i) HWY_ATTR {
    hn::StoreU(load_converted(d, from + i) * hn::Set(d, 1.0F / 255), d, to + i);
  });
}

bool narrow_run(const float* from, std::uint8_t* to, std::int64_t count) {
  bool fits = true;
  for_each_vector(count, [=, &fits](auto d, std::int64_t i) HWY_ATTR {
    const auto level = hn::LoadU(d, from + i) * hn::Set(d, 255.999F);
    fits &= hn::AllTrue(d, hn::And(level > hn::Set(d, -1.0F), level < hn::Set(d, 256.0F)));
    store_truncated(level, d, to + i);
  });
  return fits;
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

bool normalize(const TensorView& input, std::span<const float> mean, std::span<const float> std,
               const MutableTensorView& output, const Context& context) {
  const Runs runs(input, output, input.rank() - 3);
  const float* const from = input.data<float>();
  float* const to = output.data<float>();
  if (!runs.are_interleaved()) {
    return runs.visit(context, [&](const Run& run) {
      FOVEAL_DISPATCH(normalize_plane)
      (from + run.input, mean.data()[run.channel], std.data()[run.channel], to + run.output,
       run.count);
    });
  }
  const std::size_t period = 4 * simd::kMaxLanes<float> * mean.size();
  std::vector<float> repeated(2 * period);
  for (std::size_t i = 0; i < period; i += mean.size()) {
    std::ranges::copy(mean, &repeated[i]);
    std::ranges::copy(std, &repeated[period + i]);
  }
  return runs.visit(context, [&](const Run& run) {
    FOVEAL_DISPATCH(normalize_pixels)
    (from + run.input, repeated.data(), &repeated[period], static_cast<std::int64_t>(period),
     to + run.output, run.count);
  });
}

bool to_floats(const TensorView& input, Rescaling rescaling, const MutableTensorView& output,
               const Context& context) {
  return Runs(input, output).visit(context, [&](const Run& run) {
    FOVEAL_DISPATCH(widen_run)
    (input.data<std::uint8_t>() + run.input, rescaling, output.data<float>() + run.output,
     run.count);
  });
}

bool to_bytes(const TensorView& input, const MutableTensorView& output, const Context& context) {
  std::atomic<bool> fits = true;
  const auto narrow = [&](const Run& run) {
    const float* const from = input.data<float>() + run.input;
    std::uint8_t* const to = output.data<std::uint8_t>() + run.output;
    if (fits && !FOVEAL_DISPATCH(narrow_run)(from, to, run.count)) fits = false;
  };
  return Runs(input, output).visit(context, narrow) && fits;
}

}  // namespace foveal::like_torch
#endif
