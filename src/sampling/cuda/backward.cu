#include <algorithm>
#include <cmath>
#include <optional>

#include "core/visit_dtype.h"
#include "sampling/cuda/gradient_sum.h"
#include "sampling/cuda/points.h"
#include "sampling/cuda/transform_sum.h"

namespace foveal::cuda {
namespace {

// Where the gradient by each point's coordinates goes: a C-contiguous [N, D, H, W, dims].
struct PointGradients {
  void* data;  // Null if they are not wanted.
  DType dtype;
  Volume volume;

  template <class Weight>
  FOVEAL_DEVICE void write(const Point& point, int axis, Weight value) const {
    const std::int64_t at = volume.offset_of(point) + axis;
    if (dtype == DType::kFloat32) {
      static_cast<float*>(data)[at] = static_cast<float>(value);
    } else if (dtype == DType::kFloat64) {
      static_cast<double*>(data)[at] = value;
    } else if (dtype == DType::kFloat16) {
      static_cast<Float16*>(data)[at] = Float16(static_cast<float>(value));
    } else {
      static_cast<BFloat16*>(data)[at] = BFloat16(static_cast<float>(value));
    }
  }
};

// A point's lanes take its channels in turn. The input and the sums of its gradient lie in memory
// in the same order, so one set of offsets serves both.
template <class T, int kTaps, int kDims>
struct SampleBackward {
  static constexpr int kThreads = kSamplingThreads;
  // Left to itself, the compiler would spill this.
  static constexpr int kResidentBlocks = kIsBlackwell && kTaps == 4 && kDims == 3 && sizeof(T) == 8;
  using Weight = RealOf<T>;
  using Window = sampling::Window<Weight, kTaps, kDims>;
  struct Shared {
    Weight derivatives[kDims][kThreads];
  };

  Tiling tiling;
  Locator locator;
  const T* input;
  Volume image;
  const T* grad_output;
  Volume grads;
  Accumulator<Weight> grad_input;
  PointGradients grad_points;
  int channels;
  Weight fill;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    block.each_thread([&](int thread) {
      const Tiling::Seat seat = tiling.seat(block.index, thread);
      Weight derivatives[kDims] = {};
      if (seat.is_taken) {
        const Window window = locator.window<Weight, kTaps, kDims>(seat.point);
        if (!window.outside()) differentiate(window, seat, derivatives);
      }
      FOVEAL_UNROLL
      for (int axis = 0; axis < kDims; ++axis) shared.derivatives[axis][thread] = derivatives[axis];
    });
    if (grad_points.data == nullptr) return;
    tiling.lanes() > 1 ? block.barrier() : block.skip_barrier();
    block.each_thread([&](int thread) {
      const Tiling::Seat seat = tiling.seat(block.index, thread);
      if (!seat.is_taken || seat.lane != 0) return;
      FOVEAL_UNROLL
      for (int axis = 0; axis < kDims; ++axis) {
        Weight sum = 0;
        FOVEAL_NO_UNROLL
        for (int lane = 0; lane < tiling.lanes(); ++lane)
          sum += shared.derivatives[axis][thread + lane];
        grad_points.write(seat.point, axis, sum);
      }
    });
  }

 private:
  // Calls body(the offset of the channel's first pixel, its value of grad_output).
  template <class Body>
  FOVEAL_DEVICE void for_own_channels(const Tiling::Seat& seat, const Body& body) const {
    const T* grad = grad_output + grads.offset_of(seat.point) + seat.lane * grads.channel_stride;
    std::int64_t plane = seat.point.n * image.batch_stride + seat.lane * image.channel_stride;
    FOVEAL_NO_UNROLL
    for (int left = tiling.share_of(channels, seat.lane); left > 0; --left) {
      body(plane, to_real<Weight>(load(grad)));
      grad += tiling.lanes() * grads.channel_stride;
      plane += tiling.lanes() * image.channel_stride;
    }
  }

