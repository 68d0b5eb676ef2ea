#include <algorithm>
#include <utility>

#include "core/parallel.h"
#include "ops/roi_pool/bins.h"

namespace foveal::ops {
namespace {

constexpr double kNanosecondsPerPixel = 1;
constexpr double kNanosecondsPerRoi = 40;
constexpr double kMostPixelsInSmallBin = 24;

template <class T>
struct Maximum {
  T value;
  std::int32_t place;
};

// `chosen` if `is_chosen`, else `other`. Compilers make a branch of ?:, which nothing predicts
// here.
std::int32_t select(bool is_chosen, std::int32_t chosen, std::int32_t other) {
  return other ^ ((other ^ chosen) & -static_cast<std::int32_t>(is_chosen));
}

template <class Element>
RealOf<Element> pixel_at(const roi::BlockView& pixels, std::int32_t y, std::int32_t x) {
  return static_cast<RealOf<Element>>(
      *reinterpret_cast<const Element*>(pixels.row(y) + pixels.offset(x)));
}

template <class Element, bool kWithArgmax, class T = RealOf<Element>>
Maximum<T> search_small_bin(roi::IndexRange rows, roi::IndexRange columns, std::int32_t image_width,
                            const roi::BlockView& pixels) {
  Maximum<T> best{initial_maximum<T>(rows, columns), -1};
  for (std::int32_t y = rows.begin; y < rows.end; ++y) {
    for (std::int32_t x = columns.begin; x < columns.end; ++x) {
      const T value = pixel_at<Element>(pixels, y, x);
      if (kWithArgmax) best.place = select(value > best.value, y * image_width + x, best.place);
      best.value = std::max(best.value, value);
    }
  }
  return best;
}

// Only the row with the maximum is searched for its place.
template <class Element, bool kWithArgmax, class T = RealOf<Element>>
Maximum<T> search_large_bin(roi::IndexRange rows, roi::IndexRange columns, std::int32_t image_width,
                            const roi::BlockView& pixels) {
  T best = initial_maximum<T>(rows, columns);
  std::int32_t best_row = -1;
  const auto challenge = [&](std::int32_t y, T row_best) {
    best_row = select(row_best > best, y, best_row);
    best = std::max(best, row_best);
  };
  // Rows are short, so two share the cost of a loop.
  for (std::int32_t y = rows.begin; y < rows.end; y += std::min(2, rows.end - y)) {
    const std::int32_t next = std::min(y + 1, rows.end - 1);
    T upper = best;
    T lower = best;
    for (std::int32_t x = columns.begin; x < columns.end; ++x) {
      upper = std::max(upper, pixel_at<Element>(pixels, y, x));
      lower = std::max(lower, pixel_at<Element>(pixels, next, x));
    }
    challenge(y, upper);
    challenge(next, lower);
  }
  if (!kWithArgmax || best_row < 0) return {best, -1};
  std::int32_t best_column = columns.end - 1;
  for (std::int32_t x = columns.end - 1; x >= columns.begin; --x) {
    best_column = select(pixel_at<Element>(pixels, best_row, x) >= best, x, best_column);
  }
  return {best, best_row * image_width + best_column};
}

template <class Element, bool kWithArgmax>
void pool_rois(const Pooling<RealOf<Element>>& pooling, std::int64_t begin, std::int64_t end) {
  const TensorView& output = pooling.output.view();
  const std::int64_t strides[] = {output.stride(0), output.stride(1), output.stride(2),
                                  output.stride(3)};
  auto* const values = reinterpret_cast<Element*>(pooling.output.block_view(0, 0).data);
  const bool has_small_bins =
      pooling.pixels_per_roi <=
      kMostPixelsInSmallBin * static_cast<double>(output.size(2) * output.size(3));
  PoolBins bins(pooling.input, pooling.output);
  for (auto roi = static_cast<std::int32_t>(begin); roi < end; ++roi) {
    bins.place(pooling.rois.box(roi));
    roi::BlockView pixels = pooling.input.block_view(pooling.rois.image(roi), 0);
    for (std::int64_t channel = 0; channel < output.size(1); ++channel) {
      std::int64_t row = roi * strides[0] + channel * strides[1];
      for (const roi::IndexRange rows : bins.rows) {
        std::int64_t bin = std::exchange(row, row + strides[2]);
        for (const roi::IndexRange columns : bins.columns) {
          const auto best =
              has_small_bins
                  ? search_small_bin<Element, kWithArgmax>(rows, columns, bins.image_width, pixels)
                  : search_large_bin<Element, kWithArgmax>(rows, columns, bins.image_width, pixels);
          values[bin] = static_cast<Element>(best.value);
          if (kWithArgmax) pooling.argmax[bin] = best.place;
          bin += strides[3];
        }
      }
      pixels.data += pixels.channel_stride;
    }
  }
}

}  // namespace

template <class T>
void pool_planes(const Pooling<T>& pooling, const Context& context) {
  using Kernel = void (*)(const Pooling<T>&, std::int64_t, std::int64_t);
  const Kernel kernel =
      visit_float_dtype(pooling.input.view().dtype(), [&]<class Element>() -> Kernel {
        if constexpr (std::is_same_v<RealOf<Element>, T>) {
          return pooling.argmax != nullptr ? pool_rois<Element, true> : pool_rois<Element, false>;
        } else {
          return nullptr;
        }
      });
  const double pixels = pooling.pixels_per_roi * static_cast<double>(pooling.input.channels());
  const auto per_task = static_cast<std::int64_t>(
      1 + kMinNanosecondsPerWorker / (kNanosecondsPerRoi + kNanosecondsPerPixel * pixels));
  const std::int64_t count = pooling.rois.size();
  parallel_tasks(context, divide_up(count, per_task), kMinNanosecondsPerWorker,
                 [&](TaskQueue& queue) {
                   while (const auto task = queue.next()) {
                     if (*task > 0) check_interrupted("roi_pool", context);
                     kernel(pooling, *task * per_task, std::min(count, (*task + 1) * per_task));
                   }
                 });
}

template void pool_planes(const Pooling<float>&, const Context&);
template void pool_planes(const Pooling<double>&, const Context&);

}  // namespace foveal::ops
