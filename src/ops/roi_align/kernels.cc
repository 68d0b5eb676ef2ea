#include "ops/roi_align/kernels.h"

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/roi_align/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::load_converted;

enum class Direction { kForward, kBackward };
enum class Axis { kDown, kAcross };

// Calls body.operator()<kCount>() with a bin's number of taps along an axis, or with 0 for any. Two
// samples in a bin, the usual ratio, have two to four taps.
template <class Element, class Body>
HWY_INLINE void visit_tap_count(int count, const Body& body) {
  if constexpr (std::is_same_v<Element, float>) {
    if (count == 2) return body.template operator()<2>();
    if (count == 3) return body.template operator()<3>();
    if (count == 4) return body.template operator()<4>();
  }
  body.template operator()<0>();
}

// The taps of one row or column of bins. kCount of them stay in registers; 0 means any number.
template <class D, Axis kAxis, int kCount>
class BinTaps {
 public:
  using T = hn::TFromD<D>;

  BinTaps(const Tap<T>* taps, int count, const roi::BlockView& pixels)
      : taps_(taps), count_(count), pixels_(pixels) {
    for (int i = 0; i < kCount; ++i) {
      offsets_[i] = locate(i);
      weights_[i] = hn::Set(D(), taps[i].weight);
    }
  }

  int count() const { return kCount > 0 ? kCount : count_; }
  std::int64_t offset(int i) const { return kCount > 0 ? offsets_[i] : locate(i); }
  hn::Vec<D> weight(int i) const {
    return kCount > 0 ? weights_[i] : hn::Set(D(), taps_[i].weight);
  }

 private:
  std::int64_t locate(int i) const {
    return kAxis == Axis::kDown ? pixels_.row_offset(taps_[i].pixel)
                                : pixels_.offset(taps_[i].pixel);
  }

  const Tap<T>* taps_;
  int count_;
  const roi::BlockView& pixels_;
  std::int64_t offsets_[kCount + 1];
  hn::Vec<D> weights_[kCount + 1];
};

template <class Element, int kWidth>
struct Kernels {
  using T = RealOf<Element>;
  using D = hn::CappedTag<T, kWidth>;
  using Vector = hn::Vec<D>;

  static constexpr int kLanes = hn::MaxLanes(D());
  static constexpr int kVectors = kWidth / kLanes;
  static constexpr std::int32_t kMostLinePixels = 128;

