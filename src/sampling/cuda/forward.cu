#include <algorithm>
#include <bit>
#include <cmath>

#include "core/visit_dtype.h"
#include "sampling/cuda/planes.h"
#include "sampling/cuda/points.h"

namespace foveal::cuda {
namespace {

// About twice what the largest cards keep in flight. With fewer points, channels are split too.
constexpr std::int64_t kEnoughThreads = 1 << 19;
// Below this, a thread would spend longer on its taps than on its channels.
constexpr std::int64_t kMinRunsPerThread = 16;

// A run is kLanes channels that lie side by side in the input.
template <class T, int kTaps, int kDims, int kLanes>
struct Sample {
  static constexpr int kThreads = kSamplingThreads;
  // Left to itself, the compiler would spill these.
  static constexpr int kResidentBlocks =
      kIsBlackwell && kTaps == 4 && kDims == 3 && sizeof(T) == 1   ? 1
      : kTaps == 4 || (kTaps == 2 && kDims == 3 && sizeof(T) == 8) ? 2
                                                                   : 0;
  using Weight = RealOf<T>;
  using Window = sampling::Window<Weight, kTaps, kDims>;
  using Run = Pack<T, kLanes>;

  Tiling tiling;
  Locator locator;
  const T* input;
  Volume from;
  T* output;
  Volume to;
  int runs;
  int runs_per_group;
  bool stores_whole_runs;
  T fill;

  // One thread's runs: `count` of them, a fixed number of elements apart.
  struct Walk {
    const T* source;
    T* target;
    std::int64_t source_step;
    std::int64_t target_step;
    int count;
  };

  FOVEAL_DEVICE void operator()(const Block& block) const {
    block.each_thread([&](int thread) {
      const Tiling::Seat seat = tiling.seat(block.index, thread);
      if (!seat.is_taken) return;
      const int first = static_cast<int>(seat.channel_group) * runs_per_group;
      const std::int64_t channel = (first + seat.lane) * kLanes;
      const std::int64_t step = tiling.lanes() * kLanes;
      sample(locator.window<Weight, kTaps, kDims>(seat.point),
             Walk{input + seat.point.n * from.batch_stride + channel * from.channel_stride,
                  output + to.offset_of(seat.point) + channel * to.channel_stride,
                  step * from.channel_stride, step * to.channel_stride,
                  tiling.share_of(std::min(runs - first, int{runs_per_group}), seat.lane)});
    });
  }

 private:
  // T is here only as wide as the elements, which are copied as they are.
  FOVEAL_DEVICE void sample(const Window& window, Walk walk) const requires(kTaps == 1) {
    const bool inside = !window.outside();
    for (int axis = 0; axis < kDims; ++axis)
      walk.source += window.taps[axis].index[0] * from.strides[axis];
    in_batches<4>(walk, [&](const T* source) { return Run{{inside ? load(source) : fill}}; });
  }

  FOVEAL_DEVICE void sample(const Window& window, const Walk& walk) const requires(kTaps == 2) {
    const Corners<Weight, kDims> corners(window, from);
    Weight filled = 0;
    if (const auto value = to_real<Weight>(fill); value != 0) {
      filled = window.blend(from.strides, value, [](std::int64_t /*offset*/) { return Weight{0}; });
    }
    in_batches<(kLanes > 1 ? 8 : 16) / (1 << kDims)>(walk, [&](const T* source) {
      Weight sums[kLanes];
      FOVEAL_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] = filled;
      FOVEAL_UNROLL
      for (int k = 0; k < corners.kCount; ++k) {
        const Run values =
            load_if(corners.inside[k], reinterpret_cast<const Run*>(source + corners.offset[k]));
        FOVEAL_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          sums[lane] = std::fma(corners.weight[k], to_real<Weight>(values[lane]), sums[lane]);
        }
      }
      Run run;
      FOVEAL_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) run[lane] = to_element<T>(sums[lane]);
      return run;
    });
  }

  FOVEAL_DEVICE void sample(const Window& window, const Walk& walk) const requires(kTaps == 4) {
    in_batches<1>(walk, [&](const T* source) {
      const auto read = [&](std::int64_t at) { return to_real<Weight>(load(source + at)); };
      return Run{{to_element<T>(window.blend(from.strides, to_real<Weight>(fill), read))}};
    });
  }

  // Computes kBatch runs before it stores any, so that their loads are in flight together.
  template <int kBatch, class Compute>
  FOVEAL_DEVICE void in_batches(Walk walk, const Compute& compute) const {
    FOVEAL_NO_UNROLL
    for (; walk.count > 0; walk.count -= kBatch) {
      Run results[kBatch];
      FOVEAL_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        results[i] = compute(walk.source);
        if (i + 1 < walk.count) walk.source += walk.source_step;  // Else it repeats the last run.
      }
      FOVEAL_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (i < walk.count) write(results[i], walk.target);
        walk.target += walk.target_step;
      }
    }
  }

  FOVEAL_DEVICE void write(const Run& run, T* target) const {
    if (kLanes > 1 && stores_whole_runs) return store(reinterpret_cast<Run*>(target), run);
    FOVEAL_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) target[lane * to.channel_stride] = run[lane];
  }
};

