#include <algorithm>
#include <type_traits>
#include <vector>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/real.h"
#include "ops/resize/methods.h"
#include "resample/blend.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/resize/direct.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace elements = simd::HWY_NAMESPACE;

// An output's taps along one axis. A lone tap is not given a partner of weight 0, which would turn
// infinity into NaN.
template <class Real>
struct TapPair {
  std::int64_t offset;
  Real weights[2];
  bool is_lone;
};

template <class Real>
struct PairedAxis {
  PairedAxis(const resample::ExactTaps& taps, std::int64_t byte_stride)
      : pairs(taps.spans.size()), step(byte_stride) {
    for (std::int64_t output = 0; output < taps.outputs(); ++output) {
      const resample::TapSpan span = taps.span(output);
      const double* weights = taps.weights_of(output);
      pairs.data()[output] = {
          span.first * step,
          {static_cast<Real>(weights[0]), static_cast<Real>(weights[span.count - 1])},
          span.count == 1};
    }
  }

  std::vector<TapPair<Real>> pairs;
  std::int64_t step;
};

template <class T>
class DirectBlend {
 public:
  using Real = RealOf<T>;
  using Wide = hn::ScalableTag<Real>;
  using Block = hn::Full128<Real>;
  using Single = hn::CappedTag<Real, 1>;

  DirectBlend(const TensorView& input, const ResizeTaps& taps, const MutableTensorView& output)
      : input_(input),
        output_(output),
        rows_(taps.vertical, input.byte_strides()[2]),
        columns_(taps.horizontal, input.byte_strides()[3]),
        vertical_first_(taps.vertical_first) {}

  void operator()(std::int64_t begin, std::int64_t end) const {
    const std::int64_t width = output_.size(3);
    const std::int64_t channels = output_.size(4);
    if (has_dense_pixels(input_) && has_dense_pixels(output_)) {
      if (channels >= kLanes<Wide>) return blend<Wide>(begin, end, width, channels);
      if (channels >= kLanes<Block>) return blend<Block>(begin, end, width, channels);
    }
    if (2 * channels < kLanes<Block> || channels == 1 || !has_dense_rows(input_) ||
        !has_dense_rows(output_)) {
      return blend<Single>(begin, end, width, channels);
    }
    // An RGB pixel fills a block with a part of the next, as long as the rows have a next.
    std::int64_t padded = width - 1;
    const std::int64_t last_pair = (input_.size(3) - 2) * columns_.step;
    while (padded > 0 && columns_.pairs.data()[padded - 1].offset >= last_pair) --padded;
    blend<Block>(begin, end, padded, kLanes<Block>);
  }

