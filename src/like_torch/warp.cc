#include "like_torch/warp.h"

#include <algorithm>
#include <atomic>

#include "core/parallel.h"
#include "core/scratch.h"
#include "layout/copy.h"
#include "like_torch/rows.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/warp.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::store_converted;

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;
using WordTag = hn::RebindToSigned<Tag>;
using Words = hn::Vec<WordTag>;

static_assert(hn::MaxLanes(Tag()) <= kMinWarpPixels);

constexpr std::int64_t kWordBytes = sizeof(std::int32_t);

// Up to four channels of one image, in a word for each pixel, so that one gather takes them all.
struct Group {
  const std::int32_t* words;  // With a spare one at either end.
  std::int64_t height, width;
  std::int64_t channels;
  const float* fill;     // Or null.
  std::uint8_t* planes;  // Of the result.
};

// Makes a group's words of the channels that begin at `samples`.
void pack(const ImageRows<const std::uint8_t>& from, const std::uint8_t* samples,
          std::int64_t channels, std::int32_t* words, const Context& context) {
  const std::int64_t width = from.width;
  if (!from.is_planar()) {
    const Shape shape{channels, from.height, width};
    return copy_view(
        {words, DType::kUInt8, shape, {1, kWordBytes * width, kWordBytes}},
        {samples, DType::kUInt8, shape, {from.channel_step, from.row_step, from.pixel_step}},
        context);
  }
  // copy_view must spare the bytes between channels, which takes several times as long.
  for (std::int64_t y = 0; y < from.height; ++y, words += width) {
    std::fill_n(words, width, 0);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const std::uint8_t* const row = samples + y * from.row_step + channel * from.channel_step;
      const auto shift = static_cast<int>(8 * channel);
      for (std::int64_t x = 0; x < width; ++x) words[x] |= row[x] << shift;
    }
  }
}

// The taps of a vector of samples along one axis.
template <int kTaps>
struct AxisTaps {
  HWY_INLINE AxisTaps(Floats coordinate, std::int64_t pixels) {
    const Tag d;
    const Floats one = hn::Set(d, 1.0F);
    const auto size = static_cast<float>(pixels);
    position = hn::MulAdd(coordinate + one, hn::Set(d, size / 2), hn::Set(d, -0.5F));
    const Floats first = kTaps == 1 ? hn::Round(position) : hn::Floor(position);
    const Floats fraction = position - first;
    for (int k = 0; k < kTaps; ++k) {
      const Floats tap = k == 0 ? first : first + one;
      weight[k] = k == 0 ? one - fraction : fraction;
      inside[k] = hn::And(tap >= hn::Zero(d), tap < hn::Set(d, size));
    }
    index =
        hn::ConvertTo(WordTag(), hn::IfThenElseZero(hn::Or(inside[0], inside[kTaps - 1]), first));
  }

  Floats position;
  Floats weight[kTaps];
  hn::Mask<Tag> inside[kTaps];
  Words index;  // Of the first tap, from -1 on. It is 0 if no tap is inside.
};

// The words at these indices, and for two taps those after them. A gather's time goes by its lanes.
template <int kTaps>
HWY_INLINE void gather_row(const std::int32_t* words, Words index, Words* taps) {
  const WordTag di;
  if constexpr (kTaps == 1) {
    taps[0] = hn::GatherIndex(di, words, index);
  } else {
    const hn::RepartitionToWide<WordTag> wide;
    const auto pairs_at = [&](auto offsets) HWY_ATTR {
      const auto* const pairs = reinterpret_cast<const std::int64_t*>(words);
      return hn::BitCast(di, hn::GatherOffset(wide, pairs, hn::PromoteTo(wide, offsets)));
    };
    const Words offsets = hn::ShiftLeft<2>(index);
    const Words lower = pairs_at(hn::LowerHalf(offsets));
    const Words upper = pairs_at(hn::UpperHalf(hn::Half<WordTag>(), offsets));
    taps[0] = hn::ConcatEven(di, upper, lower);
    taps[1] = hn::ConcatOdd(di, upper, lower);
  }
}