struct Job {
  const Stream& stream;
  const sampling::Sampler& sampler;
  const Locator& locator;
  const TensorView& input;
  const MutableTensorView& output;
};

// How many of a point's runs one block takes.
std::int64_t group_size(const Job& job, std::int64_t runs, int lanes) {
  const std::int64_t threads = job.output.element_count() / job.output.size(1) * lanes;
  return round_up(
      std::max(divide_up(runs, divide_up(kEnoughThreads, threads)), kMinRunsPerThread * lanes),
      4 * lanes);
}

template <class T, int kTaps, int kDims, int kLanes>
void launch_sample(const Job& job) {
  const std::int64_t runs = job.input.size(1) / kLanes;
  // Lanes make loads from a channels-last input consecutive, but shorten the stores to planes.
  const std::int64_t most_lanes = job.input.stride(1) != 1 ? 1 : job.output.stride(1) == 1 ? 8 : 4;
  const int lanes = static_cast<int>(std::bit_floor(
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(runs * kLanes / 8, 1, most_lanes))));
  const std::int64_t runs_per_group = group_size(job, runs, lanes);
  const Tiling tiling(job.stream, job.output, lanes, divide_up(runs, runs_per_group));
  T fill{};
  store_element(job.sampler.fill, &fill, job.input.dtype());
  launch(job.stream, tiling.blocks(),
         Sample<T, kTaps, kDims, kLanes>{
             tiling, job.locator, job.input.data<T>(), Volume(job.input), job.output.data<T>(),
             Volume(job.output), static_cast<int>(runs), static_cast<int>(runs_per_group),
             has_whole_channel_runs(job.output), fill});
}

template <class T, int kDims>
void launch_planes(const Job& job) {
  const std::int64_t channels = job.input.size(1);
  const std::int64_t channels_per_group = group_size(job, channels, 1);
  const Tiling tiling(job.stream, job.output, 1, divide_up(channels, channels_per_group));
  launch(job.stream, tiling.blocks(),
         SamplePlanes<T, kDims>(tiling, job.locator, job.input, job.output, channels_per_group));
}

template <int kTaps, int kDims>
void launch_for_dtype(const Job& job) {
  if constexpr (kTaps == 1) {
    const std::int64_t bytes = size_of(job.input.dtype());
    if (bytes == 1) return launch_sample<std::uint8_t, 1, kDims, 1>(job);
    if (bytes == 2) return launch_sample<std::uint16_t, 1, kDims, 1>(job);
    if (bytes == 4) return launch_sample<std::uint32_t, 1, kDims, 1>(job);
    launch_sample<std::uint64_t, 1, kDims, 1>(job);
  } else {
    visit_dtype<float, Float16, BFloat16, double, std::uint8_t, std::int16_t, std::uint16_t>(
        job.input.dtype(), [&]<class T>() {
          if constexpr (kTaps == 2 && !std::is_integral_v<T> && sizeof(T) <= 4) {
            if (has_whole_channel_runs(job.input))
              return launch_sample<T, 2, kDims, 16 / sizeof(T)>(job);
            if (SamplePlanes<T, kDims>::serves(job.locator, job.input, job.output,
                                               job.sampler.fill))
              return launch_planes<T, kDims>(job);
          }
          launch_sample<T, kTaps, kDims, 1>(job);
        });
  }
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::sampling {

void sample_cuda(const SamplePlan& plan, const Context& context) {
  const cuda::Stream stream(plan.op, plan.input.device(), context);
  const cuda::OwnedLocator owned =
      cuda::make_locator(stream, plan.sampler, plan.input, plan.coordinates, context);
  const cuda::StagedImage input(plan.input, cuda::prefers_channels_last(plan.input, plan.output),
                                context);
  const auto sample_into = [&](const MutableTensorView& output) {
    cuda::visit_window_size(plan.sampler, [&]<int kTaps, int kDims>() {
      cuda::launch_for_dtype<kTaps, kDims>({stream, plan.sampler, owned.locator, input, output});
    });
  };
  if (plan.output.is_aligned()) return sample_into(plan.output);
  const Tensor aligned =
      scratch_tensor(context, plan.output.shape(), plan.output.dtype(), stream.device());
  sample_into(aligned);
  copy_view(plan.output, aligned, context);
}

}  // namespace foveal::sampling