  template <class Taps>
  static HWY_INLINE void blend(const Taps& taps, const std::byte* origin,
                               Vector (&sums)[kVectors]) {
    const auto load = [&](int i, int v) HWY_ATTR {
      return load_converted(D(),
                            reinterpret_cast<const Element*>(origin + taps.offset(i)) + v * kLanes);
    };
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Mul(load(0, v), taps.weight(0));
    for (int i = 1; i < taps.count(); ++i) {
      for (int v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(load(i, v), taps.weight(i), sums[v]);
    }
  }

  template <class Taps>
  static HWY_INLINE void blend_to(T* to, const Taps& taps, const std::byte* origin) {
    Vector sums[kVectors];
    blend(taps, origin, sums);
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], D(), to + v * kLanes);
  }

  template <class Across>
  static HWY_INLINE void average(const Tap<T>* down, int rows, const Across& across,
                                 const roi::BlockView& pixels, T* bin) {
    const D d;
    Vector total[kVectors];
    for (Vector& sum : total) sum = hn::Zero(d);
    for (const Tap<T>* end = down + rows; down != end; ++down) {
      Vector line[kVectors];
      blend(across, pixels.row(down->pixel), line);
      const Vector weight = hn::Set(d, down->weight);
      for (int v = 0; v < kVectors; ++v) total[v] = hn::MulAdd(line[v], weight, total[v]);
    }
    for (int v = 0; v < kVectors; ++v) hn::Store(total[v], d, bin + v * kLanes);
  }

  template <class Across>
  static HWY_INLINE void spread(const Tap<T>* down, int rows, const Across& across,
                                const roi::BlockView& pixels, const T* bin) {
    const D d;
    for (const Tap<T>* end = down + rows; down != end; ++down) {
      std::byte* row = pixels.row(down->pixel);
      const Vector weight = hn::Set(d, down->weight);
      Vector line[kVectors];
      for (int v = 0; v < kVectors; ++v) line[v] = hn::Mul(hn::Load(d, bin + v * kLanes), weight);
      for (int i = 0; i < across.count(); ++i) {
        T* pixel = reinterpret_cast<T*>(row + across.offset(i));
        const Vector share = across.weight(i);
        for (int v = 0; v < kVectors; ++v, pixel += kLanes) {
          hn::StoreU(hn::MulAdd(line[v], share, hn::LoadU(d, pixel)), d, pixel);
        }
      }
    }
  }

  // The arguments are copies that no store can alias.
  template <Direction kDirection, int kAcross>
  static HWY_NOINLINE void run_with(const RoiTaps<T> taps, const roi::BlockView block_view,
                                    const roi::BinTable<T> bins, roi::Lookahead ahead) {
    const Tap<T>* x_taps = taps.x.taps;
    for (std::int32_t x = taps.x.bins.begin; x < taps.x.bins.end; ++x, x_taps += taps.x.per_bin) {
      const BinTaps<D, Axis::kAcross, kAcross> across(x_taps, taps.x.per_bin, block_view);
      const auto run_column = [&](int first_channel, int groups) HWY_ATTR
          __attribute__((always_inline)) {
        const Tap<T>* down = taps.y.taps;
        T* bin = bins.data + (taps.y.bins.begin * bins.columns + x) * bins.lanes + first_channel;
        for (std::int32_t left = taps.y.bins.size(); left > 0; --left) {
          roi::BlockView pixels = block_view;
          pixels.data += first_channel * block_view.channel_stride;
          for (int group = 0; group < groups; ++group, pixels.data += kWidth * sizeof(Element)) {
            if (kWidth > 1) ahead.advance(kWidth * sizeof(T));
            if constexpr (kDirection == Direction::kForward) {
              average(down, taps.y.per_bin, across, pixels, bin + group * kWidth);
            } else {
              spread(down, taps.y.per_bin, across, pixels, bin + group * kWidth);
            }
          }
          down += taps.y.per_bin;
          bin += bins.columns * bins.lanes;
        }
      };
      // A long pixel is read in one run, which the hardware prefetches.
      if (kWidth == roi::kWideBlock && bins.channels > kWidth) {
        run_column(0, bins.channels / kWidth);
      } else {
        for (int channel = 0; channel < bins.channels; channel += kWidth) run_column(channel, 1);
      }
    }
  }

  // Where bins share their columns or leave few out, each row of bins is first blended down into a
  // line. That takes fewer steps, and reads the pixels in the order of memory.
  static HWY_NOINLINE void average_by_lines(const RoiTaps<T> taps, const roi::BlockView block_view,
                                            const roi::BinTable<T> bins, roi::Lookahead ahead) {
    HWY_ALIGN T line[kMostLinePixels * kWidth];
    const roi::IndexRange columns = taps.x.pixels;
    const roi::BlockView in_line{
        reinterpret_cast<std::byte*>(line), sizeof(T), 0, kWidth * sizeof(T), 0, columns.begin};
    const Tap<T>* y_taps = taps.y.taps;
    for (std::int32_t y = taps.y.bins.begin; y < taps.y.bins.end; ++y, y_taps += taps.y.per_bin) {
      visit_tap_count<T>(
          taps.y.per_bin, [&]<int kCount>() HWY_ATTR __attribute__((always_inline)) {
            const BinTaps<D, Axis::kDown, kCount> down(y_taps, taps.y.per_bin, block_view);
            const std::byte* origin = block_view.data + block_view.offset(columns.begin);
            for (T* to = line; to != line + columns.size() * kWidth;
                 to += kWidth, origin += block_view.pixel_stride) {
              blend_to(to, down, origin);
            }
          });
      visit_tap_count<T>(
          taps.x.per_bin, [&]<int kCount>() HWY_ATTR __attribute__((always_inline)) {
            const Tap<T>* x_taps = taps.x.taps;
            T* const row = bins.data + y * bins.columns * kWidth;
            for (std::int64_t x = taps.x.bins.begin; x < taps.x.bins.end;
                 ++x, x_taps += taps.x.per_bin) {
              ahead.advance(kWidth * sizeof(T));
              blend_to(row + x * kWidth,
                       BinTaps<D, Axis::kAcross, kCount>(x_taps, taps.x.per_bin, in_line),
                       in_line.data);
            }
          });
    }
  }

  template <Direction kDirection>
  static void run(const RoiTaps<T>& taps, const roi::BlockView& pixels,
                  const roi::BinTable<T>& bins, roi::Lookahead ahead) {
    if constexpr (kDirection == Direction::kForward && kWidth > 1 && std::is_same_v<Element, T>) {
      const std::int64_t x_taps = std::int64_t{taps.x.bins.size()} * taps.x.per_bin;
      if (bins.lanes == kWidth &&
          taps.x.pixels.size() <= std::min<std::int64_t>(x_taps + x_taps / 4, kMostLinePixels)) {
        return average_by_lines(taps, pixels, bins, ahead);
      }
    }
    visit_tap_count<Element>(taps.x.per_bin, [&]<int kCount>() HWY_ATTR {
      run_with<kDirection, kCount>(taps, pixels, bins, ahead);
    });
  }
};

template <class Element>
AlignKernel<RealOf<Element>> choose_average(int block_width) {
  return roi::visit_block_width(block_width, []<int kWidth>() {
    return &Kernels<Element, kWidth>::template run<Direction::kForward>;
  });
}

template <class T>
AlignKernel<T> choose_spread(int block_width) {
  return roi::visit_block_width(block_width, []<int kWidth>() {
    return &Kernels<T, kWidth>::template run<Direction::kBackward>;
  });
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

template <class T>
AlignKernel<T> average_kernel([[maybe_unused]] DType dtype, int block_width) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::kFloat16) return FOVEAL_DISPATCH(choose_average<Float16>)(block_width);
    if (dtype == DType::kBFloat16) return FOVEAL_DISPATCH(choose_average<BFloat16>)(block_width);
  }
  return FOVEAL_DISPATCH(choose_average<T>)(block_width);
}

template <class T>
AlignKernel<T> spread_kernel(int block_width) {
  return FOVEAL_DISPATCH(choose_spread<T>)(block_width);
}

template AlignKernel<float> average_kernel(DType, int);
template AlignKernel<double> average_kernel(DType, int);
template AlignKernel<float> spread_kernel(int);
template AlignKernel<double> spread_kernel(int);

}  // namespace foveal::ops
#endif
