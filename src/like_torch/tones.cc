#include "like_torch/tones.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>

#include "core/parallel.h"
#include "core/scratch.h"
#include "image/histogram.h"
#include "image/table.h"
#include "layout/copy.h"
#include "like_torch/rows.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/tones.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "like_torch/samples-inl.h"

#ifndef FOVEAL_LIKE_TORCH_TONES_ONCE
#define FOVEAL_LIKE_TORCH_TONES_ONCE
namespace foveal::like_torch {
namespace {

// One plane, or one image of pixels. Its stride and its step count samples.
template <class T>
using Layer = image::PixelsOf<T>;

// Of a channel. Both are NaN if a sample is.
struct Span {
  float least = std::numeric_limits<float>::infinity();
  float most = -std::numeric_limits<float>::infinity();

  void include(const Span& other) {
    if (other.least < least || std::isnan(other.least)) least = other.least;
    if (other.most > most || std::isnan(other.most)) most = other.most;
  }
};

// Takes a span to the range from 0 to `white`. v1 multiplies by `scale`, and v2 divides.
struct Stretch {
  Stretch() = default;
  Stretch(const Span& span, float white, Transforms transforms) {
    const bool is_v2 = transforms == Transforms::kV2;
    const float length = span.most - span.least;
    const float factor = is_v2 ? length * (1 / white) : 1 / length * white;
    if (is_v2 ? span.most == span.least : !std::isfinite(factor)) return;
    black = span.least;
    scale = factor;
  }

  float black = 0;
  float scale = 1;
};

using Spans = std::array<Span, 3>;
using Stretches = std::array<Stretch, 3>;

}  // namespace
}  // namespace foveal::like_torch
#endif

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));

// After this many samples the lanes have the same channels again.
constexpr std::int64_t kBlock = 3 * kLanes;

// Calls step(d, i, place) on vectors that cover whole pixels, some of them twice. `place` is that
// of sample i in a block.
template <class Step>
HWY_INLINE void for_each_in_blocks(std::int64_t count, const Step& step) {
  if (count < kBlock) {
    for (std::int64_t i = 0; i < count; ++i) step(hn::CappedTag<float, 1>(), i, i);
    return;
  }
  for (std::int64_t next = 0; next < count; next += kBlock) {
    const std::int64_t i = std::min(next, count - kBlock);
#pragma GCC unroll 3
    for (std::int64_t place = 0; place < kBlock; place += kLanes) step(Floats(), i + place, place);
  }
}

template <class T, class Vector>
HWY_INLINE Vector stretched(Vector sample, Vector black, Vector scale, Transforms transforms) {
  const Vector above = sample - black;
  return clamped<T>(transforms == Transforms::kV2 ? above / scale : above * scale);
}

void widen_spans(const Layer<const float>& layer, std::int64_t begin, std::int64_t end,
                 Spans& spans) {
  // Min and Max may lose a NaN, so those are noted apart.
  HWY_ALIGN float least[kBlock], most[kBlock], nans[kBlock] = {};
  std::ranges::fill(least, Span().least);
  std::ranges::fill(most, Span().most);
  for (std::int64_t y = begin; y < end; ++y) {
    const float* const row = layer.row(y);
    const auto include = [&](auto d, std::int64_t i, std::int64_t place) HWY_ATTR {
      const auto samples = hn::LoadU(d, row + i);
      hn::Store(hn::Min(hn::Load(d, least + place), samples), d, least + place);
      hn::Store(hn::Max(hn::Load(d, most + place), samples), d, most + place);
      hn::Store(hn::Or(hn::Load(d, nans + place), hn::VecFromMask(d, hn::IsNaN(samples))), d,
                nans + place);
    };
    for_each_in_blocks(layer.width * layer.step, include);
  }
  for (int c = 0; c < layer.channels; ++c) {
    for (std::int64_t i = c; i < kBlock; i += layer.step) {
      spans[c].include(std::isnan(nans[i]) ? Span{nans[i], nans[i]} : Span{least[i], most[i]});
    }
  }
}

