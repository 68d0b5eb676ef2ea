#include "image/normalize.h"

#include <algorithm>
#include <cstring>

#include "core/visit_dtype.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/normalize.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class From, class To>
void normalize_run(const From* from, const SampleStatistics& statistics, To* HWY_RESTRICT to,
                   std::int64_t count) {
  const hn::ScalableTag<float> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<float>());
  static_assert(simd::kMaxLanes<float> % kLanes == 0);
  constexpr float kReciprocal = 1.0F / 255.0F;
  // With a fused add, two terms of 1 / 255 give the rounded quotient for all 256 samples.
  [[maybe_unused]] constexpr auto kRemainder = static_cast<float>(1.0 / 255.0 - kReciprocal);
  const bool divides = statistics.scaling == Scaling::kDivide;
  const float* const mean = statistics.mean.data();
  const float* const std = statistics.std.data();
  const std::int64_t period = std::ssize(statistics.mean);

  std::int64_t phase = 0;
  const auto step = [&](const From* in, To* out) HWY_ATTR {
    auto value = simd::HWY_NAMESPACE::load_converted(d, in);
    if constexpr (std::is_integral_v<From>) {
      value = !divides ? hn::Mul(value, hn::Set(d, kReciprocal))
              : HWY_NATIVE_FMA
                  ? hn::MulAdd(value, hn::Set(d, kReciprocal), value * hn::Set(d, kRemainder))
                  : hn::Div(value, hn::Set(d, 255.0F));
    }
    const auto centred = hn::Sub(value, hn::LoadU(d, mean + phase));
    simd::HWY_NAMESPACE::store_converted(hn::Div(centred, hn::LoadU(d, std + phase)), d, out);
    phase = phase + kLanes < period ? phase + kLanes : 0;
  };
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) step(from + i, to + i);
  if (i < count) {
    From padded[kLanes] = {};
    To results[kLanes];
    std::copy_n(from + i, count - i, padded);
    step(padded, results);
    std::copy_n(results, count - i, to + i);
  }
}

template <class From>
void normalize_from(const void* from, const SampleStatistics& statistics, void* to, DType to_dtype,
                    std::int64_t count) {
  visit_dtype<float, Float16, BFloat16>(to_dtype, [&]<class To>() {
    normalize_run(static_cast<const From*>(from), statistics, static_cast<To*>(to), count);
  });
}

}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

void normalize_samples(const void* from, DType from_dtype, const SampleStatistics& statistics,
                       void* to, DType to_dtype, std::int64_t count) {
  visit_dtype<std::uint8_t, float, Float16, BFloat16>(from_dtype, [&]<class From>() {
    FOVEAL_DISPATCH_AVX512(normalize_from<From>)(from, statistics, to, to_dtype, count);
  });
}

Normalizer::Normalizer(const Normalization& format, DType result_dtype, int channel)
    : dtype(result_dtype), scaling(format.scaling) {
  for (int i = 0; i < kPeriod; ++i) {
    mean[i] = format.mean[channel == kInterleaved ? i % format.channels : channel];
    std[i] = format.std[channel == kInterleaved ? i % format.channels : channel];
  }
}

void Normalizer::operator()(const std::uint8_t* samples, std::int64_t count, void* out) const {
  if (dtype == DType::kUInt8) {
    std::memcpy(out, samples, static_cast<std::size_t>(count));
    return;
  }
  normalize_samples(samples, DType::kUInt8, {mean, std, scaling}, out, dtype, count);
}

}  // namespace foveal::image
#endif
