// Every pixel of the gradient is summed by one task, in one fixed order of the output. A task has
// some channels of one image and, if that makes too few tasks, a band of its rows or slices. How
// the work is split then changes no sum.

#include <utility>

#include "core/parallel.h"
#include "layout/copy.h"
#include "ops/grid_sample/gradients.h"

namespace foveal::sampling {
namespace {

constexpr std::int64_t kStagedPixels = std::int64_t{4} * kRunPixels;

template <class W>
class InputGradient {
 public:
  InputGradient(const SampleBackwardPlan& plan, const Sources& sources, const Context& context)
      : plan_(plan),
        sources_(sources),
        context_(context),
        result_(*plan.grad_input),
        samples_(pixel_count(plan.grad_output)),
        grad_pixel_stride_(*pixel_stride(plan.grad_output) / kBytes),
        is_channels_last_(pixel_stride(result_) != kBytes),
        lattice_(lattice_of(result_, plan.sampler)),
        band_axis_(plan.sampler.dims - 1),
        pack_width_(choose_pack_width()),
        groups_(result_.size(1), pack_width_ > 0 ? pack_width_ : planes_per_task()),
        bands_(choose_bands()),
        kernel_(
            scatter_kernel<W>(tap_count(plan.sampler.mode), plan.sampler.dims, pack_width_ > 0)) {}

  void run() const {
    const std::int64_t count = result_.size(0) * groups_.count() * bands_;
    parallel_tasks(
        context_, count, nanoseconds_per_group() / double(bands_), [&](TaskQueue& queue) {
          Locator<W> locator(sources_, plan_.sampler, false, kRunPixels, context_);
          Poller poller(plan_.op, context_);
          Scratch<W> sums;
          Scratch<W> staging;
          if (pack_width_ > 0) {
            sums = {context_, divide_up(layers(), bands_) * layer_pixels() * pack_width_};
            staging = {context_, std::min(samples_, kStagedPixels) * pack_width_};
            std::fill(staging.begin(), staging.end(),
                      W(0));  // For the lanes past the last channel.
          }
          while (const auto task = queue.next()) {
            const std::int64_t band = *task % bands_;
            const std::int64_t group = *task / bands_ % groups_.count();
            const Part part = {*task / bands_ / groups_.count(), groups_.begin(group),
                               groups_.width(group), layers() * band / bands_,
                               layers() * (band + 1) / bands_};
            locator.select_image(part.image);
            if (pack_width_ > 0) {
              sum_packed(part, locator, poller, sums.data(), staging.data());
            } else {
              sum_in_place(part, locator, poller);
            }
          }
        });
  }

 private:
  static constexpr std::int64_t kBytes = sizeof(W);

  struct Part {
    std::int64_t image, channel, channels;
    std::int64_t begin, end;  // The band's layers: rows in 2-D, slices in 3-D.
  };

  std::int64_t layers() const { return result_.size(4 - band_axis_); }
  std::int64_t layer_pixels() const { return pixel_count(result_) / layers(); }
  std::int64_t planes_per_task() const {
    return is_channels_last_ || samples_ <= kRunPixels ? result_.size(1) : 4;
  }

  // The channels to sum side by side in scratch memory, or 0 to sum them singly in the result.
  std::int64_t choose_pack_width() const {
    const std::int64_t pixels = pixel_count(result_);
    // Packing costs a pass over the gradient, and some set-up.
    const int taps = tap_count(plan_.sampler.mode);
    if (result_.size(1) < 4 || samples_ * taps * taps < std::max<std::int64_t>(pixels / 2, 128))
      return 0;
    if (pixels > std::numeric_limits<std::int32_t>::max() / kMaxLanes) return 0;
    const bool is_small = pixels * 2 * kMaxLanes * kBytes <= 8 << 20;
    return result_.size(1) > kMaxLanes && is_small ? 2 * kMaxLanes : kMaxLanes;
  }

  double nanoseconds_per_group() const {
    const int taps = tap_count(plan_.sampler.mode);
    const double window = taps * taps * (plan_.sampler.dims == 3 ? taps : 1);
    const auto channels = static_cast<double>(groups_.max_width());
    return double(samples_) * (1 + window * channels * (pack_width_ > 0 ? 0.1 : 0.4)) +
           double(pixel_count(result_)) * channels * 0.2;
  }

  // Each band locates every sample again, so there are only as many as even out the threads' work.
  std::int64_t choose_bands() const {
    const std::int64_t tasks = result_.size(0) * groups_.count();
    const std::int64_t threads = context_.executor->concurrency();
    if (tasks % threads == 0 || tasks >= 4 * threads) return 1;
    const auto worthwhile = nanoseconds_per_group() / (4 * kMinNanosecondsPerWorker);
    const std::int64_t wanted =
        std::min(divide_up(tasks > 1 ? 2 * threads : threads, tasks), layers());
    return static_cast<std::int64_t>(std::clamp(worthwhile, 1.0, double(wanted)));
  }

