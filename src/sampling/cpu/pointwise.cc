#include "sampling/cpu/pointwise.h"

#include <array>
#include <cstring>

#include "core/parallel.h"
#include "core/scratch.h"
#include "sampling/cpu/matrices.h"
#include "sampling/window.h"

namespace foveal::sampling {
namespace {

using Triple = std::array<std::int64_t, 3>;  // (x, y, z)

constexpr std::int64_t kPixelsPerTask = 4096;
constexpr double kNanosecondsPerValue = 20;

// The byte offset of a pixel in a view whose x axis is `x_axis`.
std::int64_t offset_of(const TensorView& view, int x_axis, std::int64_t n, const Triple& pixel) {
  const Strides& strides = view.byte_strides();
  return n * strides[0] + pixel[0] * strides[x_axis] + pixel[1] * strides[x_axis - 1] +
         pixel[2] * strides[x_axis - 2];
}

Triple spatial_strides(const TensorView& image) {
  return {image.byte_strides()[4], image.byte_strides()[3], image.byte_strides()[2]};
}

// Finds the windows of one image's output pixels.
template <class Real, int kTaps, int kDims>
class Walker {
 public:
  using PointWindow = Window<double, kTaps, kDims>;

  template <class Plan>
  Walker(const Plan& plan, const Shape& output, std::int64_t n)
      : sampler_(plan.sampler), coordinates_(plan.coordinates), output_(output), n_(n) {
    if (sampler_.has_matrix()) transform_ = transform_of(sampler_, coordinates_, n);
    for (int axis = 0; axis < kDims; ++axis) {
      axes_[axis] = {plan.input.size(4 - axis), sampler_.padding, sampler_.align_corners,
                     sampler_.normalized, sampler_.dims};
    }
  }

  const Transform& transform() const { return transform_; }

  // Calls visit(pixel, window) for the pixels from `begin` to `end` in C order.
  void walk(std::int64_t begin, std::int64_t end,
            FunctionRef<void(const Triple&, const PointWindow&)> visit) const {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t row = i / output_[4];
      const Triple pixel = {i % output_[4], row % output_[3], row / output_[3]};
      visit(pixel, PointWindow(position_of(pixel).data(), axes_));
    }
  }

 private:
  std::array<Real, kDims> position_of(const Triple& pixel) const {
    std::array<Real, kDims> position{};
    if (sampler_.has_matrix()) {
      const double at[] = {double(pixel[0]), double(pixel[1]), double(pixel[2])};
      if constexpr (std::is_same_v<Real, double>) {
        apply(transform_, kDims, sampler_.is_perspective(), at, position.data());
      }
      return position;
    }
    const std::byte* entry = coordinates_.data<std::byte>() + offset_of(coordinates_, 3, n_, pixel);
    for (int axis = 0; axis < kDims; ++axis, entry += coordinates_.byte_strides()[4]) {
      position[axis] = static_cast<Real>(load_element(entry, coordinates_.dtype()));
      if (sampler_.source == CoordinateSource::kFlow) position[axis] += Real(pixel[axis]);
    }
    return position;
  }

