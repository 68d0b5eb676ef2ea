#include <algorithm>
#include <optional>

#include "core/parallel.h"
#include "layout/copy.h"
#include "ops/resize/input_rows.h"
#include "ops/resize/methods.h"
#include "ops/resize/shuffle.h"

namespace foveal::ops {
namespace {

std::vector<std::int64_t> first_inputs(const resample::ExactTaps& taps) {
  std::vector<std::int64_t> inputs(taps.spans.size());
  std::ranges::transform(taps.spans, inputs.begin(), &resample::TapSpan::first);
  return inputs;
}

}  // namespace

void pick_pixels(const TensorView& input, const ResizeTaps& taps, const MutableTensorView& output,
                 const Context& context) {
  std::optional<DenseView> dense;
  if (!has_dense_rows(input) && input.element_count() <= output.element_count()) {
    dense.emplace(input, context);
  }
  const TensorView& source = dense ? *dense : input;
  const InputPlanes planes{
      source,
      rows_of_slices(first_inputs(taps.depth), first_inputs(taps.vertical), taps.vertical.inputs)};
  const std::vector<std::int64_t> columns = first_inputs(taps.horizontal);
  const std::optional<RowShuffle> shuffle = RowShuffle::plan(source, columns);
  std::optional<RowGather> gather;
  if (!shuffle) gather.emplace(source, columns);
  const std::int64_t row_bytes = output.byte_count() / stacked_rows(output);
  const double row_nanoseconds =
      0.4 * static_cast<double>(output.size(3)) + 0.05 * static_cast<double>(row_bytes);
  const auto pick_rows = [&](std::int64_t begin, std::int64_t end) {
    constexpr std::int64_t kBatch = 128;
    const std::byte* rows[kBatch];
    for (std::int64_t first = begin; first < end; first += kBatch) {
      std::size_t count = 0;
      planes.for_each_row(first, std::min(kBatch, end - first),
                          [&](const std::byte* row) { rows[count++] = row; });
      std::byte* const out = output.data<std::byte>() + first * row_bytes;
      shuffle ? (*shuffle)({rows, count}, out) : (*gather)({rows, count}, out);
    }
  };
  parallel_for(context, stacked_rows(output), row_nanoseconds, pick_rows);
}

}  // namespace foveal::ops
