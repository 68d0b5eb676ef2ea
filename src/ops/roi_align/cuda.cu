#include <cmath>
#include <vector>

#include "layout/cuda_channels.h"
#include "ops/roi_align/cuda_bins.h"
#include "roi/shape.h"
#include "sampling/cuda/gradient_sum.h"

namespace foveal::cuda {
namespace {

// Loads take kLanes channels that lie side by side.
template <class T, int kLanes>
struct RoiAlign {
  static constexpr int kThreads = kRoiThreads;
  static constexpr int kResidentBlocks = kLanes >= 4 ? 3 : 2;
  static constexpr int kRuns = kChannelsPerThread / kLanes;
  using Real = RealOf<T>;
  using Shared = RoiTile<Real>;

  RoiGrid<Real> grid;
  const T* input;
  T* output;
  bool output_is_channels_last;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& tile) const {
    const TilePlace place = grid.place(block.index);
    block.each_thread([&](int thread) { grid.locate_samples(place, thread, tile); });
    block.barrier();
    block.each_thread([&](int thread) {
      grid.for_own_bins(place, thread, [&](int bin, int lane) { average(place, bin, lane, tile); });
    });
    block.barrier();
    block.each_thread([&](int thread) {
      grid.for_own_elements(place, thread, tile, output, output_is_channels_last,
                            [](Real value, T* element) { *element = static_cast<T>(value); });
    });
  }

 private:
  FOVEAL_DEVICE void average(const TilePlace& place, int bin, int lane, Shared& tile) const {
    if (lane * kLanes >= place.channels) return;
    const auto channel_of = [&](int run) { return (run * kLanesPerBin + lane) * kLanes; };
    const std::int64_t channel_stride = kLanes > 1 ? 1 : grid.channel_stride;
    const T* first = input + tile.image + (place.first_channel + channel_of(0)) * channel_stride;
    Real sums[kRuns][kLanes] = {};
    grid.for_each_sample(place, bin, tile, first, [&](const T* const* pixels, const Real* weights) {
      FOVEAL_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        FOVEAL_UNROLL
        for (int k = 0; k < 4; ++k) {
          const T* source = pixels[k] + run * kLanesPerBin * kLanes * channel_stride;
          const auto values = load_if(channel_of(run) < place.channels,
                                      reinterpret_cast<const Pack<T, kLanes>*>(source));
          FOVEAL_UNROLL
          for (int i = 0; i < kLanes; ++i)
            sums[run][i] = std::fma(weights[k], static_cast<Real>(values[i]), sums[run][i]);
        }
      }
    });
    FOVEAL_UNROLL
    for (int i = 0; i < kChannelsPerThread; ++i) {
      tile.values[tile.index(channel_of(i / kLanes) + i % kLanes, bin)] =
          sums[i / kLanes][i % kLanes];
    }
  }
};

template <class T>
struct RoiAlignBackward {
  static constexpr int kThreads = kRoiThreads;
  using Real = RealOf<T>;
  using Shared = RoiTile<Real>;

  RoiGrid<Real> grid;
  const T* grad;
  bool grad_is_channels_last;
  Accumulator<Real> sums;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& tile) const {
    const TilePlace place = grid.place(block.index);
    block.each_thread([&](int thread) {
      grid.locate_samples(place, thread, tile);
      grid.for_own_elements(
          place, thread, tile, grad, grad_is_channels_last,
          [](Real& value, const T* element) { value = static_cast<Real>(load(element)); });
    });
    block.barrier();
    block.each_thread([&](int thread) {
      const double scale = sums.scale();
      grid.for_own_bins(place, thread,
                        [&](int bin, int lane) { scatter(place, bin, lane, tile, scale); });
    });
  }

 private:
  FOVEAL_DEVICE void scatter(const TilePlace& place, int bin, int lane, const Shared& tile,
                             double scale) const {
    const auto add_sample = [&](const std::int64_t* pixels, const Real* weights) {
      for (int channel = lane; channel < place.channels; channel += kLanesPerBin) {
        const std::int64_t plane = (place.first_channel + channel) * grid.channel_stride;
        const Real value = tile.values[tile.index(channel, bin)];
        FOVEAL_UNROLL
        for (int k = 0; k < 4; ++k) sums.add(plane + pixels[k], weights[k] * value, scale);
      }
    };
    grid.for_each_sample(place, bin, tile, tile.image, add_sample);
  }
};

template <class Stored, class Real>
struct ConvertRois {
  const Stored* from;
  Real* to;

  FOVEAL_DEVICE void operator()(std::int64_t i) const {
    to[i] = static_cast<Real>(static_cast<RealOf<Stored>>(from[i]));
  }
};

