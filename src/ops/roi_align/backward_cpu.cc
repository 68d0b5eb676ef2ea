// One task sums a whole block of one image's gradient, in the order of the sorted RoIs, so the
// threads have no say in the result.

#include <algorithm>
#include <optional>

#include "core/parallel.h"
#include "ops/roi_align/few_samples.h"
#include "ops/roi_align/kernels.h"

namespace foveal::ops {
namespace {

constexpr std::string_view kName = "roi_align_backward";

// Rough costs for each channel.
constexpr double kNanosecondsPerScalarTap = 0.6;
constexpr double kNanosecondsPerVectorTap = 0.06;
constexpr double kNanosecondsPerRingPixel = 0.15;
constexpr double kNanosecondsPerZeroByte = 0.05;

// Sums one block of one image in a ring, and writes out each row once no later RoI can reach it.
class RingWriter {
 public:
  RingWriter(const roi::Planes& target, const roi::RingShape& shape, const Context& context)
      : target_(target),
        shape_(shape),
        memory_(context, shape.bytes()),
        unpack_(layout::matrix_copy(target.view().dtype(), real_dtype(target.view().dtype()))) {
    std::fill(memory_.begin(), memory_.end(), std::byte{0});
  }

  roi::BlockView block_view() const { return shape_.block_view(memory_.data()); }

  void write_rows(std::int64_t image, roi::Channels channels, roi::IndexRange rows) const {
    for (std::int32_t y = rows.begin; y < rows.end; ++y) {
      const layout::Matrix sums = shape_.row(memory_.data(), y);
      unpack_(target_.run(image, channels.first, y, 0), sums, channels.count, target_.width());
      std::fill_n(sums.data, shape_.layout.row_stride, std::byte{0});
    }
  }

 private:
  const roi::Planes& target_;
  roi::RingShape shape_;
  Scratch<std::byte> memory_;
  layout::MatrixCopy unpack_;
};

void fill_with_zeros(const MutableTensorView& dense, const Context& context) {
  parallel_for(context, dense.byte_count(), kNanosecondsPerZeroByte,
               [&](std::int64_t begin, std::int64_t end) {
                 std::fill(dense.data<std::byte>() + begin, dense.data<std::byte>() + end,
                           std::byte{0});
               });
}

template <class T>
void backward(const RoiAlignBackwardPlan& plan, const Context& context) {
  const std::int64_t images = plan.grad_input.size(0);
  const roi::RoiList<T> rois(kName, plan.boxes, plan.sampling.spatial_scale, images, context);
  if (rois.size() == 0) return fill_with_zeros(plan.grad_input, context);
  if (const FewSamples<T> few(rois, plan.grad_input, plan.grad, plan.sampling);
      few.suits_spread()) {
    fill_with_zeros(plan.grad_input, context);
    return few.spread(plan.grad_input);
  }

  AlignGeometry<T> geometry(rois, plan.grad_input, plan.grad, plan.sampling, context);
  const std::span<roi::Footprint> footprints = geometry.footprints();
  roi::sort_footprints(footprints, context);
  const roi::Planes grad(plan.grad, context);
  const roi::Planes target(plan.grad_input, context);

  double taps = 0;
  std::int32_t tallest = 1;
  for (const roi::Footprint& footprint : footprints) {
    taps += footprint.taps;
    tallest = std::max(tallest, footprint.rows.size());
  }
  const auto tap_cost = [&](int width) {
    return taps * (width > 1 ? kNanosecondsPerVectorTap : kNanosecondsPerScalarTap);
  };
  const auto pixels = static_cast<double>(images * target.height() * target.width());
  const int ring_width = roi::packed_block_width(target.channels());
  const double in_place_cost = tap_cost(target.block_width_in_place());
  const double ring_cost = tap_cost(ring_width) + pixels * kNanosecondsPerRingPixel;
  // A 16-bit float is too coarse to sum in.
  const bool in_place = plan.grad_input.dtype() == kDType<T> && in_place_cost <= ring_cost;
  const int width = in_place ? target.block_width_in_place() : ring_width;
  const std::int64_t channels_per_thread =
      divide_up(target.channels(), divide_up(context.executor->concurrency(), images));
  const int lanes = in_place ? roi::block_size_in_place(width, channels_per_thread, grad) : width;
  const std::int64_t blocks = divide_up(target.channels(), lanes);
  if (blocks > 1) geometry.tabulate();
  if (in_place) fill_with_zeros(plan.grad_input, context);
  const AlignKernel<T> spread = spread_kernel<T>(width);

  const auto worker = [&](TaskQueue& queue) {
    typename AlignGeometry<T>::Cursor cursor(geometry);
    const roi::BinBuffer buffer(grad, lanes, kDType<T>, context);
    std::optional<RingWriter> ring;
    if (!in_place) {
      ring.emplace(target,
                   roi::RingShape(tallest, target.height(), {0, target.width()}, width, kDType<T>),
                   context);
    }
    while (const auto task = queue.next()) {
      check_interrupted(kName, context);
      const std::int64_t image = *task / blocks;
      const roi::Channels channels = target.block(*task % blocks * lanes, lanes);
      const roi::BlockView sums =
          ring ? ring->block_view() : target.block_view(image, channels.first);
      std::int32_t next_row = 0;
      const std::span<const roi::Footprint> own = roi::footprints_of(image, footprints);
      for (std::size_t i = 0; i < own.size(); ++i) {
        const roi::Footprint& footprint = own[i];
        if (footprint.rows.empty()) continue;
        if (ring) ring->write_rows(image, channels, {next_row, footprint.rows.begin});
        next_row = footprint.rows.begin;
        const roi::Lookahead ahead(
            buffer.address(own[std::min(i + 1, own.size() - 1)].roi, channels),
            target.row_in_turn(image, channels, i, next_row, 0));
        buffer.load(footprint.roi, channels);
        spread(cursor.taps(footprint.roi), sums, buffer.table<T>(channels), ahead);
      }
      if (ring) ring->write_rows(image, channels, {next_row, target.height()});
    }
  };
  const double cost = (in_place ? in_place_cost : ring_cost) * lanes / static_cast<double>(images);
  parallel_tasks(context, images * blocks, cost, worker);
}

}  // namespace

void roi_align_backward_cpu(const RoiAlignBackwardPlan& plan, const Context& context) {
  visit_real(plan.grad.dtype(), [&]<class T>() { backward<T>(plan, context); });
}

}  // namespace foveal::ops
