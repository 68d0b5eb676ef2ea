// One task sums a few planes of one image's gradient, in the order of the RoIs, as torchvision
// does.

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/host_memory.h"
#include "core/parallel.h"
#include "ops/roi_pool/plan.h"
#include "roi/channel_blocks.h"
#include "roi/roi_list.h"

namespace foveal::ops {
namespace {

constexpr std::string_view kName = "roi_pool_backward";

// A task's planes fit the second-level cache where they can.
constexpr std::int64_t kBytesPerTask = 1 << 20;
constexpr double kNanosecondsPerBin = 1;
constexpr double kNanosecondsPerPixel = 0.2;
// Below one bin in so many pixels, visiting the bins again beats converting whole planes.
constexpr std::int64_t kSparsePixelsPerBin = 16;
constexpr std::size_t kRoisAhead = 4;
constexpr std::int64_t kMostPrefetchedBins = 128;

template <class Element>
class PoolGradient {
 public:
  using T = RealOf<Element>;

  PoolGradient(const RoiPoolBackwardPlan& plan, const Context& context)
      : grad_(plan.grad, context),
        argmax_(plan.argmax, context),
        target_(plan.grad_input, context),
        bins_(plan.grad.size(2) * plan.grad.size(3)),
        pixels_(std::int64_t{target_.height()} * target_.width()),
        is_planar_(plan.grad_input.is_contiguous()),
        in_place_(std::is_same_v<Element, T> && is_planar_) {}

  int channels_per_task() const {
    const std::int64_t fitting = kBytesPerTask / (pixels_ * size_of(kDType<T>));
    return static_cast<int>(
        std::clamp<std::int64_t>(fitting, is_planar_ ? 1 : roi::kNarrowBlock, roi::kWideBlock));
  }
  roi::Channels block(std::int64_t index) const {
    return target_.block(index * channels_per_task(), channels_per_task());
  }
  std::int64_t spare_size() const { return in_place_ ? 0 : block(0).count * pixels_; }

  void write(std::int64_t image, roi::Channels channels, std::span<const roi::Footprint> footprints,
             T* spare) const {
    auto* const target = reinterpret_cast<Element*>(target_.block_view(image, channels.first).data);
    T* const sums = in_place_ ? reinterpret_cast<T*>(target) : spare;
    const auto add = [sums](std::int64_t pixel, T grad) { sums[pixel] += grad; };
    if (!in_place_ && is_planar_ &&
        std::ssize(footprints) * bins_ < pixels_ / kSparsePixelsPerBin) {
      std::memset(target, 0, channels.count * pixels_ * sizeof(Element));
      for_each_bin(channels, footprints, [=](std::int64_t pixel, T /*grad*/) { sums[pixel] = 0; });
      for_each_bin(channels, footprints, add);
      for_each_bin(channels, footprints, [=](std::int64_t pixel, T /*grad*/) {
        target[pixel] = static_cast<Element>(sums[pixel]);
      });
      return;
    }
    std::fill_n(sums, channels.count * pixels_, 0);
    for_each_bin(channels, footprints, add);
    if (in_place_) return;
    const layout::MatrixCopy store = layout::matrix_copy(kDType<Element>, kDType<T>);
    for (std::int32_t y = 0; y < target_.height(); ++y) {
      auto* row = reinterpret_cast<std::byte*>(sums + std::int64_t{y} * target_.width());
      store(target_.run(image, channels.first, y, 0),
            {row, pixels_ * size_of(kDType<T>), sizeof(T)}, channels.count, target_.width());
    }
  }

 private:
  // Calls visit(pixel, grad) for each bin with a maximum. Pixels count on through the block's
  // planes.
  template <class Visit>
  void for_each_bin(roi::Channels channels, std::span<const roi::Footprint> footprints,
                    Visit visit) const {
    const std::int64_t bins = bins_;
    const std::int64_t pixels = pixels_;
    const auto first_bin = [&](std::size_t footprint) {
      return (footprints[footprint].roi * target_.channels() + channels.first) * bins;
    };
    // A RoI's bins are far from the last one's, and too few for the hardware to prefetch.
    const std::int64_t prefetched = std::min(channels.count * bins, kMostPrefetchedBins);
    for (std::size_t footprint = 0; footprint < footprints.size(); ++footprint) {
      const std::int64_t ahead = first_bin(std::min(footprint + kRoisAhead, footprints.size() - 1));
      for (std::int64_t bin = 0; bin < prefetched; bin += kCacheLineBytes / sizeof(T)) {
        prefetch(argmax_.data<std::int32_t>() + ahead + bin, 0);
        prefetch(grad_.data() + ahead + bin, 0);
      }
      const std::int64_t first = first_bin(footprint);
      const std::int32_t* argmax = argmax_.data<std::int32_t>() + first;
      const T* grad = grad_.data() + first;
      for (int plane = 0; plane < channels.count; ++plane, argmax += bins, grad += bins) {
        for (std::int64_t bin = 0; bin < bins; ++bin) {
          const std::int64_t pixel = static_cast<std::uint32_t>(argmax[bin]);
          if (pixel < pixels) [[likely]] {
            visit(plane * pixels + pixel, grad[bin]);
          } else if (argmax[bin] != -1) {
            fail_argument(kName, "argmax must be from -1 to ", pixels - 1, ", got ", argmax[bin]);
          }
        }
      }
    }
  }

  layout::DenseArray<T> grad_;
  DenseView argmax_;
  roi::Planes target_;
  std::int64_t bins_;
  std::int64_t pixels_;
  bool is_planar_;
  bool in_place_;
};

template <class Element>
void backward(const RoiPoolBackwardPlan& plan, const Context& context) {
  using T = RealOf<Element>;
  const std::int64_t images = plan.grad_input.size(0);
  const roi::RoiList<T> rois(kName, plan.boxes, plan.spatial_scale, images, context);
  const Scratch<roi::Footprint> footprints(context, rois.size());
  for (std::int32_t roi = 0; roi < rois.size(); ++roi) footprints[roi] = {roi, rois.image(roi)};
  if (images > 1) roi::sort_footprints(footprints.span(), context);

  const PoolGradient<Element> gradient(plan, context);
  const std::int64_t blocks = divide_up(plan.grad_input.size(1), gradient.channels_per_task());
  const double nanoseconds =
      kNanosecondsPerBin * static_cast<double>(plan.grad.element_count()) +
      kNanosecondsPerPixel * static_cast<double>(plan.grad_input.element_count());
  parallel_tasks(context, images * blocks, nanoseconds / static_cast<double>(images * blocks),
                 [&](TaskQueue& queue) {
                   const Scratch<T> spare(context, gradient.spare_size());
                   while (const auto task = queue.next()) {
                     check_interrupted(kName, context);
                     const std::int64_t image = *task / blocks;
                     gradient.write(image, gradient.block(*task % blocks),
                                    roi::footprints_of(image, footprints.span()), spare.data());
                   }
                 });
}

}  // namespace

void roi_pool_backward_cpu(const RoiPoolBackwardPlan& plan, const Context& context) {
  visit_float_dtype(plan.grad.dtype(), [&]<class Element>() { backward<Element>(plan, context); });
}

}  // namespace foveal::ops
