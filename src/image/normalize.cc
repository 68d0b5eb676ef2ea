#include "image/normalize.h"

#include <algorithm>
#include <cstring>

#include "core/visit_dtype.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/normalize.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Normalization::normalize, three vectors at a time.
template <class T>
void normalize_samples(const Normalizer& normalizer, const std::uint8_t* samples,
                       std::int64_t count, T* HWY_RESTRICT out) {
  const hn::ScalableTag<float> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<float>());
  constexpr std::int64_t kStep = 3 * kLanes;
  static_assert(kStep <= Normalizer::kPeriod);
  constexpr float kReciprocal = 1.0F / 255.0F;
  // With a fused add, two terms of 1 / 255 give the rounded quotient for all 256 samples.
  constexpr auto kRemainder = static_cast<float>(1.0 / 255.0 - kReciprocal);
  const bool divides = normalizer.scaling == Scaling::kDivide;

  const auto step = [&](const std::uint8_t* from, T* to) HWY_ATTR {
    for (std::int64_t i = 0; i < kStep; i += kLanes) {
      const auto value = simd::HWY_NAMESPACE::load_converted(d, from + i);
      const auto unit = !divides         ? hn::Mul(value, hn::Set(d, kReciprocal))
                        : HWY_NATIVE_FMA ? hn::MulAdd(value, hn::Set(d, kReciprocal),
                                                      value * hn::Set(d, kRemainder))
                                         : hn::Div(value, hn::Set(d, 255.0F));
      const auto centred = hn::Sub(unit, hn::LoadU(d, normalizer.mean + i));
      simd::HWY_NAMESPACE::store_converted(hn::Div(centred, hn::LoadU(d, normalizer.std + i)), d,
                                           to + i);
    }
  };
  if (count < kStep) {
    std::uint8_t padded[kStep] = {};
    T results[kStep];
    std::copy_n(samples, count, padded);
    step(padded, results);
    std::copy_n(results, count, out);
    return;
  }
  // The last step overlaps the one before it. It starts at a whole pixel, since it ends at one.
  for (std::int64_t next = 0; next < count; next += kStep) {
    const std::int64_t i = std::min(next, count - kStep);
    step(samples + i, out + i);
  }
}

}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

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
  visit_dtype<float, Float16, BFloat16>(dtype, [&]<class T>() {
    FOVEAL_DISPATCH(normalize_samples<T>)(*this, samples, count, static_cast<T*>(out));
  });
}

}  // namespace foveal::image
#endif