void stretch_floats(const Layer<const float>& from, const Stretches& stretches,
                    Transforms transforms, const Layer<float>& to, const Context& context) {
  HWY_ALIGN float black[kBlock], scale[kBlock];
  for (int i = 0; i < kBlock; ++i) {
    const Stretch& stretch = stretches[from.step == 1 ? 0 : i % 3];
    black[i] = stretch.black;
    scale[i] = stretch.scale;
  }
  const auto run = [&](std::int64_t count, const float* in, float* out) HWY_ATTR {
    const auto map = [=, &black, &scale](auto d, std::int64_t i, std::int64_t place) HWY_ATTR {
      hn::StoreU(stretched<float>(hn::LoadU(d, in + i), hn::Load(d, black + place),
                                  hn::Load(d, scale + place), transforms),
                 d, out + i);
    };
    for_each_in_blocks(count * from.step, map);
  };
  image::for_each_run(context, 0.15 * from.step, run, from, to);
}

void fill_stretching_table(const Stretch& stretch, Transforms transforms, image::Table& table) {
  const Floats d;
  for (int first = 0; first < 256; first += kLanes) {
    const V levels =
        stretched<std::uint8_t>(hn::Iota(d, static_cast<float>(first)), hn::Set(d, stretch.black),
                                hn::Set(d, stretch.scale), transforms);
    store_truncated(levels, d, &table[first]);
  }
}

