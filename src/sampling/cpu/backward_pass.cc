// Both gradients come from one walk over the output, so each run is located and read only once.

#include "sampling/cpu/backward_pass.h"

#include "sampling/cpu/coordinates_gradient.h"
#include "sampling/cpu/input_gradient.h"
#include "sampling/cpu/packing.h"

namespace foveal::sampling {
namespace {

// Gives each run's part of grad_output the form that the kernels take.
template <class W>
class GradientReader {
 public:
  GradientReader(const TensorView& grad_output, const BackwardSplit& split, const Context& context)
      : grad_output_(grad_output),
        context_(serial(context)),
        packs_(split.packs),
        pixel_bytes_(*pixel_stride(grad_output)),
        pixels_ahead_(split.tiling.pixels_ahead()) {
    if (!packs_ && pixel_bytes_ == sizeof(W)) return;
    const std::int64_t pixels = std::min<std::int64_t>(pixel_count(grad_output), kRunPixels);
    staging_ = {context, pixels * packed_width(split.groups.max_width())};
  }

  RunGradients<W> read(const Part& part, std::int64_t pixel, int count) const {
    const std::byte* data = grad_output_.data<std::byte>() + pixel * pixel_bytes_ +
                            plane_offset(grad_output_, part.image, part.channel);
    const std::int64_t channel_bytes = grad_output_.byte_strides()[1];
    if (packs_) {
      const Stretch stretch{data, dtype_of<W>(), part.channels, channel_bytes, count, pixel_bytes_};
      pack_stretch(staging_.data(), stretch, context_);
      return {.data = staging_.data(), .sweep = stretch.sweep(pixels_ahead_)};
    }
    if (pixel_bytes_ == sizeof(W)) {
      return {reinterpret_cast<const W*>(data), channel_bytes / pixel_bytes_,
              pixels_ahead_ * pixel_bytes_};
    }
    W* to = staging_.data();
    for (std::int64_t c = 0; c < part.channels; ++c) {
      const std::byte* plane = data + c * channel_bytes;
      for (int i = 0; i < count; ++i) *to++ = *reinterpret_cast<const W*>(plane + i * pixel_bytes_);
    }
    return {staging_.data(), count, 0};
  }

 private:
  const TensorView& grad_output_;
  Context context_;
  bool packs_;
  std::int64_t pixel_bytes_;
  std::int64_t pixels_ahead_;
  Scratch<W> staging_;
};

template <class W>
class BackwardPass {
 public:
  BackwardPass(const SampleBackwardPlan& plan, const Context& context)
      : plan_(plan),
        context_(context),
        sources_(plan.sampler, plan.coordinates, plan.grad_output, context),
        split_(plan, context.executor->concurrency()),
        nanoseconds_per_tile_(split_.nanoseconds_per_group / double(split_.tiling.count())) {
    if (plan.grad_coordinates) by_coordinates_.emplace(plan, split_, context);
    if (plan.grad_input) InputGradient<W>::prepare(plan, split_, context);
    if (plan.grad_input && split_.shares > 2) find_reaches();
  }

  void run() const {
    const double nanoseconds = split_.nanoseconds_per_group / double(split_.shares);
    run_steps(
        context_, split_.tasks, nanoseconds, [&] { return Worker(*this); },
        [&](Worker& worker, std::int64_t task) { run_part(split_[task], worker); });
    if (by_coordinates_) by_coordinates_->finish();
  }

 private:
  struct Worker {
    explicit Worker(const BackwardPass& pass)
        : locator(pass.make_locator(pass.by_coordinates_.has_value())),
          reader(pass.plan_.grad_output, pass.split_, pass.context_),
          poller(pass.plan_.op, pass.context_) {
      if (pass.plan_.grad_input) by_input.emplace(pass.plan_, pass.split_, pass.context_);
      if (pass.by_coordinates_) by_coordinates.emplace(*pass.by_coordinates_);
    }

    Locator<W> locator;
    GradientReader<W> reader;
    Poller poller;
    std::optional<InputGradient<W>> by_input;
    std::optional<typename CoordinatesGradient<W>::Worker> by_coordinates;
  };

  Locator<W> make_locator(bool with_derivatives) const {
    return {sources_, plan_.sampler, with_derivatives, split_.tiling.pixels_ahead(), context_};
  }

  // Without these, each band would locate every tile only to find that most of them miss it.
  void find_reaches() {
    const Tiling& tiling = split_.tiling;
    const Lattice lattice = lattice_of(*plan_.grad_input, plan_.sampler);
    reaches_ = {context_, plan_.input.size(0) * tiling.count()};
    const auto measure = [&](Locator<W>& locator, std::int64_t step) {
      locator.select_image(step / tiling.count());
      Reach all;
      tiling[step % tiling.count()].for_each_run(
          [&](std::int64_t pixel, int count, auto /*index*/) {
            const Reach run = locator.locate(lattice, pixel, count).reach;
            all = {std::min(all.begin, run.begin), std::max(all.end, run.end)};
          });
      reaches_[step] = all;
    };
    run_steps(
        context_, reaches_.size(), double(tiling.max_pixels()), [&] { return make_locator(false); },
        measure);
  }

  bool may_reach(const Lattice& band, std::int64_t image, std::int64_t tile) const {
    if (reaches_.size() == 0) return true;
    const Reach& reach = reaches_[image * split_.tiling.count() + tile];
    const int axis = plan_.sampler.dims - 1;
    return reach.begin < band.end[axis] && reach.end > band.begin[axis];
  }

  void run_part(const Part& part, Worker& worker) const {
    auto& by_input = worker.by_input;
    auto& by_coordinates = worker.by_coordinates;
    const Source& source = worker.locator.select_image(part.image);
    if (by_input) by_input->begin(part);
    if (by_coordinates) by_coordinates->begin(part);

    const std::int64_t tiles = split_.tiling.count();
    for (std::int64_t tile = 0; tile < tiles; ++tile) {
      const bool differentiates = by_coordinates && tile * split_.shares >= part.share * tiles &&
                                  tile * split_.shares < (part.share + 1) * tiles;
      const bool scatters = by_input && may_reach(by_input->lattice(), part.image, tile);
      if (!differentiates && !scatters) continue;
      worker.poller.before_work(nanoseconds_per_tile_);
      const Lattice& lattice = differentiates ? by_coordinates->lattice() : by_input->lattice();
      split_.tiling[tile].for_each_run([&](std::int64_t pixel, int count, std::int64_t /*index*/) {
        Windows<W>& windows = worker.locator.locate(lattice, pixel, count);
        if (!differentiates && windows.all_outside()) return;
        const RunGradients<W> gradients = worker.reader.read(part, pixel, count);
        if (differentiates) by_coordinates->add(windows, gradients, source, tile, pixel);
        if (scatters) by_input->add(windows, lattice, gradients);
      });
    }
    if (by_input) by_input->finish();
  }

  const SampleBackwardPlan& plan_;
  const Context& context_;
  Sources sources_;
  BackwardSplit split_;
  double nanoseconds_per_tile_;
  std::optional<CoordinatesGradient<W>> by_coordinates_;
  Scratch<Reach> reaches_;  // Of each image's tiles, along the layers' axis.
};

}  // namespace

template <class W>
void write_gradients(const SampleBackwardPlan& plan, const Context& context) {
  BackwardPass<W>(plan, context).run();
}

template void write_gradients<float>(const SampleBackwardPlan&, const Context&);
template void write_gradients<double>(const SampleBackwardPlan&, const Context&);

}  // namespace foveal::sampling