 private:
  template <class D>
  static constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(D()));

  // The pixels from `vector_width` on are blended sample by sample.
  template <class D>
  HWY_NOINLINE void blend(std::int64_t begin, std::int64_t end, std::int64_t vector_width,
                          std::int64_t channels) const {
    StackedRow row(output_, output_.size(2), begin);
    for (; begin < end; ++begin, row.advance()) {
      const TapPair<Real>& y = rows_.pairs.data()[row.y];
      const std::byte* from =
          input_.data<std::byte>() + row.offset_of(0, input_.byte_strides()) + y.offset;
      std::byte* to = output_.data<std::byte>() + row.offset_of(row.y, output_.byte_strides());
      blend_row<D>(from, y, to, 0, vector_width, channels);
      if constexpr (std::is_same_v<D, Block>) {
        if (vector_width == output_.size(3)) continue;
        blend_row<Single>(from, y, to, vector_width, output_.size(3), output_.size(4));
      }
    }
  }

  template <class D>
  HWY_INLINE void blend_row(const std::byte* row, const TapPair<Real> y, std::byte* out,
                            std::int64_t begin, std::int64_t end, std::int64_t channels) const {
    const D d;
    constexpr std::int64_t kElement = sizeof(T);
    const std::int64_t from_stride = kLanes<D> > 1 ? kElement : input_.byte_strides()[4];
    const std::int64_t to_stride = kLanes<D> > 1 ? kElement : output_.byte_strides()[4];
    const std::int64_t pixel_stride = output_.byte_strides()[3];
    const std::int64_t right = columns_.step;
    const std::int64_t down = rows_.step;
    const bool vertical_first = vertical_first_;
    const std::int64_t last = channels - kLanes<D>;
    const auto load = [&](const std::byte* from) HWY_ATTR {
      return elements::load_converted(d, reinterpret_cast<const T*>(from));
    };
    const auto y0 = hn::Set(d, y.weights[0]);
    const auto y1 = hn::Set(d, y.weights[1]);
    const TapPair<Real>* const pairs = columns_.pairs.data();
    out += begin * pixel_stride;
    for (const TapPair<Real>* x = pairs + begin; x != pairs + end; ++x, out += pixel_stride) {
      const std::byte* const pixel = row + x->offset;
      const auto x0 = hn::Set(d, x->weights[0]);
      const auto x1 = hn::Set(d, x->weights[1]);
      // The last vector overlaps the one before it.
      const auto store = [&](const auto& sum) HWY_ATTR {
        for (std::int64_t channel = 0;; channel = std::min(channel + kLanes<D>, last)) {
          elements::store_converted(sum(pixel + channel * from_stride), d,
                                    reinterpret_cast<T*>(out + channel * to_stride));
          if (channel == last) break;
        }
      };
      using Pixel = const std::byte*;
      if (HWY_UNLIKELY(x->is_lone || y.is_lone)) {
        // A lone tap's weight is 1.
        const std::int64_t step = y.is_lone ? right : down;
        const auto first = y.is_lone ? x0 : y0;
        const auto second = y.is_lone ? x1 : y1;
        const bool copies = x->is_lone && y.is_lone;
        store([&](Pixel p) HWY_ATTR {
          return copies ? load(p) : load(p) * first + load(p + step) * second;
        });
      } else if (vertical_first) {
        store([&](Pixel p) HWY_ATTR {
          return (load(p) * y0 + load(p + down) * y1) * x0 +
                 (load(p + right) * y0 + load(p + down + right) * y1) * x1;
        });
      } else {
        store([&](Pixel p) HWY_ATTR {
          return (load(p) * x0 + load(p + right) * x1) * y0 +
                 (load(p + down) * x0 + load(p + down + right) * x1) * y1;
        });
      }
    }
  }

  const TensorView& input_;
  const MutableTensorView& output_;
  PairedAxis<Real> rows_;
  PairedAxis<Real> columns_;
  bool vertical_first_;
};

}  // namespace

template <class T>
void blend_elements(const TensorView& input, const ResizeTaps& taps,
                    const MutableTensorView& output, const Context& context) {
  const std::int64_t rows = stacked_rows(output);
  const DirectBlend<T> blend(input, taps, output);
  parallel_for(context, rows, nanoseconds_directly(input, output) / static_cast<double>(rows),
               blend);
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void blend_directly(const TensorView& input, const ResizeTaps& taps,
                    const MutableTensorView& output, const Context& context) {
  visit_dtype<float, double, Float16, BFloat16, std::uint8_t, std::int16_t, std::uint16_t>(
      input.dtype(), [&]<class T>() {
        FOVEAL_DISPATCH(blend_elements<T>)(input, taps, output, context);
      });
}

double nanoseconds_directly(const TensorView& input, const TensorView& output) {
  const DType real = real_dtype(input.dtype());
  const std::int64_t channels = input.size(4);
  const std::int64_t lanes = simd::kDefaultVectorBytes / size_of(real);
  const bool has_vectors = has_dense_pixels(input) && has_dense_pixels(output);
  const std::int64_t steps =
      has_vectors ? divide_up(channels, channels >= lanes ? lanes : lanes / 2) : channels;
  const double pixel = 1.2 + static_cast<double>(steps) * (input.dtype() == real ? 0.85 : 1.55);
  return static_cast<double>(stacked_rows(output)) *
         (7 + static_cast<double>(output.size(3)) * pixel);
}

}  // namespace foveal::ops
#endif