  FOVEAL_DEVICE void differentiate(const Window& window, const Tiling::Seat& seat,
                                   Weight* derivatives) const requires(kTaps != 2) {
    const double scale = grad_input.scale();
    for_own_channels(seat, [&](std::int64_t plane, Weight grad) {
      if (grad_input.floating != nullptr) {
        window.for_each_tap(image.strides, [&](std::int64_t offset, Weight weight) {
          grad_input.add(plane + offset, weight * grad, scale);
        });
      }
      if (kTaps == 1 || grad_points.data == nullptr) return;
      const auto read = [&](std::int64_t at) { return to_real<Weight>(load(input + plane + at)); };
      Weight own[kDims];
      window.differentiate(image.strides, fill, read, own);
      FOVEAL_UNROLL
      for (int axis = 0; axis < kDims; ++axis)
        derivatives[axis] = std::fma(grad, own[axis], derivatives[axis]);
    });
  }

  // Sums each corner's value over the channels first, so that the derivatives are applied only
  // once. The values are taken relative to one corner, which the derivatives cannot see, to lose
  // less to rounding.
  FOVEAL_DEVICE void differentiate(const Window& window, const Tiling::Seat& seat,
                                   Weight* derivatives) const requires(kTaps == 2) {
    constexpr int kCorners = 1 << kDims;
    const Corners<Weight, kDims> corners(window, image);
    const double scale = grad_input.scale();
    Weight rises[kCorners] = {};
    for_own_channels(seat, [&](std::int64_t plane, Weight grad) {
      if (grad_points.data != nullptr) {
        Weight values[kCorners];
        FOVEAL_UNROLL
        for (int k = 0; k < kCorners; ++k) {
          const T value = load_if(corners.inside[k], input + plane + corners.offset[k]);
          values[k] = corners.inside[k] ? to_real<Weight>(value) : fill;
        }
        FOVEAL_UNROLL
        for (int k = 1; k < kCorners; ++k)
          rises[k] = std::fma(grad, values[k] - values[0], rises[k]);
      }
      if (grad_input.floating == nullptr) return;
      FOVEAL_UNROLL
      for (int k = 0; k < kCorners; ++k) {
        if (corners.inside[k])
          grad_input.add(plane + corners.offset[k], corners.weight[k] * grad, scale);
      }
    });
    FOVEAL_UNROLL
    for (int axis = 0; axis < kDims; ++axis) {
      FOVEAL_UNROLL
      for (int k = 1; k < kCorners; ++k) {
        Weight term = rises[k];
        FOVEAL_UNROLL
        for (int other = 0; other < kDims; ++other) {
          const auto& taps = window.taps[other];
          term *= other == axis ? taps.derivative[k >> other & 1] : taps.weight[k >> other & 1];
        }
        derivatives[axis] += term;
      }
    }
  }
};

// One point's share of a matrix's gradient. A shared matrix has the points of the whole batch.
template <class Weight, int kDims>
struct AddPointGradient {
  const sampling::Transform* transforms;
  const Weight* point_gradients;
  std::int64_t points, depth, height, width;
  bool perspective;

  FOVEAL_DEVICE void operator()(std::int64_t matrix, std::int64_t point,
                                sampling::Transform& sum) const {
    const Weight* stored = point_gradients + (matrix * points + point) * kDims;
    const double gradient[] = {stored[0], stored[1], stored[kDims - 1]};
    const std::int64_t row = point / width;
    const double pixel[] = {1.0 * (point % width), 1.0 * (row % height),
                            1.0 * (row / height % depth)};
    sampling::add_gradient(transforms[matrix], kDims, kDims == 2 && perspective, pixel, gradient,
                           sum);
  }
};

struct WriteMatrixGradient {
  const sampling::Transform* transforms;
  const sampling::Transform* sums;
  bool inverted;
  std::byte* result;
  DType dtype;
  int rows, columns;

