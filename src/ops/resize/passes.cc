#include <algorithm>
#include <numeric>
#include <optional>

#include "core/parallel.h"
#include "core/real.h"
#include "layout/copy.h"
#include "ops/resize/input_rows.h"
#include "ops/resize/methods.h"
#include "resample/resampler.h"

namespace foveal::ops {
namespace {

// Without antialiasing, a large reduction reads only some of the pixels.
bool skips_rows(const resample::ExactTaps& taps) {
  return taps.inputs > taps.outputs() * taps.stride;
}
bool skips_columns(const resample::ExactTaps& taps) {
  return taps.inputs > 2 * taps.outputs() * taps.stride;
}

double used_inputs(const resample::ExactTaps& taps, bool skips) {
  return static_cast<double>(skips ? taps.outputs() * taps.stride : taps.inputs);
}

// Writes the rows [begin, end) of a stream, rounded to the output's dtype.
template <class T>
void drain(image::RowStream<T>& stream, std::int64_t begin, std::int64_t end,
           const MutableTensorView& output, const Context& context) {
  const std::int64_t length = stream.row_length();
  stream.restart(begin, end);
  if (output.dtype() == kDType<T>) {
    return stream.write(begin, end - begin, output.data<T>() + begin * length, length);
  }
  if constexpr (std::is_same_v<T, float>) {
    constexpr std::int64_t kCachedSamples = 1024;
    const std::int64_t batch = round_up(divide_up(kCachedSamples, length), stream.batch());
    const Scratch<float> strip(context, std::min(batch, end - begin) * length);
    for (std::int64_t row = begin; row < end; row += batch) {
      const std::int64_t count = std::min(batch, end - row);
      stream.write(row, count, strip.data(), length);
      simd::narrow_row(strip.data(),
                       output.data<std::byte>() + row * length * size_of(output.dtype()),
                       output.dtype(), count * length);
    }
  }
}

// The inputs that are read. The taps are renumbered to match.
std::vector<std::int64_t> rows_to_read(resample::ExactTaps& taps) {
  if (skips_rows(taps)) return resample::drop_unused_inputs(taps);
  std::vector<std::int64_t> all(static_cast<std::size_t>(taps.inputs));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

template <class T>
void blend_samples(const TensorView& input, ResizeTaps& taps, const MutableTensorView& output,
                   const Context& context) {
  const double nanoseconds = nanoseconds_in_passes(input, taps);
  const std::int64_t channels = input.size(4);
  const bool gathers = skips_columns(taps.horizontal);
  std::optional<DenseView> dense;
  if (!gathers && !has_dense_rows(input)) dense.emplace(input, context);
  InputPlanes planes{dense ? *dense : input};
  if (skips_rows(taps.vertical) || skips_rows(taps.depth)) {
    const std::int64_t height = taps.vertical.inputs;
    planes.rows = rows_of_slices(rows_to_read(taps.depth), rows_to_read(taps.vertical), height);
  }
  if (gathers) planes.gather.emplace(input, resample::drop_unused_inputs(taps.horizontal));
  resample::Resampling<T> resampling(taps.vertical, taps.horizontal,
                                     {.channels = channels, .vertical_first = taps.vertical_first});
  resampling.add_depth(taps.depth, taps.vertical.outputs());

  const std::int64_t rows = stacked_rows(output) / resampling.joined_rows;
  const std::int64_t band_rows = divide_up(rows, band_count(context, rows, nanoseconds));
  const std::int64_t bands = divide_up(rows, band_rows);
  parallel_tasks(context, bands, nanoseconds / static_cast<double>(bands), [&](TaskQueue& queue) {
    InputRows<T> source(planes, taps.horizontal.inputs * channels, context);
    const resample::Resampler<T> resampler(resampling, source, context);
    while (const auto band = queue.next()) {
      drain(resampler.output(), *band * band_rows, std::min(rows, (*band + 1) * band_rows), output,
            context);
    }
  });
}

}  // namespace

std::int64_t band_count(const Context& context, std::int64_t rows, double nanoseconds) {
  constexpr double kLongWork = 4e6;
  const std::int64_t threads = context.executor->concurrency();
  if (threads == 1 || nanoseconds < 2 * kMinNanosecondsPerWorker) return 1;
  const auto deserved = static_cast<std::int64_t>(nanoseconds / kMinNanosecondsPerWorker);
  return std::min({rows, deserved, nanoseconds > kLongWork ? 4 * threads : threads});
}

double pass_operations(const ResizeTaps& taps, bool vertical_first) {
  constexpr double kTransposition = 3;
  const double height = used_inputs(taps.vertical, skips_rows(taps.vertical));
  const double width = used_inputs(taps.horizontal, skips_columns(taps.horizontal));
  const auto new_height = static_cast<double>(taps.vertical.outputs());
  const auto new_width = static_cast<double>(taps.horizontal.outputs());
  return (vertical_first ? width : new_width) * new_height *
             static_cast<double>(taps.vertical.stride) +
         (vertical_first ? new_height : height) *
             (kTransposition * width +
              new_width * (kTransposition + static_cast<double>(taps.horizontal.stride)));
}

double nanoseconds_in_passes(const TensorView& input, const ResizeTaps& taps) {
  constexpr double kSetUp = 1500;
  const auto count = [](std::int64_t value) { return static_cast<double>(value); };
  const double sample_bytes = count(size_of(real_dtype(input.dtype())));
  const double channels = count(input.size(4));
  const double height = used_inputs(taps.vertical, skips_rows(taps.vertical));
  const double new_height = count(taps.vertical.outputs());
  const double new_width = count(taps.horizontal.outputs());
  const double work = pass_operations(taps, taps.vertical_first) * channels * sample_bytes;
  // Pixels that fill a vector need no transposes.
  const double blending = channels * sample_bytes < simd::kDefaultVectorBytes
                              ? 0.015 * work
                              : 0.008 * work + 3 * new_width * std::min(height, new_height);
  const double gathering =
      skips_columns(taps.horizontal) ? 0.85 * height * used_inputs(taps.horizontal, true) : 0;
  const double slices =
      std::max(used_inputs(taps.depth, skips_rows(taps.depth)), count(taps.depth.outputs()));
  return kSetUp + count(input.size(0) * input.size(1)) * slices *
                      (4 * (height + new_height) + blending + gathering);
}

void blend_in_passes(const TensorView& input, ResizeTaps taps, bool in_integers,
                     const MutableTensorView& output, const Context& context) {
  const auto blend = in_integers                        ? blend_samples<std::uint8_t>
                     : input.dtype() == DType::kFloat64 ? blend_samples<double>
                                                        : blend_samples<float>;
  blend(input, taps, output, context);
}

}  // namespace foveal::ops
