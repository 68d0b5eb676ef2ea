#include "resample/blend.h"

#include <algorithm>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/blend.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "resample/strip-inl.h"
#include "resample/weighted_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::resample::HWY_NAMESPACE {
namespace {

template <class T, class Sum>
HWY_INLINE void blend_runs(const Sum& sum, const auto& run, T* HWY_RESTRICT out,
                           std::int64_t length) {
  const hn::ScalableTag<T> d;
  using Samples = Shifted<T, std::decay_t<decltype(run)>>;
  // The last vector overlaps the one before it.
  const std::int64_t last = length - kLanes<T>;
  for (std::int64_t i = 0; i < last; i += kLanes<T>) hn::StoreU(sum(Samples{run, i}), d, out + i);
  hn::StoreU(sum(Samples{run, last}), d, out + last);
}

template <class T, WeightWidth kWidth>
void blend_rows(const T* const* rows, Weights<T> weights, T* HWY_RESTRICT out,
                std::int64_t length) {
  with_weighted_sum<T, kWidth>(
      weights, [&](const auto& sum) HWY_ATTR { blend_runs(sum, sum.pin(rows), out, length); });
}

// Each row by itself. It suits pixels of a vector or more, and images of one row.
template <class T, WeightWidth kWidth>
void blend_pixels(const ColumnBlend<T>& blend, const T* row, T* out) {
  const auto& taps = *blend.taps;
  const std::int64_t channels = blend.channels;
  for (std::int64_t x = 0; x < taps.outputs(); ++x, out += channels) {
    const TapSpan span = taps.span(x);
    const Strided<T> pixels{row + span.first * channels, channels};
    const Weights<T> weights = weights_of<T>(taps, x);
    with_weighted_sum<T, kWidth>(weights, [&](const auto& sum) HWY_ATTR {
      if (channels >= kLanes<T>) return blend_runs(sum, pixels, out, channels);
#pragma GCC unroll 1
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        out[channel] = scalar_sum<T, kWidth>(
            weights, sum.count(), [&](std::int64_t tap) { return pixels[tap][channel]; });
      }
    });
  }
}

// Turns a strip on its side, so that a vector holds one sample of every row. All the lanes then
// share their weights, whatever the scale and the number of channels.
template <class T, WeightWidth kWidth>
void blend_strip(const ColumnBlend<T>& blend, const T* const* rows, T* const* out_rows) {
  const hn::ScalableTag<T> d;
  const auto& taps = *blend.taps;
  const std::int64_t channels = blend.channels;
  for (const ColumnChunk& chunk : blend.chunks) {
    const auto [outputs, inputs] = chunk;
    T* const columns = blend.columns;
    T* const blended = columns + inputs.count * channels * kLanes<T>;
    rows_to_columns(rows, inputs.first * channels, inputs.count * channels, columns);

    const std::int64_t pixel_step = channels * kLanes<T>;
    const TapSpan* span = &taps.span(outputs.first);
    const WeightFor<T>* weights = taps.weights_of(outputs.first);
    const std::int64_t weight_stride = taps.stride;
    const int bits = taps.int16_bits;
    const std::int64_t first_input = inputs.first;
    T* const end = blended + outputs.count * pixel_step;
    for (T* pixel = blended; pixel != end; pixel += pixel_step, ++span, weights += weight_stride) {
      const Strided<T> pixels{columns + (span->first - first_input) * pixel_step, pixel_step};
      with_weighted_sum<T, kWidth>({weights, span->count, bits}, [&](const auto& sum) HWY_ATTR {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          const Shifted<T, Strided<T>> samples{pixels, channel * kLanes<T>};
          hn::Store(sum(samples), d, pixel + channel * kLanes<T>);
        }
      });
    }
    columns_to_rows(blended, outputs.count * channels, out_rows, outputs.first * channels);
  }
}

template <class T, WeightWidth kWidth>
void blend_columns(const ColumnBlend<T>& blend, const T* const* rows, std::int64_t count, T* out,
                   std::int64_t stride) {
  if (blend.columns == nullptr) {
    for (std::int64_t y = 0; y < count; ++y)
      blend_pixels<T, kWidth>(blend, rows[y], out + y * stride);
    return;
  }
  for (std::int64_t top = 0; top < count; top += kLanes<T>) {
    // Spare lanes repeat the last row.
    const T* strip[kLanes<T>];
    T* out_strip[kLanes<T>];
    for (std::int64_t lane = 0; lane < kLanes<T>; ++lane) {
      const std::int64_t y = std::min(top + lane, count - 1);
      strip[lane] = rows[y];
      out_strip[lane] = out + y * stride;
    }
    blend_strip<T, kWidth>(blend, strip, out_strip);
  }
}

}  // namespace

template <class T>
BlendKernels<T> kernels_for([[maybe_unused]] WeightWidth width) {
  if constexpr (std::is_integral_v<T>) {
    if (width == WeightWidth::kNarrow) {
      return {blend_rows<T, WeightWidth::kNarrow>, blend_columns<T, WeightWidth::kNarrow>};
    }
  }
  return {blend_rows<T, WeightWidth::kFull>, blend_columns<T, WeightWidth::kFull>};
}

}  // namespace foveal::resample::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::resample {

template <class T>
BlendKernels<T> blend_kernels(WeightWidth width) {
  return FOVEAL_DISPATCH(kernels_for<T>)(width);
}

template BlendKernels<std::uint8_t> blend_kernels(WeightWidth);
template BlendKernels<float> blend_kernels(WeightWidth);
template BlendKernels<double> blend_kernels(WeightWidth);

}  // namespace foveal::resample
#endif
