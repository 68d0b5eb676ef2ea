#include "sampling/cpu/stacked_pass.h"

#include "sampling/cpu/stack.h"

namespace foveal::sampling {
namespace {

// So many stacks share one copy to or from their planes.
constexpr std::int64_t kStacksPerStep = 16;
constexpr std::int64_t kCachedBytes = 1 << 20;

// Runs run_step(worker, begin, end) over the batch's images, kStacksPerStep stacks at a time.
template <class Plan, class MakeWorker, class RunStep>
void run_stacks(const Plan& plan, std::int64_t height, double nanoseconds_per_image,
                const Context& context, const MakeWorker& make_worker, const RunStep& run_step) {
  const std::int64_t batch = plan.input.size(0);
  const std::int64_t images = height * kStacksPerStep;
  const double nanoseconds = nanoseconds_per_image * static_cast<double>(std::min(images, batch));
  run_steps(
      context, divide_up(batch, images), nanoseconds,
      [&] { return std::pair(make_worker(), Poller(plan.op, context)); },
      [&](auto& worker, std::int64_t step) {
        worker.second.before_work(nanoseconds);
        run_step(worker.first, step * images, std::min(batch, (step + 1) * images));
      });
}

// Each image is read in one small place, which no prefetcher foresees.
template <class W>
void prefetch_windows(const Windows<W>& windows, const Lattice& lattice, const TensorView& input,
                      std::int64_t n) {
  constexpr int kPixelsPerPrefetch = 4;
  const std::int64_t bytes = size_of(input.dtype());
  for (std::int64_t c = 0; c < input.size(1); ++c) {
    const std::byte* upper = input.data<std::byte>() + plane_offset(input, n, c);
    const void* lower = address_past(upper, lattice.stride[1] * bytes);
    for (int i = 0; i < windows.count; i += kPixelsPerPrefetch) {
      const std::int64_t offset = windows.offset[i] > kEdgeOffset ? windows.offset[i] * bytes : 0;
      prefetch<kSecondLevelCache>(upper, offset);
      prefetch<kSecondLevelCache>(lower, offset);
    }
  }
}

template <class W>
void blend_stacks(const SamplePlan& plan, const TensorView& input, const MutableTensorView& output,
                  std::int64_t height, const Context& context) {
  struct Worker {
    StackLocator<W> locators[2];  // In turn, one is a stack ahead.
    StackPlanes planes;
  };
  const StackedGrid grid(plan.sampler, plan.coordinates, context);
  const TransferKernel<W> kernel = kernel_for_planes<W>(plan.sampler, input.dtype());
  const std::int64_t samples = pixel_count(output);
  const auto make_worker = [&] {
    return Worker{{{grid, input, samples, false, context}, {grid, input, samples, false, context}},
                  {output, height * kStacksPerStep, context}};
  };
  const bool prefetches = input.byte_count() > kCachedBytes;
  const auto blend = [&](Worker& worker, std::int64_t begin, std::int64_t end) {
    const MutableTensorView planes = worker.planes.of(begin, end - begin);
    Transfer transfer{.channels = input.size(1),
                      .lattice_channel_stride = input.stride(1),
                      .run_channel_stride = worker.planes.channel_stride(),
                      .run_pixel_stride = 1};
    set_fill(plan.sampler.fill, input.dtype(), transfer);
    const Lattice& lattice = worker.locators[0].lattice();
    int turn = 0;
    const auto locate = [&](std::int64_t n) {
      const Windows<W>& windows = worker.locators[turn ^= 1].locate(n, std::min(height, end - n));
      if (prefetches) prefetch_windows(windows, lattice, input, n);
      return &windows;
    };
    const Windows<W>* next = locate(begin);
    for (std::int64_t n = begin; n < end; n += height) {
      const Windows<W>& windows = *next;
      if (n + height < end) next = locate(n + height);
      transfer.from = input.data<std::byte>() + plane_offset(input, n, 0);
      transfer.to = planes.data<std::byte>() + plane_offset(planes, n - begin, 0);
      kernel(windows, lattice, transfer);
    }
    if (worker.planes.is_staged())
      copy_view(narrow(output, 0, begin, end), planes, serial(context));
  };
  const double nanoseconds = double(samples) * nanoseconds_per_pixel(plan.sampler, input.size(1));
  run_stacks(plan, height, nanoseconds, context, make_worker, blend);
}

// It needs the coordinates' gradient to hold W.
template <class W>
class StackedBackward {
 public:
  StackedBackward(const SampleBackwardPlan& plan, std::int64_t height, const Context& context)
      : plan_(plan),
        context_(context),
        grid_(plan.sampler, plan.coordinates, context),
        height_(height),
        samples_(pixel_count(plan.grad_output)),
        differentiate_(
            differentiate_kernel<W>(tap_count(plan.sampler.mode), plan.sampler.dims, false)),
        scatter_(scatter_kernel<W>(tap_count(plan.sampler.mode), plan.sampler.dims, false)) {}

