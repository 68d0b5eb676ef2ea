#include "core/parallel.h"
#include "layout/copy.h"
#include "sampling/cpu/matrices.h"
#include "sampling/cpu/packing.h"
#include "sampling/cpu/pointwise.h"
#include "sampling/cpu/stacked_pass.h"
#include "sampling/cpu/tiled_pass.h"

namespace foveal::sampling {
namespace {

// How many channels to interleave in scratch memory, so that one load fetches a tap of several. It
// is 0 unless the copy will be read enough to pay for itself.
std::int64_t repack_width(const Sampler& sampler, const TensorView& input, std::int64_t samples) {
  // A copy that leaves the caches still saves most misses, but needs more samples to pay.
  const std::int64_t max_bytes = 2 * samples >= pixel_count(input) ? 120 << 20 : 16 << 20;
  if (sampler.mode == SampleMode::kNearest || input.size(1) < kMaxLanes || input.stride(1) == 1)
    return 0;
  if (!pays_to_pack(sampler, input, samples)) return 0;
  for (const std::int64_t width : {2 * kMaxLanes, kMaxLanes}) {
    if (pixel_count(input) <= max_bytes / (width * size_of(input.dtype()))) return width;
  }
  return 0;
}

void sample_repacked(const SamplePlan& plan, const Sources& sources, const TensorView& input,
                     const MutableTensorView& output, std::int64_t width, const Context& context) {
  const Groups groups(input.size(1), width, kMaxLanes);
  const double nanoseconds =
      static_cast<double>(pixel_count(output)) * nanoseconds_per_pixel(plan.sampler, width);
  const auto work = [&](TaskQueue& queue, const Context& inner) {
    const Scratch<std::byte> memory(inner, packed_bytes(input, groups.max_width()));
    Poller poller(plan.op, context);
    while (const auto task = queue.next()) {
      poller.before_work(nanoseconds);
      const std::int64_t n = *task / groups.count();
      const std::int64_t group = *task % groups.count();
      const auto part = [&](const auto& image) {
        return channels_of(image, n, groups.begin(group), groups.width(group));
      };
      PackedCopy packed(memory.data(), part(input), plan.sampler);
      sample_tiles(plan, sources, packed, part(output), n, inner);
    }
  };
  // Each worker has its own copy, unless a few large groups are better shared one after another.
  constexpr std::int64_t kPixelsPerSharer = 16384;
  const std::int64_t count = input.size(0) * groups.count();
  const int threads = context.executor->concurrency();
  const bool is_uneven = count % threads != 0 && count < 4 * threads;
  if (is_uneven && (count == 1 || pixel_count(output) >= kPixelsPerSharer * threads)) {
    TaskQueue queue(count);
    return work(queue, context);
  }
  parallel_tasks(context, count, nanoseconds,
                 [&](TaskQueue& queue) { work(queue, serial(context)); });
}

void sample_aligned(const SamplePlan& plan, const TensorView& input,
                    const MutableTensorView& output, const Context& context) {
  if (sample_stacks(plan, input, output, context)) return;
  const Sources sources(plan.sampler, plan.coordinates, output, context);
  const std::int64_t width = repack_width(plan.sampler, input, pixel_count(output));
  if (width > 0) {
    return sample_repacked(plan, sources, input, output, width, context);
  }
  sample_tiles(plan, sources, input, output, context);
}

}  // namespace

void sample_cpu(const SamplePlan& plan, const Context& context) {
  check_invertible(plan.op, plan.sampler, plan.coordinates);
  std::optional<DenseView> aligned;
  const TensorView& input =
      plan.input.is_aligned() ? plan.input : aligned.emplace(plan.input, context);
  if (!fits_lanes(plan.sampler, input, plan.output)) return sample_pointwise(plan, context);

  const auto write = [&](const MutableTensorView& output) {
    sample_aligned(plan, input, output, context);
  };
  if (plan.output.is_aligned() && pixel_stride(plan.output)) return write(plan.output);
  write_dense(plan.output, context, write);
}

}  // namespace foveal::sampling
