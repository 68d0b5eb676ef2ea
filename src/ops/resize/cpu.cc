#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/parallel.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/resize/input_rows.h"
#include "ops/resize/plan.h"
#include "resample/resampler.h"

namespace foveal {
namespace {

// Whether the channels of this [N, C, H, W] view are closer in memory than its pixels.
bool is_interleaved(const TensorView& view) {
  const std::int64_t channel_step = std::abs(view.byte_strides()[1]);
  const std::int64_t pixel_step = std::abs(view.byte_strides()[view.size(3) > 1 ? 3 : 2]);
  return view.size(1) > 1 && channel_step > 0 && channel_step < pixel_step;
}

// [N, C, H, W] as [N, 1, H, W, C] or [N, C, H, W, 1].
MutableTensorView as_planes(const TensorView& view, bool interleaved) {
  Shape shape = view.shape();
  Strides strides = view.byte_strides();
  shape.push_back(1);
  strides.push_back(size_of(view.dtype()));
  const MutableTensorView planar(const_cast<void*>(view.data()), view.dtype(), shape, strides);
  return interleaved ? planar.permute({0, 4, 2, 3, 1}) : planar;
}

bool has_dense_rows(const TensorView& planes) {
  const std::int64_t element_bytes = size_of(planes.dtype());
  const Strides& strides = planes.byte_strides();
  return planes.is_aligned() && (planes.size(4) == 1 || strides[4] == element_bytes) &&
         (planes.size(3) == 1 || strides[3] == planes.size(4) * element_bytes);
}

std::int64_t stacked_rows(const TensorView& planes) {
  return planes.size(0) * planes.size(1) * planes.size(2);
}

std::vector<std::int64_t> first_inputs(const ExactTaps& taps) {
  std::vector<std::int64_t> inputs(taps.spans.size());
  std::ranges::transform(taps.spans, inputs.begin(), &TapSpan::first);
  return inputs;
}

void resize_nearest(const TensorView& input, const ExactTaps& vertical, const ExactTaps& horizontal,
                    const MutableTensorView& output, const Context& context) {
  constexpr std::int64_t kShortRow = 8;  // Gathering it again is quicker than calling memcpy.
  const InputPlanes planes{input, first_inputs(vertical),
                           RowGather(input, first_inputs(horizontal))};
  const std::int64_t row_bytes = output.byte_count() / stacked_rows(output);
  const double row_nanoseconds =
      0.4 * static_cast<double>(output.size(3)) + 0.05 * static_cast<double>(row_bytes);
  parallel_for(context, stacked_rows(output), row_nanoseconds,
               [&](std::int64_t begin, std::int64_t end) {
                 std::byte* out = output.data<std::byte>() + begin * row_bytes;
                 const std::byte* previous = nullptr;
                 planes.for_each_row(begin, end - begin, [&](const std::byte* row) {
                   if (row == previous && output.size(3) > kShortRow) {
                     std::memcpy(out, out - row_bytes, static_cast<std::size_t>(row_bytes));
                   } else {
                     (*planes.gather)(row, out);
                   }
                   previous = row;
                   out += row_bytes;
                 });
               });
}

// The vector operations of both passes over one plane and channel, times the lanes.
double cost_of(const ExactTaps& vertical, const ExactTaps& horizontal, bool vertical_first) {
  constexpr double kTransposition = 3;
  const auto count = [](std::int64_t value) { return static_cast<double>(value); };
  const double rows = count(vertical_first ? vertical.outputs() : vertical.inputs);
  const double columns = count(vertical_first ? horizontal.inputs : horizontal.outputs());
  return columns * count(vertical.outputs()) * count(vertical.stride) +
         rows * (kTransposition * count(horizontal.inputs) +
                 count(horizontal.outputs()) * (kTransposition + count(horizontal.stride)));
}

// Each band redoes the rows that it shares with its neighbours, so there are few.
std::int64_t band_count(const Context& context, std::int64_t rows, double nanoseconds) {
  constexpr double kLongWork = 4e6;
  const std::int64_t threads = context.executor->concurrency();
  if (threads == 1 || nanoseconds < 2 * kMinNanosecondsPerWorker) return 1;
  const auto deserved = static_cast<std::int64_t>(nanoseconds / kMinNanosecondsPerWorker);
  return std::min({rows, deserved, nanoseconds > kLongWork ? 4 * threads : threads});
}

// Writes the rows [begin, end) of a stream, rounded to the output's dtype.
template <class T>
void drain(RowStream<T>& stream, std::int64_t begin, std::int64_t end,
           const MutableTensorView& output, const Context& context) {
  const std::int64_t length = stream.row_length();
  stream.restart(begin, end);
  if (output.dtype() == kDType<T>) {
    return stream.write(begin, end - begin, output.data<T>() + begin * length, length);
  }
  if constexpr (std::is_same_v<T, float>) {
    const Scratch<float> strip(context, std::min(kStripRows<T>, end - begin) * length);
    for (std::int64_t row = begin; row < end; row += kStripRows<T>) {
      const std::int64_t count = std::min(kStripRows<T>, end - row);
      stream.write(row, count, strip.data(), length);
      narrow_row(strip.data(), output.data<std::byte>() + row * length * size_of(output.dtype()),
                 output.dtype(), count * length);
    }
  }
}

template <class T>
void resize_blended(const TensorView& input, ExactTaps& vertical, ExactTaps& horizontal,
                    PassOrder pass_order, const MutableTensorView& output, const Context& context) {
  const std::int64_t channels = input.size(4);
  // Without antialiasing, a large reduction reads only some of the pixels.
  const bool skips_rows = vertical.inputs > vertical.outputs() * vertical.stride;
  const bool skips_columns = horizontal.inputs > 2 * horizontal.outputs() * horizontal.stride;
  std::optional<DenseView> dense;
  if (!skips_columns && !has_dense_rows(input)) dense.emplace(input, context);
  InputPlanes planes{dense ? *dense : input};
  if (skips_rows) planes.rows = drop_unused_inputs(vertical);
  if (skips_columns) planes.gather.emplace(input, drop_unused_inputs(horizontal));

  const bool vertical_first =
      std::is_integral_v<T>
          ? is_vertical_first(pass_order, input.size(2), input.size(3), output.size(2),
                              output.size(3))
          : cost_of(vertical, horizontal, true) < cost_of(vertical, horizontal, false);
  const Resampling<T> resampling(vertical, horizontal,
                                 {.channels = channels, .vertical_first = vertical_first});

  const std::int64_t rows = stacked_rows(output);
  const double nanoseconds = 0.04 * cost_of(vertical, horizontal, vertical_first) *
                             static_cast<double>(input.size(0) * input.size(1) * channels);
  const std::int64_t band_rows = divide_up(rows, band_count(context, rows, nanoseconds));
  const std::int64_t bands = divide_up(rows, band_rows);
  parallel_tasks(context, bands, nanoseconds / static_cast<double>(bands), [&](TaskQueue& queue) {
    InputRows<T> source(planes, horizontal.inputs * channels, context);
    const Resampler<T> resampler(resampling, source, context);
    while (const auto band = queue.next()) {
      drain(resampler.output(), *band * band_rows, std::min(rows, (*band + 1) * band_rows), output,
            context);
    }
  });
}

ExactTaps taps_along(int axis, const ResizePlan& plan) {
  const std::int64_t from = plan.input.size(axis);
  const std::int64_t to = plan.output.size(axis);
  return plan.is_backward ? transposed(torch_taps(plan.mode, plan.antialias, to, from))
                          : torch_taps(plan.mode, plan.antialias, from, to);
}

}  // namespace

void resize_cpu(const ResizePlan& plan, const Context& context) {
  if (plan.input.shape() == plan.output.shape()) return copy_view(plan.output, plan.input, context);
  ExactTaps vertical = taps_along(2, plan);
  ExactTaps horizontal = taps_along(3, plan);
  // If the two differ in memory order, the smaller one is the one to be repacked.
  const bool shrinks = plan.input.element_count() > plan.output.element_count();
  const bool interleaved = is_interleaved(shrinks ? plan.input : plan.output);
  const TensorView input = as_planes(plan.input, interleaved);
  const DType dtype = input.dtype();

  write_dense(as_planes(plan.output, interleaved), context, [&](const MutableTensorView& output) {
    if (plan.mode == ResizeMode::kNearest && !plan.is_backward) {
      if (shrinks || has_dense_rows(input)) {
        return resize_nearest(input, vertical, horizontal, output, context);
      }
      return resize_nearest(DenseView(input, context), vertical, horizontal, output, context);
    }
    const auto blend = dtype == DType::kUInt8 && plan.antialias ? resize_blended<std::uint8_t>
                       : dtype == DType::kFloat64               ? resize_blended<double>
                                                                : resize_blended<float>;
    blend(input, vertical, horizontal, plan.pass_order, output, context);
  });
}

}  // namespace foveal
