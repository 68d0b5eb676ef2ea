// Each tile sums its pixels' gradients over the channels in order. For a matrix it then reduces
// them to one part, and the parts are added in order. The tiles do not depend on the threads.

#include "core/parallel.h"
#include "core/real.h"
#include "ops/grid_sample/gradients.h"
#include "ops/grid_sample/matrices.h"

namespace foveal::sampling {
namespace {

// A run's gradients by the positions, and what turns them into those by the coordinates.
template <class W>
struct RunGradients {
  const Windows<W>& windows;
  W* const* sums;

  W at(int axis, int i) const { return sums[axis][i] * windows.scale[axis][i]; }
};

template <class T, int kDims, class W>
void write_field(const RunGradients<W>& run, void* to) {
  T* __restrict out = static_cast<T*>(to);
  for (int i = 0; i < run.windows.count; ++i) {
    for (int axis = 0; axis < kDims; ++axis) out[i * kDims + axis] = to_element<T>(run.at(axis, i));
  }
}

template <int kDims, class W>
void add_to_transform(const RunGradients<W>& run, const Source& source, std::int64_t first,
                      Transform& total) {
  const std::int64_t row = first / source.width;
  const std::int64_t slice = row / source.height;
  double pixel[] = {double(first % source.width), double(row % source.height), double(slice)};
  const bool perspective = kDims == 2 && source.sampler.is_perspective();
  Transform sum;
  for (int i = 0; i < run.windows.count; ++i) {
    double gradient[3] = {};
    for (int axis = 0; axis < kDims; ++axis) gradient[axis] = run.at(axis, i);
    add_gradient(source.transform, kDims, perspective, pixel, gradient, sum);
    if (++pixel[0] < double(source.width)) continue;
    pixel[0] = 0;
    if (++pixel[1] < double(source.height)) continue;
    pixel[1] = 0;
    ++pixel[2];
  }
  total += sum;
}

template <class W>
class CoordinatesGradient {
 public:
  CoordinatesGradient(const SampleBackwardPlan& plan, const Sources& sources)
      : plan_(plan),
        sources_(sources),
        dims_(plan.sampler.dims),
        groups_(plane_groups(plan.input.size(1), pixel_count(plan.grad_output))),
        tiling_(plan.grad_output, plan.input.size(1) > 64 ? 2048 : 8192),
        lattice_(lattice_of(plan.input, plan.sampler)),
        kernel_(differentiate_kernel<W>(tap_count(plan.sampler.mode), dims_)),
        write_field_(visit_float_dtype(plan.grad_coordinates->dtype(), [&]<class T>() {
          return dims_ == 2 ? write_field<T, 2, W> : write_field<T, 3, W>;
        })) {}

  void run(const Context& context) const {
    const std::int64_t count = plan_.input.size(0) * tiling_.count();
    const Scratch<Transform> parts(context, plan_.sampler.has_matrix() ? count : 0);
    const double nanoseconds = static_cast<double>(tiling_.max_pixels()) *
                               nanoseconds_per_pixel(plan_.sampler, 2 * plan_.input.size(1));
    parallel_tasks(context, count, nanoseconds, [&](TaskQueue& queue) {
      Locator<W> locator(sources_, plan_.sampler, true, tiling_.pixels_ahead(), context);
      const Scratch<W> sums(context, dims_ * sums_stride());
      Poller poller(plan_.op, context);
      while (const auto task = queue.next()) {
        poller.before_work(nanoseconds);
        const Transform part = differentiate_tile(
            *task / tiling_.count(), tiling_[*task % tiling_.count()], locator, sums.data());
        if (plan_.sampler.has_matrix()) parts[*task] = part;
      }
    });
    if (plan_.sampler.has_matrix()) write_matrix_gradients(plan_, parts.span());
  }

 private:
  static constexpr std::int64_t kBytes = sizeof(W);

  // Only a tile's last run, or the runs of a narrower tile, can end within a vector.
  std::int64_t sums_stride() const { return round_up(tiling_.max_pixels(), kMaxLanes); }

  // Writes the gradient of a grid or flow, or returns that of the transform.
  Transform differentiate_tile(std::int64_t n, const Tile& tile, Locator<W>& locator,
                               W* sums) const {
    const Source& source = locator.select_image(n);
    const MutableTensorView& field = *plan_.grad_coordinates;
    Differentiation<W> task{.input_channel_stride = plan_.input.byte_strides()[1] / kBytes,
                            .grad_channel_stride = plan_.grad_output.byte_strides()[1] / kBytes,
                            .fill = static_cast<W>(plan_.sampler.fill),
                            .ahead = bytes_ahead(lattice_, dims_, sizeof(W)),
                            .run_ahead = tiling_.pixels_ahead() * kBytes};
    Transform total;
    for (std::int64_t group = 0; group < groups_.count(); ++group) {
      const auto plane = [&](const TensorView& image) {
        return image.data<W>() + plane_offset(image, n, groups_.begin(group)) / kBytes;
      };
      task.input = plane(plan_.input);
      task.channels = groups_.width(group);
      const W* gradients = plane(plan_.grad_output);
      std::int64_t place = 0;
      tile.for_each_run([&](std::int64_t pixel, int count, std::int64_t /*index*/) {
        const std::int64_t room = round_up(count, kMaxLanes);
        for (int axis = 0; axis < dims_; ++axis) {
          task.sums[axis] = sums + axis * sums_stride() + place;
          if (group == 0) std::fill_n(task.sums[axis], room, W(0));
        }
        if (groups_.count() > 1) place += room;
        task.grad_output = gradients + pixel;
        const RunGradients<W> run{locator.locate(lattice_, pixel, count), task.sums};
        kernel_(run.windows, lattice_, task);
        if (group + 1 < groups_.count()) return;
        if (plan_.sampler.has_matrix()) {
          (dims_ == 2 ? add_to_transform<2, W> : add_to_transform<3, W>)(run, source, pixel, total);
        } else {
          const std::int64_t offset = pixel * dims_ * size_of(field.dtype());
          write_field_(run, field.data<std::byte>() + n * field.byte_strides()[0] + offset);
        }
      });
    }
    return total;
  }

  const SampleBackwardPlan& plan_;
  const Sources& sources_;
  int dims_;
  Groups groups_;
  Tiling tiling_;
  Lattice lattice_;
  DifferentiateKernel<W> kernel_;
  void (*write_field_)(const RunGradients<W>&, void*);
};

}  // namespace

template <class W>
void write_coordinates_gradient(const SampleBackwardPlan& plan, const Sources& sources,
                                const Context& context) {
  CoordinatesGradient<W>(plan, sources).run(context);
}

template void write_coordinates_gradient<float>(const SampleBackwardPlan&, const Sources&,
                                                const Context&);
template void write_coordinates_gradient<double>(const SampleBackwardPlan&, const Sources&,
                                                 const Context&);

}  // namespace foveal::sampling