  FOVEAL_DEVICE void operator()(std::int64_t n) const {
    sampling::store_transform(
        inverted ? sampling::gradient_before_inversion(transforms[n], sums[n]) : sums[n],
        result + n * rows * columns * size_of(dtype), dtype, rows, columns);
  }
};

template <class Weight, int kDims>
void sum_matrix_gradient(const Stream& stream, const sampling::SampleBackwardPlan& plan,
                         const Locator& locator, const TensorView& point_gradients,
                         const Context& context) {
  const MutableTensorView& result = *plan.grad_coordinates;
  const auto* transforms = static_cast<const sampling::Transform*>(locator.coordinates);
  const std::int64_t points = point_gradients.element_count() / kDims / result.size(0);
  const auto sums = sum_transforms(
      stream, result.size(0), points,
      AddPointGradient<Weight, kDims>{transforms, point_gradients.data<Weight>(), points,
                                      point_gradients.size(1), point_gradients.size(2),
                                      point_gradients.size(3), plan.sampler.is_perspective()},
      context);
  launch_for_each(
      stream, result.size(0),
      WriteMatrixGradient{transforms, sums.data(), plan.sampler.invert, result.data<std::byte>(),
                          result.dtype(), static_cast<int>(result.size(1)),
                          static_cast<int>(result.size(2))});
}

template <class T, int kTaps, int kDims>
void differentiate(const Stream& stream, const sampling::SampleBackwardPlan& plan,
                   const Context& context) {
  using Weight = RealOf<T>;
  const OwnedLocator owned =
      make_locator(stream, plan.sampler, plan.input, plan.coordinates, context);
  const AlignedView grad_output(plan.grad_output, context);
  const std::int64_t channels = grad_output.size(1);

  const bool channels_last =
      plan.input.stride(1) == 1 || prefers_channels_last(plan.input, grad_output);
  const int lanes = channels_last && channels >= 8 ? 8 : 1;
  SampleBackward<T, kTaps, kDims> kernel{.tiling = Tiling(stream, grad_output, lanes, 1),
                                         .locator = owned.locator,
                                         .image = Volume(dense_strides(plan.input, channels_last)),
                                         .grad_output = grad_output.data<T>(),
                                         .grads = Volume(grad_output),
                                         .channels = static_cast<int>(channels),
                                         .fill = static_cast<Weight>(plan.sampler.fill)};

  std::optional<GradientSum> grad_input;
  if (plan.grad_input) {
    // The magnitudes of a point's cubic weights add up to 1.375 per axis.
    const std::int64_t total_weight =
        3 * (grad_output.element_count() / grad_output.size(0) / channels);
    grad_input.emplace(stream, arranged(*plan.grad_input, channels_last), grad_output, total_weight,
                       plan.deterministic, context);
    kernel.grad_input = grad_input->accumulator<Weight>();
  }
  std::optional<DenseView> input;
  std::optional<Tensor> grad_points;
  if (plan.grad_coordinates) {
    kernel.input = input.emplace(arranged(plan.input, channels_last), context).data<T>();
    const Shape shape = {grad_output.size(0), grad_output.size(2), grad_output.size(3),
                         grad_output.size(4), kDims};
    grad_points =
        plan.sampler.has_matrix()
            ? scratch_tensor(context, shape, kDType<Weight>, stream.device())
            : Tensor({plan.grad_coordinates->data(), plan.grad_coordinates->dtype(), shape},
                     nullptr);
    kernel.grad_points = {grad_points->data(), grad_points->dtype(),
                          Volume(as_image(*grad_points))};
  }

  launch(stream, kernel.tiling.blocks(), kernel);
  if (grad_input) grad_input->finish();
  if (grad_points && plan.sampler.has_matrix()) {
    sum_matrix_gradient<Weight, kDims>(stream, plan, owned.locator, *grad_points, context);
  }
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::sampling {

void sample_backward_cuda(const SampleBackwardPlan& plan, const Context& context) {
  const cuda::Stream stream(plan.op, plan.input.device(), context);
  if (plan.grad_output.empty()) {
    for (const auto& gradient : {plan.grad_input, plan.grad_coordinates}) {
      if (gradient) stream.zero(gradient->data(), static_cast<std::size_t>(gradient->byte_count()));
    }
    return;
  }
  cuda::visit_window_size(plan.sampler, [&]<int kTaps, int kDims>() {
    visit_dtype<float, Float16, BFloat16, double>(plan.input.dtype(), [&]<class T>() {
      cuda::differentiate<T, kTaps, kDims>(stream, plan, context);
    });
  });
}

}  // namespace foveal::sampling
