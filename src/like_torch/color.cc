#include "like_torch/color.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/visit_dtype.h"
#include "like_torch/rows.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/color.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "like_torch/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));

// Pixels are adjusted in runs of at most this many, whose planes stay in the first-level cache.
constexpr std::int64_t kRun = 1024;

// A run's planes. They are the image's own memory if that has planes of a vector or more.
template <class T, int kChannels>
class Planes {
 public:
  explicit Planes(const ImageRows<T>& rows) : rows_(rows) {}

  T* operator[](int channel) const { return first_ + channel * step_; }

  void move_to(T* pixels, std::int64_t count) {
    pixels_ = pixels;
    count_ = count;
    const bool is_in_place = rows_.is_planar() && count >= kLanes;
    first_ = is_in_place ? pixels : buffer_;
    step_ = is_in_place ? rows_.channel_step : kRun;
  }

  // Fills the planes of an input, or stores those of an output.
  HWY_NOINLINE void transfer() {
    if (first_ == pixels_) return;
    std::int64_t done = 0;
    if constexpr (kChannels == 3) {
      if (rows_.is_interleaved()) done = transfer_vectors();
    }
    for (int channel = 0; channel < kChannels; ++channel) {
      for (std::int64_t i = done; i < count_; ++i) {
        T& sample = pixels_[i * rows_.pixel_step + channel * rows_.channel_step];
        if constexpr (std::is_const_v<T>) {
          buffer_[channel * kRun + i] = sample;
        } else {
          sample = buffer_[channel * kRun + i];
        }
      }
    }
  }

 private:
  using Sample = std::remove_const_t<T>;

  HWY_INLINE std::int64_t transfer_vectors() {
    const hn::ScalableTag<Sample> d;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    const std::int64_t count = count_;
    if (count < lanes) return 0;
    T* const pixels = pixels_;
    for (std::int64_t next = 0; next < count; next += lanes) {
      const std::int64_t i = std::min(next, count - lanes);
      Sample* const red = buffer_ + i;
      if constexpr (std::is_const_v<T>) {
        hn::Vec<decltype(d)> r, g, b;
        hn::LoadInterleaved3(d, pixels + 3 * i, r, g, b);
        hn::StoreU(r, d, red);
        hn::StoreU(g, d, red + kRun);
        hn::StoreU(b, d, red + 2 * kRun);
      } else {
        hn::StoreInterleaved3(hn::LoadU(d, red), hn::LoadU(d, red + kRun),
                              hn::LoadU(d, red + 2 * kRun), d, pixels + 3 * i);
      }
    }
    return count;
  }

  const ImageRows<T>& rows_;
  T* pixels_ = nullptr;
  std::int64_t count_ = 0;
  T* first_ = nullptr;
  std::int64_t step_ = 0;
  HWY_ALIGN Sample buffer_[kChannels * kRun] = {};
};

// Calls adjust(image, pixels) on a vector of each of kIn channels, and stores the first kOut.
template <class In, class Out, int kIn, int kOut, class Adjust>
void map_pixels(const ColorImages& images, double nanoseconds, const Adjust& adjust,
                const Context& context) {
  const ImageRows<const In> from(images.input);
  const ImageRows<Out> to(images.output);
  const std::int64_t rows = from.has_joined_rows() && to.has_joined_rows() ? 1 : from.height;
  const std::int64_t length = from.height / rows * from.width;
  const std::int64_t runs = divide_up(length, kRun);
  const auto map_runs = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    Planes<const In, kIn> input(from);
    Planes<Out, kOut> output(to);
    const Adjust local = adjust;  // Which the stores cannot change.
    for (std::int64_t run = begin; run < end; ++run) {
      const std::int64_t image = run / runs / rows;
      const std::int64_t y = run / runs % rows;
      const std::int64_t x = run % runs * kRun;
      const std::int64_t count = std::min(kRun, length - x);
      input.move_to(from.row(image, y) + x * from.pixel_step, count);
      output.move_to(to.row(image, y) + x * to.pixel_step, count);
      input.transfer();
      const In* sources[kIn];
      Out* targets[kOut];
      for (int channel = 0; channel < kIn; ++channel) sources[channel] = input[channel];
      for (int channel = 0; channel < kOut; ++channel) targets[channel] = output[channel];
      // The last vector overlaps the one before it.
      const std::int64_t last = std::max<std::int64_t>(count - kLanes, 0);
      for (std::int64_t next = 0; next < count; next += kLanes) {
        const std::int64_t i = std::min(next, last);
        V pixels[kIn];
        for (int c = 0; c < kIn; ++c) pixels[c] = load_converted(Floats(), sources[c] + i);
        local(image, pixels);
        for (int c = 0; c < kOut; ++c) store_truncated(pixels[c], Floats(), targets[c] + i);
      }
      output.transfer();
    }
  };
  parallel_for(context, from.images * rows * runs,
               20 + nanoseconds * static_cast<double>(std::min(length, kRun)), map_runs);
}

