#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "cuda/kernel.h"
#include "layout/cuda_channels.h"
#include "sampling/plan.h"
#include "sampling/transform.h"
#include "sampling/window.h"

// What the forward and backward CUDA kernels share: which thread has which output point, and which
// pixels that point reads.
namespace foveal::cuda {

inline constexpr int kSamplingThreads = 256;

struct Point {
  std::uint32_t n, z, y, x;
};

// An [N, C, D, H, W] view, or an [N, D, H, W, C] one read in that order. Strides count elements.
struct Volume {
  std::int64_t batch_stride;
  std::int64_t channel_stride;
  std::int64_t strides[3];  // x, y, z

  Volume() = default;
  explicit Volume(const TensorView& view)
      : batch_stride(view.stride(0)),
        channel_stride(view.stride(1)),
        strides{view.stride(4), view.stride(3), view.stride(2)} {}

  FOVEAL_DEVICE std::int64_t offset_of(const Point& point) const {
    return point.n * batch_stride + point.z * strides[2] + point.y * strides[1] +
           point.x * strides[0];
  }
};

// Gives each block a compact tile of output points, whose taps then share cache lines. Each point
// has a few neighbouring threads, its lanes, and the channels may be split among blocks too.
class Tiling {
 public:
  struct Seat {
    Point point;
    std::uint32_t row;  // Counted through the whole depth.
    int lane;
    std::uint32_t channel_group;
    bool is_taken;  // False past the output's edge.
  };

  // `lanes` is a power of two up to 32.
  Tiling(const Stream& stream, const TensorView& output, int lanes, std::int64_t channel_groups);

  std::int64_t blocks() const { return blocks_; }
  FOVEAL_DEVICE int lanes() const { return 1 << lane_bits_; }
  // How many of `count` items a lane gets when the lanes take turns.
  FOVEAL_DEVICE int share_of(int count, int lane) const {
    return (count - lane + lanes() - 1) >> lane_bits_;
  }

  FOVEAL_DEVICE Seat seat(std::uint32_t block, int thread) const {
    const int place = thread >> lane_bits_;
    Seat seat;
    seat.lane = thread & (lanes() - 1);
    seat.point.x = (tiles_across_.peel(block) << width_bits_) + (place & ((1 << width_bits_) - 1));
    seat.row = tiles_down_.peel(block) * tile_height_ + (place >> width_bits_);
    seat.is_taken = seat.point.x < width_ && seat.row < rows_;
    seat.point.z = seat.row;
    seat.point.y = height_.peel(seat.point.z);
    seat.channel_group = channel_groups_.peel(block);
    seat.point.n = block;
    return seat;
  }

 private:
  Divisor tiles_across_, tiles_down_, channel_groups_, height_;
  std::uint32_t width_, rows_, tile_height_;
  int lane_bits_, width_bits_;
  std::int64_t blocks_;
};

// Finds the window of input pixels that an output point reads.
struct Locator {
  sampling::CoordinateSource source;
  DType dtype;
  const void* coordinates;  // A grid or flow, or one sampling::Transform for each image.
  Volume volume;
  sampling::Axis<float> float_axes[3];
  sampling::Axis<double> double_axes[3];

  FOVEAL_DEVICE const sampling::Transform& transform(std::uint32_t n) const {
    return static_cast<const sampling::Transform*>(coordinates)[n];
  }

  template <class Weight, int kTaps, int kDims>
  FOVEAL_DEVICE sampling::Window<Weight, kTaps, kDims> window(const Point& point) const {
    if (dtype == DType::kFloat64) {
      double position[kDims];
      if (source >= sampling::CoordinateSource::kAffine) {
        const double pixel[] = {1.0 * point.x, 1.0 * point.y, 1.0 * point.z};
        const bool perspective = kDims == 2 && source == sampling::CoordinateSource::kPerspective;
        sampling::apply(transform(point.n), kDims, perspective, pixel, position);
      } else {
        read<double>(point, position);
      }
      return {position, double_axes};
    }
    float position[kDims];
    if (dtype == DType::kFloat32) {
      read<float>(point, position);
    } else if (dtype == DType::kFloat16) {
      read<Float16>(point, position);
    } else {
      read<BFloat16>(point, position);
    }
    return {position, float_axes};
  }

  // The point's coordinates in a grid or flow whose dtype is Stored.
  template <class Stored, class Real, int kDims>
  FOVEAL_DEVICE void read(const Point& point, Real (&position)[kDims]) const {
    const Stored* stored = static_cast<const Stored*>(coordinates) + volume.offset_of(point);
    const std::uint32_t pixel[] = {point.x, point.y, point.z};
    FOVEAL_UNROLL
    for (int axis = 0; axis < kDims; ++axis) {
      position[axis] = to_real<Real>(load(stored + axis * volume.channel_stride));
      if (source == sampling::CoordinateSource::kFlow)
        position[axis] += static_cast<Real>(pixel[axis]);
    }
  }
};

// A Locator, and the memory that it points into.
struct OwnedLocator {
  Locator locator;
  std::shared_ptr<void> memory;
};

OwnedLocator make_locator(const Stream& stream, const sampling::Sampler& sampler,
                          const TensorView& input, const TensorView& coordinates,
                          const Context& context);

// A linear window's corners, laid out for a loop over channels that has no branch.
template <class Weight, int kDims>
struct Corners {
  static constexpr int kCount = 1 << kDims;

  std::int64_t offset[kCount];
  Weight weight[kCount];
  bool inside[kCount];

  FOVEAL_DEVICE Corners(const sampling::Window<Weight, 2, kDims>& window, const Volume& image) {
    FOVEAL_UNROLL
    for (int corner = 0; corner < kCount; ++corner) {
      offset[corner] = 0;
      weight[corner] = 1;
      inside[corner] = true;
      FOVEAL_UNROLL
      for (int axis = 0; axis < kDims; ++axis) {
        const int tap = corner >> axis & 1;
        offset[corner] +=
            static_cast<std::uint32_t>(window.taps[axis].index[tap]) * image.strides[axis];
        weight[corner] *= window.taps[axis].weight[tap];
        inside[corner] &= window.taps[axis].index[tap] >= 0;
      }
    }
  }
};

// Whether a kernel should read the image with its channels last in memory: because they are, or
// because each pixel is read so often that repacking pays.
bool prefers_channels_last(const TensorView& image, const TensorView& output);

// Calls body.operator()<kTaps, kDims>() with the sampler's values.
template <class Body>
void visit_window_size(const sampling::Sampler& sampler, const Body& body) {
  const auto with_taps = [&]<int kTaps>() {
    sampler.dims == 2 ? body.template operator()<kTaps, 2>() : body.template operator()<kTaps, 3>();
  };
  if (sampler.mode == SampleMode::kNearest) return with_taps.template operator()<1>();
  if (sampler.mode == SampleMode::kBilinear) return with_taps.template operator()<2>();
  with_taps.template operator()<4>();
}

}  // namespace foveal::cuda
