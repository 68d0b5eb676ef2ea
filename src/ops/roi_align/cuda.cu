#include <cmath>
#include <optional>
#include <vector>

#include "detection/rules.h"
#include "layout/copy.h"
#include "ops/cuda_gradient_sum.h"
#include "ops/roi_align/cuda_bins.h"

namespace foveal::cuda {
namespace {

const Axes<int> kChannelsToLast = {0, 2, 3, 1};
const Axes<int> kChannelsToFirst = {0, 3, 1, 2};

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
  MapStrides maps;
  T* output;
  bool output_is_channels_last;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& tile) const {
    const TilePlace place = grid.place(block.index);
    block.each_thread([&](int thread) {
      grid.for_own_bins(place, thread, maps.channel == 1,
                        [&](int bin, int lane) { average(place, bin, lane, tile); });
    });
    block.barrier();
    block.each_thread([&](int thread) {
      grid.for_own_elements(place, thread, output_is_channels_last,
                            [&](int channel, int bin, std::int64_t at) {
                              output[at] = static_cast<T>(tile.values[channel][bin]);
                            });
    });
  }

 private:
  FOVEAL_DEVICE void average(const TilePlace& place, int bin, int lane, Shared& tile) const {
    if (lane * kLanes >= place.channels) return;
    const auto channel_of = [&](int run) { return (run * kLanesPerBin + lane) * kLanes; };
    const std::int64_t channel_stride = kLanes > 1 ? 1 : maps.channel;
    const T* first = input + (place.first_channel + channel_of(0)) * channel_stride;
    Real sums[kRuns][kLanes] = {};
    grid.for_each_sample(place, bin, maps, [&](const std::int64_t* offsets, const Real* weights) {
      FOVEAL_UNROLL
      for (int run = 0; run < kRuns; ++run) {
        FOVEAL_UNROLL
        for (int k = 0; k < 4; ++k) {
          const T* source = first + offsets[k] + run * kLanesPerBin * kLanes * channel_stride;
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
      tile.values[channel_of(i / kLanes) + i % kLanes][bin] = sums[i / kLanes][i % kLanes];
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
  MapStrides maps;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& tile) const {
    const TilePlace place = grid.place(block.index);
    block.each_thread([&](int thread) {
      grid.for_own_elements(place, thread, grad_is_channels_last,
                            [&](int channel, int bin, std::int64_t at) {
                              tile.values[channel][bin] = static_cast<Real>(load(grad + at));
                            });
    });
    block.barrier();
    block.each_thread([&](int thread) {
      const double scale = sums.scale();
      grid.for_own_bins(place, thread, maps.channel == 1, [&](int bin, int lane) {
        grid.for_each_sample(
            place, bin, maps, [&](const std::int64_t* offsets, const Real* weights) {
              for (int channel = lane; channel < place.channels; channel += kLanesPerBin) {
                const std::int64_t plane = (place.first_channel + channel) * maps.channel;
                FOVEAL_UNROLL
                for (int k = 0; k < 4; ++k)
                  sums.add(plane + offsets[k], weights[k] * tile.values[channel][bin], scale);
              }
            });
      });
    });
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

// Naming a bad RoI means waiting for the stream. While a graph is captured that cannot be done, and
// the kernels give such a RoI zeros.
template <class Real>
void check_rois(const Stream& stream, const RoiGrid<Real>& grid, std::int64_t count) {
  if (stream.is_capturing()) return;
  std::vector<Real> rows(static_cast<std::size_t>(count * kRoiColumns));
  stream.download(rows.data(), grid.rows, rows.size() * sizeof(Real));
  for (std::int64_t index = 0; index < count; ++index) {
    const Real* row = rows.data() + index * kRoiColumns;
    if (!is_valid_roi(row, grid.scale, grid.batch)) {
      fail_invalid_roi(stream.op(), index, {row[0], row[1], row[2], row[3], row[4]}, grid.batch);
    }
  }
}

// A call's checked RoIs, and the launch that covers its result.
template <class Real>
class Rois {
 public:
  Rois(const Stream& stream, const TensorView& maps, const TensorView& boxes,
       const TensorView& result, const RoiAlignSampling& sampling, const Context& context)
      : given_(boxes, context), bins_(result.size(2) * result.size(3)) {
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
             .channels = size(maps, 1),
             .height = size(maps, 2),
             .width = size(maps, 3),
             .bins_down = size(result, 2),
             .bins_across = size(result, 3),
             .bin_tiles = Divisor(divide_up(bins_, kTileBins)),
             .rois = Divisor(boxes.size(0)),
             .bin_columns = Divisor(result.size(3))};
    check_rois(stream, grid_, boxes.size(0));
  }

  const RoiGrid<Real>& grid() const { return grid_; }

  std::int64_t blocks() const {
    return given_.size(0) * divide_up(bins_, kTileBins) * divide_up(grid_.channels, kTileChannels);
  }

  // Whether so many bins read the maps that moving their channels last pays for itself.
  bool prefer_channels_last() const {
    return grid_.channels >= 16 &&
           4 * given_.size(0) * bins_ >= grid_.batch * grid_.height * grid_.width;
  }

 private:
  DenseView given_;
  Scratch<Real> converted_;
  std::int64_t bins_;
  RoiGrid<Real> grid_{};
};

template <class T>
void align(const Stream& stream, const RoiAlignPlan& plan, const Context& context) {
  const Rois<RealOf<T>> rois(stream, plan.input, plan.boxes, plan.output, plan.sampling, context);
  std::optional<DenseView> repacked;
  if (plan.input.stride(1) != 1 && rois.prefer_channels_last()) {
    repacked.emplace(plan.input.permute(kChannelsToLast), context);
  }
  const AlignedView input(repacked ? repacked->permute(kChannelsToFirst) : plan.input, context);
  const auto launch_with = [&]<int kLanes>() {
    launch(stream, rois.blocks(),
           RoiAlign<T, kLanes>{rois.grid(), input.data<T>(), MapStrides(input),
                               plan.output.data<T>(), !plan.output.is_contiguous()});
  };
  if (has_whole_channel_runs(input)) return launch_with.template operator()<16 / sizeof(T)>();
  launch_with.template operator()<1>();
}

template <class T>
void align_backward(const Stream& stream, const RoiAlignBackwardPlan& plan,
                    const Context& context) {
  const Rois<RealOf<T>> rois(stream, plan.grad_input, plan.boxes, plan.grad, plan.sampling,
                             context);
  const bool grad_is_channels_last = plan.grad.stride(1) == 1;
  const DenseView grad(grad_is_channels_last ? plan.grad.permute(kChannelsToLast) : plan.grad,
                       context);
  const bool channels_last = !plan.grad_input.is_contiguous() || rois.prefer_channels_last();
  const MutableTensorView result =
      channels_last ? plan.grad_input.permute(kChannelsToLast) : plan.grad_input;
  const TensorView dense(result.data(), result.dtype(), result.shape());  // For its strides only.
  const GradientSum sum(stream, result, grad, grad.element_count() / plan.grad.size(1), true,
                        context);
  launch(stream, rois.blocks(),
         RoiAlignBackward<T>{rois.grid(), grad.data<T>(), grad_is_channels_last,
                             sum.accumulator<RealOf<T>>(),
                             MapStrides(channels_last ? dense.permute(kChannelsToFirst) : dense)});
  sum.finish();
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal {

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

}  // namespace foveal