  const Sampler& sampler_;
  const TensorView& coordinates_;
  const Shape& output_;
  std::int64_t n_;
  Transform transform_;
  Axis<Real> axes_[kDims];
};

// Calls body<Walker>() for the plan's kind of walker.
template <class Plan, class Body>
void with_walker(const Plan& plan, const Body& body) {
  const Sampler& sampler = plan.sampler;
  const auto with_taps = [&]<class Real, int kDims>() {
    const int taps = tap_count(sampler.mode);
    if (taps == 1) return body.template operator()<Walker<Real, 1, kDims>>();
    if (taps == 2) return body.template operator()<Walker<Real, 2, kDims>>();
    return body.template operator()<Walker<Real, 4, kDims>>();
  };
  const auto with_dims = [&]<class Real>() {
    if (sampler.dims == 2) return with_taps.template operator()<Real, 2>();
    return with_taps.template operator()<Real, 3>();
  };
  if (sampler.has_matrix() || plan.coordinates.dtype() == DType::kFloat64) {
    return with_dims.template operator()<double>();
  }
  with_dims.template operator()<float>();
}

std::int64_t pixel_count(const Shape& image) { return image[2] * image[3] * image[4]; }

// Calls body(task, n, begin, end) for each block of each image's pixels.
void for_each_block(
    std::string_view op, const Shape& output, const Context& context,
    FunctionRef<void(std::int64_t, std::int64_t, std::int64_t, std::int64_t)> body) {
  const std::int64_t pixels = pixel_count(output);
  const std::int64_t blocks = divide_up(pixels, kPixelsPerTask);
  const auto values = static_cast<double>(std::min(pixels, kPixelsPerTask) * output[1]);
  parallel_tasks(context, output[0] * blocks, values * kNanosecondsPerValue, [&](TaskQueue& queue) {
    while (const auto task = queue.next()) {
      check_interrupted(op, context);
      const std::int64_t begin = *task % blocks * kPixelsPerTask;
      body(*task, *task / blocks, begin, std::min(pixels, begin + kPixelsPerTask));
    }
  });
}

template <class PointWindow>
void sample_pixel(const SamplePlan& plan, std::int64_t n, const Triple& pixel,
                  const PointWindow& window) {
  const DType dtype = plan.input.dtype();
  const Triple strides = spatial_strides(plan.input);
  for (std::int64_t c = 0; c < plan.input.size(1); ++c) {
    const std::byte* plane = plan.input.data<std::byte>() + offset_of(plan.input, 4, n, {}) +
                             c * plan.input.byte_strides()[1];
    std::byte* out = plan.output.data<std::byte>() + offset_of(plan.output, 4, n, pixel) +
                     c * plan.output.byte_strides()[1];
    if (plan.sampler.mode == SampleMode::kNearest && !window.outside()) {
      // A double does not hold every label.
      window.for_each_tap(strides.data(), [&](std::int64_t offset, double /*weight*/) {
        std::memcpy(out, plane + offset, static_cast<std::size_t>(size_of(dtype)));
      });
    } else {
      const auto load = [&](std::int64_t offset) { return load_element(plane + offset, dtype); };
      store_element(window.blend(strides.data(), plan.sampler.fill, load), out, dtype);
    }
  }
}

double grad_output_at(const SampleBackwardPlan& plan, std::int64_t n, std::int64_t c,
                      const Triple& pixel) {
  const TensorView& view = plan.grad_output;
  return load_element(
      view.data<std::byte>() + offset_of(view, 4, n, pixel) + c * view.byte_strides()[1],
      view.dtype());
}

template <class Walker>
void scatter_plane(const SampleBackwardPlan& plan, std::int64_t n, std::int64_t c) {
  const MutableTensorView& sums = *plan.grad_input;
  const Triple strides = spatial_strides(sums);
  std::byte* plane =
      sums.data<std::byte>() + offset_of(sums, 4, n, {}) + c * sums.byte_strides()[1];
  const Shape& output = plan.grad_output.shape();
  Walker(plan, output, n)
      .walk(0, pixel_count(output), [&](const Triple& pixel, const auto& window) {
        const double gradient = grad_output_at(plan, n, c, pixel);
        window.for_each_tap(strides.data(), [&](std::int64_t offset, double weight) {
          const double sum = load_element(plane + offset, sums.dtype()) + weight * gradient;
          store_element(sum, plane + offset, sums.dtype());
        });
      });
}

template <class PointWindow>
std::array<double, 3> position_gradient(const SampleBackwardPlan& plan, std::int64_t n,
                                        const Triple& pixel, const PointWindow& window) {
  std::array<double, 3> gradient{};
  if (plan.sampler.mode == SampleMode::kNearest || window.outside()) return gradient;
  const TensorView& input = plan.input;
  for (std::int64_t c = 0; c < input.size(1); ++c) {
    const std::byte* plane =
        input.data<std::byte>() + offset_of(input, 4, n, {}) + c * input.byte_strides()[1];
    const auto load = [&](std::int64_t at) { return load_element(plane + at, input.dtype()); };
    double derivatives[3] = {};
    window.differentiate(spatial_strides(input).data(), plan.sampler.fill, load, derivatives);
    const double factor = grad_output_at(plan, n, c, pixel);
    for (int axis = 0; axis < 3; ++axis) gradient[axis] += factor * derivatives[axis];
  }
  return gradient;
}

// Writes the gradient of a grid or flow, or returns that of the transform.
template <class Walker>
Transform differentiate_block(const SampleBackwardPlan& plan, std::int64_t n, std::int64_t begin,
                              std::int64_t end) {
  const Sampler& sampler = plan.sampler;
  const MutableTensorView& field = *plan.grad_coordinates;
  const Walker walker(plan, plan.grad_output.shape(), n);
  Transform sum;
  walker.walk(begin, end, [&](const Triple& pixel, const auto& window) {
    const std::array<double, 3> gradient = position_gradient(plan, n, pixel, window);
    if (sampler.has_matrix()) {
      const double at[] = {double(pixel[0]), double(pixel[1]), double(pixel[2])};
      return add_gradient(walker.transform(), sampler.dims, sampler.is_perspective(), at,
                          gradient.data(), sum);
    }
    std::byte* out = field.data<std::byte>() + offset_of(field, 3, n, pixel);
    for (int axis = 0; axis < sampler.dims; ++axis) {
      store_element(gradient[axis], out + axis * size_of(field.dtype()), field.dtype());
    }
  });
  return sum;
}

}  // namespace

void sample_pointwise(const SamplePlan& plan, const Context& context) {
  const Shape& output = plan.output.shape();
  for_each_block(plan.op, output, context, [&](auto /*task*/, auto n, auto begin, auto end) {
    with_walker(plan, [&]<class Walker>() {
      Walker(plan, output, n).walk(begin, end, [&](const Triple& pixel, const auto& window) {
        sample_pixel(plan, n, pixel, window);
      });
    });
  });
}

void sample_backward_pointwise(const SampleBackwardPlan& plan, const Context& context) {
  const Shape& output = plan.grad_output.shape();
  if (plan.grad_input) {
    std::memset(plan.grad_input->data(), 0,
                static_cast<std::size_t>(plan.grad_input->byte_count()));
    const double nanoseconds = static_cast<double>(pixel_count(output)) * kNanosecondsPerValue;
    parallel_tasks(context, output[0] * output[1], nanoseconds, [&](TaskQueue& queue) {
      while (const auto plane = queue.next()) {
        check_interrupted(plan.op, context);
        with_walker(plan, [&]<class Walker>() {
          scatter_plane<Walker>(plan, *plane / output[1], *plane % output[1]);
        });
      }
    });
  }
  if (plan.grad_coordinates) {
    const Scratch<Transform> sums(context,
                                  output[0] * divide_up(pixel_count(output), kPixelsPerTask));
    for_each_block(plan.op, output, context, [&](auto task, auto n, auto begin, auto end) {
      with_walker(plan, [&]<class Walker>() {
        sums[task] = differentiate_block<Walker>(plan, n, begin, end);
      });
    });
    if (plan.sampler.has_matrix()) write_matrix_gradients(plan, sums.span());
  }
}

}  // namespace foveal::sampling
