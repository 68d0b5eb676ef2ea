// One task sums a few planes of one image's gradient, in the order of the RoIs, as torchvision
// does.

#include <algorithm>

#include "core/fail.h"
#include "core/parallel.h"
#include "detection/channel_blocks.h"
#include "detection/roi_list.h"
#include "ops/roi_pool/plan.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "roi_pool_backward";

// A task's planes fit the second-level cache where they can.
constexpr std::int64_t kBytesPerTask = 1 << 20;
constexpr double kNanosecondsPerBin = 1;
constexpr double kNanosecondsPerPixel = 0.2;

template <class T>
void add_bins(const T* grad, const std::int32_t* argmax, std::int64_t bins, T* plane,
              std::int64_t pixels) {
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    const std::int32_t pixel = argmax[bin];
    if (pixel >= 0 && pixel < pixels) {
      plane[pixel] += grad[bin];
    } else if (pixel != -1) {
      fail_argument(kName, "argmax must be from -1 to ", pixels - 1, ", got ", pixel);
    }
  }
}

template <class T>
void backward(const RoiPoolBackwardPlan& plan, const Context& context) {
  const std::int64_t images = plan.grad_input.size(0);
  const RoiList<T> rois(kName, plan.boxes, plan.spatial_scale, images, context);
  const Scratch<Region> regions(context, rois.size());
  for (std::int32_t roi = 0; roi < rois.size(); ++roi) regions[roi] = {roi, rois.image(roi)};
  sort_regions(regions.span(), context);

  const DenseArray<T> grad(plan.grad, context);
  const DenseView argmax(plan.argmax, context);
  const Planes target(plan.grad_input, context);
  const std::int64_t bins = plan.grad.size(2) * plan.grad.size(3);
  const std::int64_t pixels = std::int64_t{target.height()} * target.width();
  const bool in_place = plan.grad_input.dtype() == kDType<T> && plan.grad_input.is_contiguous();
  const auto width = static_cast<int>(std::clamp<std::int64_t>(
      kBytesPerTask / (pixels * sizeof(T)), in_place ? 1 : kNarrowBlock, kWideBlock));
  const std::int64_t blocks = divide_up(target.channels(), width);
  const MatrixCopy store = matrix_copy(plan.grad_input.dtype(), kDType<T>);

  const auto worker = [&](TaskQueue& queue) {
    const Scratch<T> spare(context, in_place ? 0 : target.block(0, width).count * pixels);
    while (const auto task = queue.next()) {
      check_interrupted(kName, context);
      const std::int64_t image = *task / blocks;
      const Channels channels = target.block(*task % blocks * width, width);
      T* const planes =
          in_place ? reinterpret_cast<T*>(target.window(image, channels.first).data) : spare.data();
      std::fill_n(planes, channels.count * pixels, 0);
      for (const Region& region : regions_of(image, regions.span())) {
        for (int i = 0; i < channels.count; ++i) {
          const std::int64_t first = (region.roi * target.channels() + channels.first + i) * bins;
          add_bins(grad.data() + first, argmax.data<std::int32_t>() + first, bins,
                   planes + i * pixels, pixels);
        }
      }
      for (std::int32_t y = 0; !in_place && y < target.height(); ++y) {
        auto* row = reinterpret_cast<std::byte*>(planes + std::int64_t{y} * target.width());
        store(target.run(image, channels.first, y, 0),
              {row, pixels * size_of(kDType<T>), sizeof(T)}, channels.count, target.width());
      }
    }
  };
  const double nanoseconds =
      kNanosecondsPerBin * static_cast<double>(plan.grad.element_count()) +
      kNanosecondsPerPixel * static_cast<double>(plan.grad_input.element_count());
  parallel_tasks(context, images * blocks, nanoseconds / static_cast<double>(images * blocks),
                 worker);
}

}  // namespace

void roi_pool_backward_cpu(const RoiPoolBackwardPlan& plan, const Context& context) {
  visit_real(plan.grad.dtype(), [&]<class T>() { backward<T>(plan, context); });
}

}  // namespace foveal