// Interleaved [..., C, H, W] as [..., 1, H, W * C].
template <class View>
View as_one_plane(const View& pixels) {
  Shape shape = pixels.shape();
  Strides strides = pixels.byte_strides();
  const int last = pixels.rank() - 1;
  shape[last] *= std::exchange(shape[last - 2], 1);
  strides[last] = size_of(pixels.dtype());
  return {pixels.data(), pixels.dtype(), shape, strides};
}

HWY_INLINE V all(float value) { return hn::Set(Floats(), value); }

template <class T>
HWY_INLINE V gray(const V (&rgb)[3], bool is_v2) {
  const V red = rgb[0] * all(0.2989F);
  const V sum = is_v2 ? hn::MulAdd(rgb[2], all(0.114F), hn::MulAdd(rgb[1], all(0.587F), red))
                      : red + rgb[1] * all(0.587F) + rgb[2] * all(0.114F);
  return std::is_integral_v<T> ? hn::Floor(sum) : sum;
}

// x modulo 1, for x from -1 to 2.
HWY_INLINE V wrapped(V x) { return x - hn::Floor(x); }

// Through HSV and back, for samples from 0 to 1. Returns the saturation.
HWY_INLINE V turn_hue(V (&rgb)[3], float turn, bool is_v2) {
  const V r = rgb[0], g = rgb[1], b = rgb[2];
  const V one = all(1);
  const V value = hn::Max(r, hn::Max(g, b));
  const V range = value - hn::Min(r, hn::Min(g, b));
  const auto is_gray = range == all(0);
  const V saturation = range / hn::IfThenElse(is_gray, one, value);
  const V divisor = hn::IfThenElse(is_gray, one, range);
  const auto by_largest = [&](V if_red, V if_green, V if_blue) HWY_ATTR {
    return hn::IfThenElse(value == r, if_red, hn::IfThenElse(value == g, if_green, if_blue));
  };
  const V sixths = (value - by_largest(b, r, g)) / divisor + by_largest(all(0), all(2), all(4)) -
                   (value - by_largest(g, b, r)) / divisor;
  const V hue = wrapped((is_v2 ? sixths * all(1.0F / 6) : sixths / all(6)) + one);

  const V turned = wrapped(hue + all(turn)) * all(6);
  const V whole = hn::Floor(turned);
  const V part = turned - whole;
  const V rise = is_v2 ? saturation * part + (one - saturation) : one - saturation * (one - part);
  const auto shade = [&](V share) HWY_ATTR { return hn::Min(hn::Max(share * value, all(0)), one); };
  const V low = shade(one - saturation);
  const V falling = shade(one - saturation * part);
  const V rising = shade(rise);
  const V sector = hn::IfThenZeroElse(whole == all(6), whole);
  const auto until = [&](float end, V inside, V beyond)
                         HWY_ATTR { return hn::IfThenElse(sector < all(end), inside, beyond); };
  rgb[0] = until(1, value, until(2, falling, until(4, low, until(5, rising, value))));
  rgb[1] = until(1, rising, until(3, value, until(4, falling, low)));
  rgb[2] = until(2, low, until(3, rising, until(5, value, falling)));
  return saturation;
}

}  // namespace