void solarize_floats(const float* from, float threshold, float* to, std::int64_t count) {
  for_each_in_blocks(count, [=](auto d, std::int64_t i, std::int64_t) HWY_ATTR {
    const auto samples = hn::LoadU(d, from + i);
    const auto inverted = hn::Set(d, 1.0F) - samples;
    hn::StoreU(hn::IfThenElse(samples >= hn::Set(d, threshold), inverted, samples), d, to + i);
  });
}

}  // namespace
}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {
namespace {

// Calls map(from, to, context) on each layer of the output, with the input's in the same form.
template <class T, class Map>
void map_layers(const ColorImages& images, double nanoseconds_per_sample, const Map& map,
                const Context& context) {
  const ImageRows<const T> from(images.input);
  const ImageRows<T> to(images.output);
  const int step = images.output.is_contiguous() ? 1 : 3;
  // A short row costs more than its samples, so such rows are joined, in a copy if need be.
  const bool has_short_rows = to.width * step < 128;
  const bool is_dense = from.height == 1 || from.row_step == to.width * step;
  const bool is_alike = (from.width == 1 || from.pixel_step == step) &&
                        (step == 1 || from.channel_step == 1) &&
                        (is_dense || (from.row_step >= 0 && !has_short_rows));
  if (!is_alike) {
    const Scratch<T> memory(context, images.input.element_count());
    const MutableTensorView alike(memory.data(), images.input.dtype(), images.output.shape(),
                                  images.output.byte_strides());
    copy_view(alike, images.input, context);
    return map_layers<T>({alike, images.output, images.transforms}, nanoseconds_per_sample, map,
                         context);
  }
  // Threads share a large layer by its rows.
  const bool joins_rows = is_dense && (has_short_rows || to.height * to.width <= 1 << 16);
  const std::int64_t height = joins_rows ? 1 : to.height;
  const std::int64_t width = to.height / height * to.width;
  const std::int64_t per_image = to.channels / step;
  const auto map_range = [&](std::int64_t begin, std::int64_t end, const Context& inner) {
    for (std::int64_t index = begin; index < end; ++index) {
      const auto layer = [&]<class Sample>(const ImageRows<Sample>& rows) -> Layer<Sample> {
        Sample* const first =
            rows.row(index / per_image, 0) + index % per_image * rows.channel_step;
        return {first, height, width, height == 1 ? width * step : rows.row_step, step, step};
      };
      map(layer(from), layer(to), inner);
    }
  };
  // A few layers cannot keep the threads busy, so those share each one.
  const std::int64_t layers = to.images * per_image;
  if (layers < 8) return map_range(0, layers, context);
  const auto samples = static_cast<double>(to.height * to.width * step);
  parallel_for(
      context, layers, 200 + nanoseconds_per_sample * samples,
      [&](std::int64_t begin, std::int64_t end) { map_range(begin, end, serial(context)); });
}

void autocontrast_bytes(const image::Pixels& from, Transforms transforms,
                        const image::MutablePixels& to, const Context& context) {
  const image::Extrema extrema = image::extrema(from, context);
  image::Tables tables{};
  for (int c = 0; c < from.channels; ++c) {
    const Span span{static_cast<float>(extrema.least[c]), static_cast<float>(extrema.most[c])};
    FOVEAL_DISPATCH(fill_stretching_table)(Stretch(span, 255, transforms), transforms, tables[c]);
  }
  image::apply_tables(from, tables, to, context);
}

void autocontrast_floats(const Layer<const float>& from, Transforms transforms,
                         const Layer<float>& to, const Context& context) {
  Spans spans;
  std::mutex mutex;
  image::for_each_range(context, from.height, 0.1 * static_cast<double>(from.width * from.step),
                        [&](std::int64_t begin, std::int64_t end) {
                          Spans own;
                          FOVEAL_DISPATCH(widen_spans)(from, begin, end, own);
                          const std::lock_guard lock(mutex);
                          for (int c = 0; c < from.channels; ++c) spans[c].include(own[c]);
                        });
  Stretches stretches;
  for (int c = 0; c < from.channels; ++c) stretches[c] = Stretch(spans[c], 1, transforms);
  FOVEAL_DISPATCH(stretch_floats)(from, stretches, transforms, to, context);
}

}  // namespace

bool has_layers(const TensorView& images) {
  const int axis = images.rank() - 3;
  if (axis < 0 || (images.size(axis) != 1 && images.size(axis) != 3)) return false;
  Shape shape = images.shape();
  Strides strides = images.byte_strides();
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  std::rotate(strides.begin() + axis, strides.begin() + axis + 1, strides.end());
  return images.is_contiguous() ||
         TensorView(images.data(), images.dtype(), shape, strides).is_contiguous();
}

void autocontrast(const ColorImages& images, const Context& context) {
  const auto with = [&](auto kernel) {
    return [&images, kernel](const auto& from, const auto& to, const Context& inner) {
      kernel(from, images.transforms, to, inner);
    };
  };
  if (images.input.dtype() == DType::kUInt8) {
    return map_layers<std::uint8_t>(images, 0.1, with(autocontrast_bytes), context);
  }
  map_layers<float>(images, 0.25, with(autocontrast_floats), context);
}

// torchvision's table is Pillow's.
void equalize(const ColorImages& images, const Context& context) {
  map_layers<std::uint8_t>(images, 0.4, image::equalize, context);
}

void solarize(const ColorImages& images, float threshold, const Context& context) {
  if (images.input.dtype() == DType::kUInt8) {
    const auto lowest = static_cast<int>(std::ceil(std::clamp(threshold, 0.0F, 256.0F)));
    const auto invert = [&](const auto& from, const auto& to, const Context& inner) {
      image::invert_and_mask(from, lowest, 0xFF, to, inner);
    };
    return map_layers<std::uint8_t>(images, 0.03, invert, context);
  }
  const auto invert = [&](const auto& from, const auto& to, const Context& inner) {
    const auto run = [&](std::int64_t count, const float* in, float* out) {
      FOVEAL_DISPATCH(solarize_floats)(in, threshold, out, count * from.step);
    };
    image::for_each_run(inner, 0.1 * from.step, run, from, to);
  };
  map_layers<float>(images, 0.1, invert, context);
}

}  // namespace foveal::like_torch
#endif
