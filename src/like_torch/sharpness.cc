#include <algorithm>

#include "core/parallel.h"
#include "core/visit_dtype.h"
#include "like_torch/color.h"
#include "like_torch/rows.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/sharpness.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "like_torch/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

// Between neighbouring samples.
struct Steps {
  std::int64_t right;
  std::int64_t down;
};

// The sum has the order of oneDNN's convolution. Thirteenths never round to a tie.
template <class D, class T>
HWY_INLINE hn::Vec<D> smoothed(D d, const T* centre, Steps steps) {
  auto sum = hn::Zero(d);
#pragma GCC unroll 9
  for (int tap = 0; tap < 9; ++tap) {
    const T* const sample = centre + (tap / 3 - 1) * steps.down + (tap % 3 - 1) * steps.right;
    sum = hn::MulAdd(load_converted(d, sample), hn::Set(d, tap == 4 ? 5.0F / 13 : 1.0F / 13), sum);
  }
  return std::is_integral_v<T> ? hn::Round(sum) : sum;
}

// The border has no smoothed samples but its own.
template <bool kIsBorder, class D, class T>
HWY_INLINE void sharpen(D d, const T* from, Steps steps, const Blend blend, T* to,
                        std::int64_t count) {
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  if constexpr (hn::MaxLanes(D()) > 1) {
    if (count < lanes) {
      return sharpen<kIsBorder>(hn::CappedTag<float, 1>(), from, steps, blend, to, count);
    }
  }
  for (std::int64_t next = 0; next < count; next += lanes) {
    // The last vector overlaps the one before it.
    const std::int64_t i = std::min(next, count - lanes);
    const auto sample = load_converted(d, from + i);
    const auto smooth = kIsBorder ? sample : smoothed(d, from + i, steps);
    const auto sharp = !blend.is_v2 ? blend(sample, smooth)
                       : kIsBorder  ? sample
                                    : hn::MulAdd(smooth - sample, hn::Set(d, blend.rest), sample);
    store_truncated(clamped<T>(sharp), d, to + i);
  }
}

}  // namespace

template <class T>
bool write_sharpness(const ColorImages& images, double factor, const Context& context) {
  const ImageRows<const T> from(images.input);
  const ImageRows<T> to(images.output);
  const bool is_planar = from.is_planar() && to.is_planar();
  if (!is_planar && !(from.is_interleaved() && to.is_interleaved())) return false;
  const Blend blend(factor, images.transforms);
  const Steps steps{from.pixel_step, from.row_step};
  const std::int64_t planes = is_planar ? from.channels : 1;
  const std::int64_t length = from.width * steps.right;
  const auto sharpen_rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    const hn::ScalableTag<float> d;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t y = row % from.height;
      for (std::int64_t plane = 0; plane < planes; ++plane) {
        const T* const in = from.row(row / from.height, y) + plane * from.channel_step;
        T* const out = to.row(row / from.height, y) + plane * to.channel_step;
        if (y == 0 || y == from.height - 1) {
          sharpen<true>(d, in, steps, blend, out, length);
          continue;
        }
        const std::int64_t side = steps.right;
        sharpen<true>(d, in, steps, blend, out, side);
        sharpen<false>(d, in + side, steps, blend, out + side, length - 2 * side);
        sharpen<true>(d, in + length - side, steps, blend, out + length - side, side);
      }
    }
  };
  parallel_for(context, from.images * from.height, 0.4 * static_cast<double>(planes * length),
               sharpen_rows);
  return true;
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

bool adjust_sharpness(const ColorImages& images, double factor, const Context& context) {
  return visit_dtype<std::uint8_t, float>(images.input.dtype(), [&]<class T>() {
    return FOVEAL_DISPATCH(write_sharpness<T>)(images, factor, context);
  });
}

}  // namespace foveal::like_torch
#endif
