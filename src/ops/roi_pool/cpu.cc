#include <optional>
#include <utility>

#include "ops/roi_pool/bins.h"
#include "ops/roi_pool/plan.h"
#include "roi/block_reader.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/roi_pool/cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

template <class Element, int kWidth, bool kWithArgmax>
HWY_INLINE void pool_bin(roi::IndexRange rows, roi::IndexRange columns, std::int32_t image_width,
                         const roi::BlockView& pixels, RealOf<Element>* values,
                         std::int32_t* argmax) {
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

// One RoI and one block of channels. `argmax` is laid out like `values`.
template <class Element, int kWidth, bool kWithArgmax>
void pool_block(const PoolBins& bins, const roi::BlockView& block_view,
                const roi::BinTable<RealOf<Element>>& values, std::int32_t* argmax,
                roi::Lookahead ahead) {
  std::int64_t bin = 0;
  for (const roi::IndexRange rows : bins.rows) {
    for (const roi::IndexRange columns : bins.columns) {
      roi::BlockView pixels = block_view;
      for (std::int64_t lane = bin; lane < bin + values.channels; lane += kWidth) {
        ahead.advance(kWidth * sizeof(Element));
        pool_bin<Element, kWidth, kWithArgmax>(rows, columns, bins.image_width, pixels,
                                               values.data + lane,
                                               kWithArgmax ? argmax + lane : nullptr);
        pixels.data += kWidth * sizeof(Element);
      }
      bin += values.lanes;
    }
  }
}

template <class T>
using PoolKernel = decltype(&pool_block<T, roi::kWideBlock, true>);

template <class T>
PoolKernel<T> choose_pool_kernel([[maybe_unused]] DType dtype, int block_width, bool with_argmax) {
  const auto choose = [&]<class Element>() -> PoolKernel<T> {
    if (block_width == roi::kWideBlock) {
      return with_argmax ? pool_block<Element, roi::kWideBlock, true>
                         : pool_block<Element, roi::kWideBlock, false>;
    }
    return with_argmax ? pool_block<Element, roi::kNarrowBlock, true>
                       : pool_block<Element, roi::kNarrowBlock, false>;
  };
  if constexpr (std::is_same_v<T, double>) {
    return choose.template operator()<double>();
  } else {
    return visit_dtype<float, Float16, BFloat16>(dtype, choose);
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {
namespace {

constexpr std::string_view kName = "roi_pool";

// Up to so many pixels of all a RoI's channels are read before vectors could be made ready.
constexpr double kMostPixelsForPlanes = 200;

template <class T>
Scratch<roi::Footprint> find_footprints(const Pooling<T>& pooling, const Context& context) {
  const roi::Planes& output = pooling.output;
  Scratch<roi::Footprint> footprints(context, pooling.rois.size());
  PoolBins bins(pooling.input, output);
  for (std::int32_t roi = 0; roi < pooling.rois.size(); ++roi) {
    bins.place(pooling.rois.box(roi));
    roi::IndexRange rows{bins.rows.front().begin, bins.rows.back().end};
    roi::IndexRange columns{bins.columns.front().begin, bins.columns.back().end};
    if (rows.empty() || columns.empty()) rows = columns = {0, 0};
    const double taps =
        (1.0 * rows.size() + output.height()) * (1.0 * columns.size() + output.width());
    footprints[roi] = {roi, pooling.rois.image(roi), rows, columns, taps};
  }
  return footprints;
}

template <class T>
void pool_blocks(const Pooling<T>& pooling, const roi::ReadSchedule& schedule,
                 const Context& context) {
  const auto kernel = FOVEAL_DISPATCH(choose_pool_kernel<T>)(
      schedule.dtype(), schedule.block_width(), pooling.argmax != nullptr);
  std::optional<roi::Planes> argmax;
  if (pooling.argmax != nullptr) {
    const TensorView& output = pooling.output.view();
    Strides strides;
    for (int axis = 0; axis < output.rank(); ++axis) {
      strides.push_back(output.stride(axis) * size_of(DType::kInt32));
    }
    argmax.emplace(TensorView(pooling.argmax, DType::kInt32, output.shape(), strides), context);
  }

  schedule.run([&](TaskQueue& queue) {
    roi::BlockReader reader(schedule, queue);
    const roi::BinBuffer values(pooling.output, schedule.lanes(), kDType<T>, context);
    std::optional<roi::BinBuffer> places;
    if (argmax) places.emplace(*argmax, schedule.lanes(), DType::kInt32, context);
    PoolBins bins(pooling.input, pooling.output);
    std::int32_t placed_roi = -1;
    while (const auto block = reader.next()) {
      if (std::exchange(placed_roi, block->roi) != block->roi)
        bins.place(pooling.rois.box(block->roi));
      kernel(bins, block->pixels, values.table<T>(block->channels),
             places ? places->table<std::int32_t>(block->channels).data : nullptr,
             {values.address(block->roi, block->channels), block->upcoming});
      values.store(block->roi, block->channels);
      if (places) places->store(block->roi, block->channels);
    }
  });
}

template <class T>
void pool(const RoiPoolPlan& plan, const Context& context) {
  const roi::RoiList<T> rois(kName, plan.boxes, plan.spatial_scale, plan.input.size(0), context);
  const roi::Planes input(plan.input, context);
  const roi::Planes output(plan.output, context);
  const Pooling<T> pooling{rois, input, output, plan.argmax,
                           rois.mean_area(output.height(), output.width())};
  if (roi::packed_block_width(input.channels()) > 1 &&
      pooling.pixels_per_roi * static_cast<double>(input.channels()) > kMostPixelsForPlanes) {
    const Scratch<roi::Footprint> footprints = find_footprints(pooling, context);
    const roi::ReadSchedule schedule(kName, input, output, footprints.span(), context);
    if (schedule.block_width() > 1) return pool_blocks(pooling, schedule, context);
  }
  pool_planes(pooling, context);
}

}  // namespace

void roi_pool_cpu(const RoiPoolPlan& plan, const Context& context) {
  visit_real(plan.input.dtype(), [&]<class T>() { pool<T>(plan, context); });
}

}  // namespace foveal::ops
#endif