  Lattice band_of(const Part& part) const {
    Lattice lattice = lattice_;
    lattice.begin[band_axis_] = static_cast<std::int32_t>(part.begin);
    lattice.end[band_axis_] = static_cast<std::int32_t>(part.end);
    return lattice;
  }

  const W* gradients_of(const Part& part, std::int64_t pixel) const {
    return plan_.grad_output.data<W>() +
           plane_offset(plan_.grad_output, part.image, part.channel) / kBytes +
           pixel * grad_pixel_stride_;
  }

  // Calls body(pixel, count) for stretches of the output in C order.
  template <class Body>
  void walk(std::int64_t step, Poller& poller, const Body& body) const {
    for (std::int64_t pixel = 0; pixel < samples_; pixel += step) {
      const std::int64_t count = std::min(step, samples_ - pixel);
      poller.before_work(10 * static_cast<double>(count));
      body(pixel, count);
    }
  }

  void sum_in_place(const Part& part, Locator<W>& locator, Poller& poller) const {
    const Lattice lattice = band_of(part);
    W* sums = result_.data<W>() + plane_offset(result_, part.image, part.channel) / kBytes +
              part.begin * lattice.stride[band_axis_];
    const std::int64_t pixels = (part.end - part.begin) * layer_pixels();
    const std::int64_t plane_step = is_channels_last_ ? pixels : result_.byte_strides()[1] / kBytes;
    for (std::int64_t c = 0; c < part.channels; ++c) {
      std::fill_n(sums + c * plane_step, pixels, W(0));
    }
    Transfer transfer{.to = sums,
                      .channels = part.channels,
                      .lattice_channel_stride = result_.byte_strides()[1] / kBytes,
                      .run_channel_stride = plan_.grad_output.byte_strides()[1] / kBytes,
                      .run_pixel_stride = grad_pixel_stride_,
                      .ahead = bytes_ahead(lattice, plan_.sampler.dims, kBytes),
                      .run_ahead = kRunPixels * grad_pixel_stride_ * kBytes};
    walk(kRunPixels, poller, [&](std::int64_t pixel, std::int64_t count) {
      transfer.from = gradients_of(part, pixel);
      const Windows<W>& windows = locator.locate(lattice, pixel, static_cast<int>(count));
      if (!windows.all_outside()) kernel_(windows, lattice, transfer);
    });
  }

  void sum_packed(const Part& part, Locator<W>& locator, Poller& poller, W* sums,
                  W* staging) const {
    const std::int64_t width = round_up(part.channels, kMaxLanes);
    const MutableTensorView target =
        narrow(channels_of(result_, part.image, part.channel, part.channels), 4 - band_axis_,
               part.begin, part.end);
    const MutableTensorView packed = packed_view(sums, result_.dtype(), target.shape(), width);
    Lattice lattice = band_of(part);
    for (int axis = 0; axis < 3; ++axis) {
      lattice.stride[axis] = static_cast<std::int32_t>(packed.stride(4 - axis));
    }
    std::fill_n(sums, pixel_count(packed) * width, W(0));

    const Context inner = serial(context_);
    Transfer transfer{.to = sums, .channels = width, .run_pixel_stride = width};
    walk(kStagedPixels, poller, [&](std::int64_t first, std::int64_t length) {
      bool is_staged = false;
      Tile{first, 1, length, 0}.for_each_run(
          [&](std::int64_t pixel, int count, std::int64_t index) {
            const Windows<W>& windows = locator.locate(lattice, pixel, count);
            if (windows.all_outside()) return;
            if (!std::exchange(is_staged, true)) {
              const Shape shape = {length, part.channels};
              const Strides strides = {grad_pixel_stride_ * kBytes,
                                       plan_.grad_output.byte_strides()[1]};
              copy_view({staging, result_.dtype(), shape, {width * kBytes, kBytes}},
                        {gradients_of(part, first), result_.dtype(), shape, strides}, inner);
            }
            transfer.from = staging + index * width;
            kernel_(windows, lattice, transfer);
          });
    });
    copy_view(target, packed, inner);
  }

  const SampleBackwardPlan& plan_;
  const Sources& sources_;
  const Context& context_;
  const MutableTensorView& result_;
  std::int64_t samples_;
  std::int64_t grad_pixel_stride_;
  bool is_channels_last_;
  Lattice lattice_;
  int band_axis_;
  std::int64_t pack_width_;
  Groups groups_;
  std::int64_t bands_;
  TransferKernel<W> kernel_;
};

}  // namespace

template <class W>
void write_input_gradient(const SampleBackwardPlan& plan, const Sources& sources,
                          const Context& context) {
  InputGradient<W>(plan, sources, context).run();
}

template void write_input_gradient<float>(const SampleBackwardPlan&, const Sources&,
                                          const Context&);
template void write_input_gradient<double>(const SampleBackwardPlan&, const Sources&,
                                           const Context&);

}  // namespace foveal::sampling
