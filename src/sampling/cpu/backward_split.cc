#include "sampling/cpu/backward_split.h"

#include <limits>

#include "sampling/cpu/packing.h"

namespace foveal::sampling {
namespace {

constexpr std::int64_t kTilePixels = 8192;

bool should_pack(const SampleBackwardPlan& plan) {
  // With fewer channels, too many lanes would be idle.
  constexpr std::int64_t kLeastChannels = 6;
  // Offsets into the packed and padded copy must fit 32 bits too.
  constexpr std::int64_t kMostPixels = std::numeric_limits<std::int32_t>::max() / (4 * kMaxLanes);
  return plan.input.size(1) >= kLeastChannels && pixel_count(plan.input) <= kMostPixels &&
         pays_to_pack(plan.sampler, plan.input, pixel_count(plan.grad_output));
}

std::int64_t group_size(const SampleBackwardPlan& plan, bool packs) {
  if (!packs) return pixel_count(plan.grad_output) <= kRunPixels ? 256 : 16;
  const std::int64_t bytes =
      pixel_count(plan.input) * 2 * kMaxLanes * size_of(plan.grad_output.dtype());
  return bytes <= 8 << 20 ? 2 * kMaxLanes : kMaxLanes;
}

double estimate(const SampleBackwardPlan& plan, bool packs, std::int64_t channels) {
  const int passes = (plan.grad_input ? 1 : 0) + (plan.grad_coordinates ? 1 : 0);
  const double per_sample = nanoseconds_per_pixel(plan.sampler, channels) * (packs ? 1 : 2);
  const double per_pixel = plan.grad_input || packs ? 0.2 * double(channels) : 0;
  return passes * (per_sample * double(pixel_count(plan.grad_output)) +
                   per_pixel * double(pixel_count(plan.input)));
}

// Shares repeat some work, so there are only as many as even out that of the threads.
std::int64_t count_shares(const SampleBackwardPlan& plan, const BackwardSplit& split,
                          std::int64_t threads) {
  const std::int64_t tasks = plan.input.size(0) * split.groups.count();
  if (tasks % threads == 0 || tasks >= 4 * threads) return 1;
  const std::int64_t most =
      plan.grad_input ? plan.input.size(layer_axis(plan.sampler)) : split.tiling.count();
  const std::int64_t wanted = std::min(divide_up(tasks > 1 ? 2 * threads : threads, tasks), most);
  const double worthwhile = split.nanoseconds_per_group / (4 * kMinNanosecondsPerWorker);
  return static_cast<std::int64_t>(std::clamp(worthwhile, 1.0, double(wanted)));
}

}  // namespace

BackwardSplit::BackwardSplit(const SampleBackwardPlan& plan, int threads)
    : packs(should_pack(plan)),
      groups(plan.input.size(1), group_size(plan, packs)),
      tiling(plan.grad_output, kTilePixels),
      nanoseconds_per_group(estimate(plan, packs, groups.max_width())),
      shares(count_shares(plan, *this, threads)),
      tasks(plan.input.size(0) * groups.count() * shares) {}

Part BackwardSplit::operator[](std::int64_t task) const {
  // Divisions would be much of the work on a tiny image.
  if (shares * groups.count() == 1) return {task, 0, 0, 0, groups.width(0)};
  const std::int64_t group = task / shares % groups.count();
  return {task / shares / groups.count(), group, task % shares, groups.begin(group),
          groups.width(group)};
}

}  // namespace foveal::sampling