// A call's RoIs, and the launch that covers its result.
template <class Real>
class Rois {
 public:
  Rois(const Stream& stream, const TensorView& maps, const TensorView& boxes,
       const TensorView& result, const ops::RoiAlignSampling& sampling, const Context& context)
      : stream_(stream), given_(boxes, context), bins_(result.size(2) * result.size(3)) {
    if (std::max(bins_, maps.size(1)) > kMaxBlocks - kTileBins) {
      fail_argument(stream.op(), "on CUDA a RoI must have fewer than 2^31 bins and channels");
    }
    if (boxes.dtype() != kDType<Real>) {
      converted_ = Scratch<Real>(context, boxes.element_count(), stream.device());
      visit_float_dtype(boxes.dtype(), [&]<class Stored>() {
        launch_for_each(stream, converted_.size(),
                        ConvertRois<Stored, Real>{given_.data<Stored>(), converted_.data()});
      });
    }
    const auto size = [](const TensorView& view, int axis) {
      return static_cast<int>(view.size(axis));
    };
    grid_ = {.rows = converted_.data() != nullptr ? converted_.data() : given_.data<Real>(),
             .scale = static_cast<Real>(sampling.spatial_scale),
             .sampling = sampling,
             .batch = maps.size(0),
             .batch_stride = 0,  // nvcc cannot skip these.
             .channel_stride = 0,
             .channels = size(maps, 1),
             .axes = {{size(maps, 3), size(result, 3)}, {size(maps, 2), size(result, 2)}},
             .bin_tiles = Divisor(divide_up(bins_, kTileBins)),
             .rois = Divisor(boxes.size(0)),
             .bin_columns = Divisor(result.size(3))};
  }

  // Naming a bad RoI means waiting for the stream. While a graph is captured that cannot be done,
  // and the kernels give such a RoI zeros.
  void check() const {
    if (stream_.is_capturing()) return;
    std::vector<Real> rows(static_cast<std::size_t>(given_.element_count()));
    stream_.download(rows.data(), grid_.rows, rows.size() * sizeof(Real));
    for (std::int64_t index = 0; index < given_.size(0); ++index) {
      const Real* row = rows.data() + index * roi::kRoiColumns;
      if (roi::is_valid_roi(row, grid_.scale, grid_.batch)) continue;
      roi::fail_invalid_roi(stream_.op(), index, {row[0], row[1], row[2], row[3], row[4]},
                            grid_.batch);
    }
  }

  // For maps that lie in memory as these do.
  RoiGrid<Real> grid(const TensorView& maps) const {
    RoiGrid<Real> grid = grid_;
    grid.batch_stride = maps.stride(0);
    grid.channel_stride = maps.stride(1);
    grid.axes[0].stride = maps.stride(3);
    grid.axes[1].stride = maps.stride(2);
    return grid;
  }

  std::int64_t blocks() const {
    return given_.size(0) * divide_up(bins_, kTileBins) * divide_up(grid_.channels, kTileChannels);
  }

  // Whether so many bins read the maps that moving their channels last pays for itself.
  bool prefer_channels_last() const {
    const std::int64_t pixels = grid_.batch * grid_.axes[0].pixels * grid_.axes[1].pixels;
    return grid_.channels >= 16 && 4 * given_.size(0) * bins_ >= pixels;
  }

 private:
  const Stream& stream_;
  DenseView given_;
  Scratch<Real> converted_;
  std::int64_t bins_;
  RoiGrid<Real> grid_{};
};

template <class T>
void align(const Stream& stream, const ops::RoiAlignPlan& plan, const Context& context) {
  const Rois<RealOf<T>> rois(stream, plan.input, plan.boxes, plan.output, plan.sampling, context);
  const StagedImage input(plan.input, rois.prefer_channels_last(), context);
  // The device idles from the end of this wait until the launch, so all else is queued before it.
  rois.check();
  const auto launch_with = [&]<int kLanes>() {
    launch(stream, rois.blocks(),
           RoiAlign<T, kLanes>{rois.grid(input), input.data<T>(), plan.output.data<T>(),
                               !plan.output.is_contiguous()});
  };
  if (has_whole_channel_runs(input)) return launch_with.template operator()<16 / sizeof(T)>();
  launch_with.template operator()<1>();
}

template <class T>
void align_backward(const Stream& stream, const ops::RoiAlignBackwardPlan& plan,
                    const Context& context) {
  const Rois<RealOf<T>> rois(stream, plan.grad_input, plan.boxes, plan.grad, plan.sampling,
                             context);
  rois.check();
  const bool grad_is_channels_last = plan.grad.stride(1) == 1;
  const DenseView grad(arranged(plan.grad, grad_is_channels_last), context);
  const bool channels_last = !plan.grad_input.is_contiguous() || rois.prefer_channels_last();
  const GradientSum sum(stream, arranged(plan.grad_input, channels_last), grad,
                        grad.element_count() / plan.grad.size(1), true, context);
  launch(stream, rois.blocks(),
         RoiAlignBackward<T>{rois.grid(dense_strides(plan.grad_input, channels_last)),
                             grad.data<T>(), grad_is_channels_last, sum.accumulator<RealOf<T>>()});
  sum.finish();
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::ops {

void roi_align_cuda(const RoiAlignPlan& plan, const Context& context) {
  const cuda::Stream stream("roi_align", plan.input.device(), context);
  visit_float_dtype(plan.input.dtype(), [&]<class T>() { cuda::align<T>(stream, plan, context); });
}

void roi_align_backward_cuda(const RoiAlignBackwardPlan& plan, const Context& context) {
  const cuda::Stream stream("roi_align_backward", plan.grad_input.device(), context);
  if (plan.grad.empty()) {
    return stream.zero(plan.grad_input.data(),
                       static_cast<std::size_t>(plan.grad_input.byte_count()));
  }
  visit_float_dtype(plan.grad.dtype(),
                    [&]<class T>() { cuda::align_backward<T>(stream, plan, context); });
}

}  // namespace foveal::ops
