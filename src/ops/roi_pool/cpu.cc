#include <limits>
#include <optional>
#include <vector>

#include "detection/block_reader.h"
#include "detection/roi_list.h"
#include "ops/roi_pool/plan.h"
#include "simd/dispatch.h"

#ifndef FOVEAL_OPS_ROI_POOL_CPU_ONCE
#define FOVEAL_OPS_ROI_POOL_CPU_ONCE
namespace foveal {
namespace {

// The pixels of each row and column of one RoI's bins.
struct Bins {
  std::vector<IndexRange> rows;
  std::vector<IndexRange> columns;
  std::int32_t image_width;
};

// One RoI and one block of channels. `argmax` is laid out like `values`, or null.
template <class T>
using PoolKernel = void (*)(const Bins& bins, const Window& pixels, const BinTable<T>& values,
                            std::int32_t* argmax, Lookahead ahead);

// As in torchvision, the search starts from float's lowest in every dtype, and NaN never wins.
template <class T>
T initial_maximum(IndexRange rows, IndexRange columns) {
  return rows.empty() || columns.empty() ? 0 : std::numeric_limits<float>::lowest();
}

}  // namespace
}  // namespace foveal
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/roi_pool/cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

template <class Element, int kWidth, bool kWithArgmax>
HWY_INLINE void pool_bin(IndexRange rows, IndexRange columns, std::int32_t image_width,
                         const Window& pixels, RealOf<Element>* values, std::int32_t* argmax) {
  using T = RealOf<Element>;
  const hn::CappedTag<T, kWidth> d;
  const hn::RebindToSigned<decltype(d)> d_places;
  constexpr int kLanes = hn::MaxLanes(d);
  constexpr int kVectors = kWidth / kLanes;

  hn::Vec<decltype(d)> best[kVectors];
  hn::Vec<decltype(d_places)> place[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    best[v] = hn::Set(d, initial_maximum<T>(rows, columns));
    place[v] = hn::Set(d_places, -1);
  }
  for (std::int32_t y = rows.begin; y < rows.end; ++y) {
    const std::byte* row = pixels.row(y);
    for (std::int32_t x = columns.begin; x < columns.end; ++x) {
      const auto* pixel = reinterpret_cast<const Element*>(row + pixels.offset(x));
      const auto here = hn::Set(d_places, y * image_width + x);
      for (int v = 0; v < kVectors; ++v) {
        const auto value = simd::HWY_NAMESPACE::load_converted(d, pixel + v * kLanes);
        const auto wins = hn::Gt(value, best[v]);
        best[v] = hn::IfThenElse(wins, value, best[v]);
        place[v] = hn::IfThenElse(hn::RebindMask(d_places, wins), here, place[v]);
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) hn::Store(best[v], d, values + v * kLanes);
  if constexpr (kWithArgmax) {
    hwy::MakeSigned<T> places[kWidth];
    for (int v = 0; v < kVectors; ++v) hn::StoreU(place[v], d_places, places + v * kLanes);
    for (int i = 0; i < kWidth; ++i) argmax[i] = static_cast<std::int32_t>(places[i]);
  }
}

// With one channel a selection would wait for the last, where a branch or a maximum does not.
template <class Element, bool kWithArgmax>
HWY_INLINE void pool_scalar_bin(IndexRange rows, IndexRange columns, std::int32_t image_width,
                                const Window& pixels, RealOf<Element>* value,
                                std::int32_t* argmax) {
  using T = RealOf<Element>;
  T best = initial_maximum<T>(rows, columns);
  if (kWithArgmax) *argmax = -1;
  for (std::int32_t y = rows.begin; y < rows.end; ++y) {
    const std::byte* row = pixels.row(y);
    for (std::int32_t x = columns.begin; x < columns.end; ++x) {
      const auto candidate =
          static_cast<T>(*reinterpret_cast<const Element*>(row + pixels.offset(x)));
      if (kWithArgmax && candidate > best) *argmax = y * image_width + x;
      best = candidate > best ? candidate : best;
    }
  }
  *value = best;
}

template <class Element, int kWidth, bool kWithArgmax>
void pool_block(const Bins& bins, const Window& window, const BinTable<RealOf<Element>>& values,
                std::int32_t* argmax, Lookahead ahead) {
  Window pixels = window;
  for (int channel = 0; channel < (kWidth > 1 ? 1 : values.channels); ++channel) {
    std::int64_t bin = channel;
    for (const IndexRange rows : bins.rows) {
      for (const IndexRange columns : bins.columns) {
        std::int32_t* place = kWithArgmax ? argmax + bin : nullptr;
        if constexpr (kWidth > 1) {
          ahead.advance(kWidth * sizeof(Element));
          pool_bin<Element, kWidth, kWithArgmax>(rows, columns, bins.image_width, pixels,
                                                 values.data + bin, place);
        } else {
          pool_scalar_bin<Element, kWithArgmax>(rows, columns, bins.image_width, pixels,
                                                values.data + bin, place);
        }
        bin += values.lanes;
      }
    }
    pixels.data += pixels.channel_stride;
  }
}

template <class T>
PoolKernel<T> choose_pool_kernel([[maybe_unused]] DType dtype, int block_width, bool with_argmax) {
  const auto choose = [&]<class Element>() {
    return visit_block_width(block_width, [&]<int kWidth>() -> PoolKernel<T> {
      if (with_argmax) return pool_block<Element, kWidth, true>;
      return pool_block<Element, kWidth, false>;
    });
  };
  if constexpr (std::is_same_v<T, double>) {
    return choose.template operator()<double>();
  } else {
    return visit_dtype<float, Float16, BFloat16>(dtype, choose);
  }
}

}  // namespace
}  // namespace foveal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal {
namespace {

constexpr std::string_view kName = "roi_pool";

template <class T>
void find_bins(T from, T to, std::int64_t size, std::vector<IndexRange>& bins) {
  const auto count = static_cast<std::int32_t>(bins.size());
  const PoolAxis<T> axis(from, to, count);
  for (std::int32_t i = 0; i < count; ++i)
    bins[i] = axis.pixels(i, static_cast<std::int32_t>(size));
}

template <class T>
void pool(const RoiPoolPlan& plan, const Context& context) {
  const TensorView& input = plan.input;
  const RoiList<T> rois(kName, plan.boxes, plan.spatial_scale, input.size(0), context);
  const Planes output(plan.output, context);
  const auto place_bins = [&](std::int32_t roi, Bins& bins) {
    const Box<T> box = rois.box(roi);
    bins.rows.resize(output.height());
    bins.columns.resize(output.width());
    bins.image_width = static_cast<std::int32_t>(input.size(3));
    find_bins(box.y1, box.y2, input.size(2), bins.rows);
    find_bins(box.x1, box.x2, input.size(3), bins.columns);
  };

  const Scratch<Region> regions(context, rois.size());
  Bins outline;
  for (std::int32_t roi = 0; roi < rois.size(); ++roi) {
    place_bins(roi, outline);
    IndexRange rows{outline.rows.front().begin, outline.rows.back().end};
    IndexRange columns{outline.columns.front().begin, outline.columns.back().end};
    if (rows.empty() || columns.empty()) rows = columns = {0, 0};
    const double taps =
        (1.0 * rows.size() + output.height()) * (1.0 * columns.size() + output.width());
    regions[roi] = {roi, rois.image(roi), rows, columns, taps};
  }
  const ReadSchedule schedule(kName, input, regions.span(), context);
  const PoolKernel<T> kernel = FOVEAL_DISPATCH(choose_pool_kernel<T>)(
      schedule.dtype(), schedule.block_width(), plan.argmax != nullptr);

  std::optional<Planes> argmax;
  if (plan.argmax != nullptr) {
    Strides strides = plan.output.byte_strides();
    for (std::int64_t& stride : strides)
      stride = stride / size_of(input.dtype()) * size_of(DType::kInt32);
    argmax.emplace(TensorView(plan.argmax, DType::kInt32, plan.output.shape(), strides), context);
  }

  schedule.run([&](TaskQueue& queue) {
    BlockReader reader(schedule, queue);
    const Tile values(output, schedule.lanes(), kDType<T>, context);
    std::optional<Tile> places;
    if (argmax) places.emplace(*argmax, schedule.lanes(), DType::kInt32, context);
    Bins bins;
    std::int32_t placed_roi = -1;
    while (const auto block = reader.next()) {
      if (std::exchange(placed_roi, block->roi) != block->roi) place_bins(block->roi, bins);
      kernel(bins, block->window, values.table<T>(block->channels),
             places ? places->table<std::int32_t>(block->channels).data : nullptr,
             {values.address(block->roi, block->channels), block->upcoming});
      values.store(block->roi, block->channels);
      if (places) places->store(block->roi, block->channels);
    }
  });
}

}  // namespace

void roi_pool_cpu(const RoiPoolPlan& plan, const Context& context) {
  visit_real(plan.input.dtype(), [&]<class T>() { pool<T>(plan, context); });
}

}  // namespace foveal
#endif