  void run() const {
    const double nanoseconds =
        4 * double(samples_) * nanoseconds_per_pixel(plan_.sampler, plan_.input.size(1)) +
        (plan_.grad_input ? 0.2 * double(plan_.grad_input->stride(0)) : 0);
    run_stacks(
        plan_, height_, nanoseconds, context_, [&] { return make_worker(); },
        [&](Worker& worker, std::int64_t begin, std::int64_t end) { step(worker, begin, end); });
  }

 private:
  struct Worker {
    StackPlanes planes;
    // The second is there unless the first one's windows serve it too.
    std::optional<StackLocator<W>> in_input, in_gradient;
  };

  Worker make_worker() const {
    Worker worker{{plan_.grad_output, height_ * kStacksPerStep, context_}};
    if (plan_.grad_coordinates)
      worker.in_input.emplace(grid_, plan_.input, samples_, true, context_);
    if (plan_.grad_input &&
        !(worker.in_input && plan_.input.byte_strides() == plan_.grad_input->byte_strides())) {
      worker.in_gradient.emplace(grid_, *plan_.grad_input, samples_, false, context_);
    }
    return worker;
  }

  void step(Worker& worker, std::int64_t begin, std::int64_t end) const {
    const MutableTensorView planes = worker.planes.of(begin, end - begin);
    if (worker.planes.is_staged()) {
      copy_view(planes, narrow(plan_.grad_output, 0, begin, end), serial(context_));
    }
    for (std::int64_t n = begin; n < end; n += height_) {
      write_stack(worker, n, std::min(height_, end - n), planes.data<W>() + (n - begin) * samples_);
    }
  }

  void write_stack(Worker& worker, std::int64_t n, std::int64_t images, const W* gradients) const {
    const TensorView& input = plan_.input;
    const Windows<W>* windows = nullptr;
    if (plan_.grad_coordinates) {
      windows = &worker.in_input->locate(n, images);
      differentiate_(*windows, worker.in_input->lattice(),
                     {.input = input.data<W>() + n * input.stride(0),
                      .input_channel_stride = input.stride(1),
                      .grad_output = gradients,
                      .grad_channel_stride = worker.planes.channel_stride(),
                      .channels = input.size(1),
                      .fill = static_cast<W>(plan_.sampler.fill),
                      .to = plan_.grad_coordinates->data<W>() + n * samples_ * plan_.sampler.dims});
    }
    if (!plan_.grad_input) return;
    const MutableTensorView& result = *plan_.grad_input;
    StackLocator<W>& locator = worker.in_gradient ? *worker.in_gradient : *worker.in_input;
    if (worker.in_gradient) windows = &locator.locate(n, images);
    W* sums = result.data<W>() + n * result.stride(0);
    std::fill_n(sums, images * result.stride(0), W(0));
    scatter_(*windows, locator.lattice(),
             {.from = gradients,
              .to = sums,
              .channels = result.size(1),
              .lattice_channel_stride = result.stride(1),
              .run_channel_stride = worker.planes.channel_stride()});
  }

  const SampleBackwardPlan& plan_;
  const Context& context_;
  StackedGrid grid_;
  std::int64_t height_;
  std::int64_t samples_;
  DifferentiateKernel<W> differentiate_;
  TransferKernel<W> scatter_;
};

}  // namespace

bool sample_stacks(const SamplePlan& plan, const TensorView& input, const MutableTensorView& output,
                   const Context& context) {
  const std::int64_t height = stack_height(plan.sampler, input, output);
  if (height < 2) return false;
  (blends_doubles(plan.sampler, input) ? blend_stacks<double>
                                       : blend_stacks<float>)(plan, input, output, height, context);
  return true;
}

template <class W>
bool write_stacked_gradients(const SampleBackwardPlan& plan, const Context& context) {
  // A stack's gradient is cleared at once, and should stay in cache until it has been added to.
  constexpr std::int64_t kMostElements = 1 << 15;
  if (plan.grad_coordinates && plan.grad_coordinates->dtype() != dtype_of<W>()) return false;
  std::int64_t height = kRunPixels;
  if (plan.grad_coordinates) height = stack_height(plan.sampler, plan.input, plan.grad_output);
  if (plan.grad_input) {
    const std::int64_t elements = plan.input.size(1) * pixel_count(plan.input);
    height = std::min({height, kMostElements / elements,
                       stack_height(plan.sampler, *plan.grad_input, plan.grad_output)});
  }
  if (height < 2) return false;
  StackedBackward<W>(plan, height, context).run();
  return true;
}

template bool write_stacked_gradients<float>(const SampleBackwardPlan&, const Context&);
template bool write_stacked_gradients<double>(const SampleBackwardPlan&, const Context&);

}  // namespace foveal::sampling