// Writes the vector of pixels from `pixel` on. Returns zeros, or NaN where a position is not
// finite.
template <int kTaps>
HWY_INLINE Floats warp_vector(const Group& group, const float* grid, bool is_v2, std::int64_t pixel,
                              std::int64_t plane_size) {
  constexpr int kWindow = kTaps * kTaps;
  const Tag d;
  const WordTag di;
  Floats grid_x;
  Floats grid_y;
  hn::LoadInterleaved2(d, grid + 2 * pixel, grid_x, grid_y);
  const AxisTaps<kTaps> x(grid_x, group.width);
  const AxisTaps<kTaps> y(grid_y, group.height);

  Words words[kWindow];
#pragma GCC unroll 2
  for (int k = 0; k < kTaps; ++k) {
    const Words row = hn::IfThenElseZero(hn::RebindMask(di, y.inside[k]), y.index + hn::Set(di, k));
    const Words start = row * hn::Set(di, static_cast<std::int32_t>(group.width));
    gather_row<kTaps>(group.words, start + x.index + hn::Set(di, 1), words + k * kTaps);
  }
  Floats weights[kWindow];
  hn::Mask<Tag> inside[kWindow];
#pragma GCC unroll 4
  for (int k = 0; k < kWindow; ++k) {
    inside[k] = hn::And(y.inside[k / kTaps], x.inside[k % kTaps]);
    words[k] = hn::IfThenElseZero(hn::RebindMask(di, inside[k]), words[k]);
    weights[k] = y.weight[k / kTaps] * x.weight[k % kTaps];
  }
  const auto blend = [&](const auto& sample) HWY_ATTR {
    Floats sum = kTaps == 1 ? sample(0) : sample(0) * weights[0];
#pragma GCC unroll 3
    for (int k = 1; k < kWindow; ++k) sum = hn::MulAdd(sample(k), weights[k], sum);
    return sum;
  };

  // torchvision samples a plane of ones, to learn how much of a pixel comes from the image.
  const Floats one = hn::Set(d, 1.0F);
  const Floats cover = blend([&](int k) HWY_ATTR { return hn::IfThenElseZero(inside[k], one); });
  for (std::int64_t channel = 0; channel < group.channels; ++channel) {
    Floats value =
        blend([&](int k) HWY_ATTR { return hn::ConvertTo(d, words[k] & hn::Set(di, 0xFF)); });
    for (Words& word : words) word = hn::ShiftRight<8>(word);
    if (group.fill != nullptr) {
      const Floats fill = hn::Set(d, group.fill[channel]);
      value = kTaps == 1 ? hn::IfThenElse(inside[0], value, fill)
              : is_v2    ? (value - fill) * cover + fill
                         : value * cover + (one - cover) * fill;
    }
    store_converted(value, d, group.planes + channel * plane_size + pixel);
  }
  return (x.position + y.position) * hn::Zero(d);
}

template <int kTaps>
bool warp_group(const Group& shared, const Warp& how, const Context& context) {
  const std::int64_t pixels = how.grid.element_count() / 2;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(Tag()));
  const std::int64_t vectors = pixels / lanes;
  std::atomic<bool> is_finite = true;
  const auto warp_vectors = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    const Group group = shared;  // The stores cannot change this copy.
    const auto* const grid = how.grid.data<float>();
    const bool is_v2 = how.transforms == Transforms::kV2;
    // The last pixels are a vector that overlaps the one before it.
    const std::int64_t limit = end == vectors ? pixels : end * lanes;
    Floats flaws = hn::Zero(Tag());
    for (std::int64_t next = begin * lanes; next < limit; next += lanes) {
      flaws += warp_vector<kTaps>(group, grid, is_v2, std::min(next, pixels - lanes), pixels);
    }
    if (!hn::AllFalse(Tag(), hn::IsNaN(flaws))) is_finite = false;
  };
  parallel_for(context, vectors, static_cast<double>(kTaps * lanes), warp_vectors);
  return is_finite;
}

}  // namespace

bool warp_images(const TensorView& input, const Warp& how, const MutableTensorView& output,
                 const Context& context) {
  const ImageRows<const std::uint8_t> from(input);
  const ImageRows<std::uint8_t> to(output);
  std::atomic<bool> is_finite = true;
  const auto warp_range = [&](std::int64_t begin, std::int64_t end, const Context& inner) HWY_ATTR {
    const Scratch<std::int32_t> words(inner, from.height * from.width + 2);
    for (std::int64_t image = begin; image < end; ++image) {
      for (std::int64_t first = 0; first < from.channels && is_finite; first += kWordBytes) {
        const Group group{words.data(),
                          from.height,
                          from.width,
                          std::min(kWordBytes, from.channels - first),
                          how.fill.empty() ? nullptr : how.fill.data() + first,
                          to.row(image, 0) + first * to.channel_step};
        pack(from, from.row(image, 0) + first * from.channel_step, group.channels, words.data() + 1,
             inner);
        if (!(how.is_nearest ? warp_group<1> : warp_group<2>)(group, how, inner)) is_finite = false;
      }
    }
  };
  // Threads take small images whole, if there are enough of them, and otherwise share each one.
  if (from.images < 8 || from.height * from.width > 1 << 18) {
    warp_range(0, from.images, context);
  } else {
    const auto pixels = static_cast<double>(to.height * to.width);
    parallel_for(
        context, from.images, 100 + (how.is_nearest ? 1 : 2) * pixels,
        [&](std::int64_t begin, std::int64_t end) { warp_range(begin, end, serial(context)); });
  }
  return is_finite;
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

bool warp(const TensorView& input, const Warp& how, const MutableTensorView& output,
          const Context& context) {
  return FOVEAL_DISPATCH_AVX512(warp_images)(input, how, output, context);
}

}  // namespace foveal::like_torch
#endif