template <class T>
void write_gray(const ColorImages& images, const Context& context) {
  const bool is_v2 = images.transforms == Transforms::kV2;
  const auto adjust = [=](std::int64_t, V(&rgb)[3]) HWY_ATTR { rgb[0] = gray<T>(rgb, is_v2); };
  if (images.output.dtype() == kDType<T>)
    return map_pixels<T, T, 3, 1>(images, 0.2, adjust, context);
  map_pixels<T, float, 3, 1>(images, 0.2, adjust, context);
}

template <class T>
void write_blend(const ColorImages& images, double factor, std::span<const float> levels,
                 const Context& context) {
  const Blend blend(factor, images.transforms);
  const auto adjust = [=](std::int64_t image, auto& samples) HWY_ATTR {
    const V level = all(levels.empty() ? 0 : levels.data()[image]);
    for (V& sample : samples) sample = clamped<T>(blend(sample, level));
  };
  if (ImageRows<const T>(images.input).is_interleaved() &&
      ImageRows<T>(images.output).is_interleaved()) {
    return map_pixels<T, T, 1, 1>({as_one_plane(images.input), as_one_plane(images.output)}, 0.1,
                                  adjust, context);
  }
  if (images.input.size(images.input.rank() - 3) == 1) {
    return map_pixels<T, T, 1, 1>(images, 0.1, adjust, context);
  }
  map_pixels<T, T, 3, 3>(images, 0.3, adjust, context);
}

template <class T>
void write_saturation(const ColorImages& images, double factor, const Context& context) {
  const Blend blend(factor, images.transforms);
  const auto adjust = [=](std::int64_t, V(&rgb)[3]) HWY_ATTR {
    const V level = gray<T>(rgb, blend.is_v2);
    for (V& sample : rgb) sample = clamped<T>(blend(sample, level));
  };
  map_pixels<T, T, 3, 3>(images, 0.4, adjust, context);
}

template <class T>
bool write_hue(const ColorImages& images, double factor, const Context& context) {
  const bool is_v2 = images.transforms == Transforms::kV2;
  const auto turn = static_cast<float>(factor);
  std::atomic<bool> is_finite = true;
  const auto adjust = [=, &is_finite](std::int64_t, V(&rgb)[3]) HWY_ATTR {
    if constexpr (std::is_integral_v<T>) {
      static_cast<void>(is_finite);  // Clang would call the capture unused.
      for (V& sample : rgb) sample = is_v2 ? sample * all(1.0F / 255) : sample / all(255);
      turn_hue(rgb, turn, is_v2);
      for (V& sample : rgb) sample = sample * all(255.999F);
    } else {
      const V size = hn::Abs(rgb[0]) + hn::Abs(rgb[1]) + hn::Abs(rgb[2]);
      const V saturation = turn_hue(rgb, turn, is_v2);
      if (!hn::AllTrue(Floats(), size + hn::Abs(saturation) < all(1e18F))) is_finite = false;
    }
  };
  map_pixels<T, T, 3, 3>(images, 1.2, adjust, context);
  return is_finite;
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

void to_grayscale(const ColorImages& images, const Context& context) {
  visit_dtype<std::uint8_t, float>(images.input.dtype(), [&]<class T>() {
    FOVEAL_DISPATCH(write_gray<T>)(images, context);
  });
}

void blend_with_levels(const ColorImages& images, double factor, std::span<const float> levels,
                       const Context& context) {
  visit_dtype<std::uint8_t, float>(images.input.dtype(), [&]<class T>() {
    FOVEAL_DISPATCH(write_blend<T>)(images, factor, levels, context);
  });
}

void adjust_saturation(const ColorImages& images, double factor, const Context& context) {
  visit_dtype<std::uint8_t, float>(images.input.dtype(), [&]<class T>() {
    FOVEAL_DISPATCH(write_saturation<T>)(images, factor, context);
  });
}

bool adjust_hue(const ColorImages& images, double factor, const Context& context) {
  return visit_dtype<std::uint8_t, float>(images.input.dtype(), [&]<class T>() {
    return FOVEAL_DISPATCH(write_hue<T>)(images, factor, context);
  });
}

}  // namespace foveal::like_torch
#endif
