#include "like_torch/ordered_resize.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/parallel.h"
#include "layout/copy.h"
#include "like_torch/ordered_sums.h"
#include "ops/resize/input_rows.h"
#include "ops/resize/methods.h"
#include "resample/blend.h"

namespace foveal::like_torch {
namespace {

constexpr std::int64_t kStripRows = resample::kStripRows<float>;
// A chunk's columns stay in the first-level cache.
constexpr std::int64_t kChunkColumns = 512;
// A sample that is turned on its side or back, and a term of a sum.
constexpr double kNanosecondsPerSample = 0.08;
constexpr double kNanosecondsPerTerm = 0.03;

// Cuts a pass over rows of `length` samples into chunks, which read only the tiles that they need.
void plan_chunks(RowPass& pass, std::int64_t length) {
  const std::int64_t last_tile = std::max<std::int64_t>(length - kTileSamples, 0);
  for (std::int64_t output = 0; output < pass.taps.outputs();) {
    RowPass::Chunk chunk{{output, 0}, {std::ssize(pass.tiles), 0}};
    // The samples from `begin` to `end` are the last of the input columns.
    std::int64_t begin = 0;
    std::int64_t end = -1;
    std::int64_t columns = 0;
    std::int64_t all_columns = 0;
    for (; output < pass.taps.outputs(); ++output) {
      if (all_columns >= kChunkColumns && chunk.outputs.count % kTileSamples == 0) break;
      resample::TapSpan& span = pass.taps.sums.data()[output].span;
      const std::int64_t first = span.first * pass.channels;
      if (first < begin || first > end) begin = end = std::min(first, last_tile);
      while (end < span.end() * pass.channels) {
        // The row's last tile overlaps the one before it.
        const std::int64_t sample = std::min(end, last_tile);
        pass.tiles.push_back({sample, columns - (end - sample)});
        columns = pass.tiles.back().column + kTileSamples;
        end = sample + kTileSamples;
      }
      span.first = columns - (end - first);
      all_columns = columns + ++chunk.outputs.count * pass.channels * pass.sides;
    }
    chunk.tiles.count = std::ssize(pass.tiles) - chunk.tiles.first;
    pass.chunks.push_back(chunk);
    pass.most_columns = std::max(pass.most_columns, all_columns);
  }
}

// Laid out as a row of the pass's result, with room for a vector at the end.
std::vector<float> weights_of_sides(const RowPass& pass) {
  std::vector<float> weights;
  weights.reserve(static_cast<std::size_t>(2 * pass.planes * pass.run_length() + kStripRows));
  const std::int64_t run_channels = pass.channels / pass.planes;
  for (std::int64_t run = 0; run < 2 * pass.planes; ++run) {
    for (std::int64_t output = 0; output < pass.taps.outputs(); ++output) {
      const float weight = pass.taps.terms_of(output)[run / pass.planes].weight;
      for (std::int64_t channel = 0; channel < run_channels; ++channel) weights.push_back(weight);
    }
  }
  weights.resize(weights.size() + kStripRows);
  return weights;
}

// The rows that are read, from the top down. The spans are renumbered to match.
std::vector<std::int64_t> drop_unused_rows(OrderedTaps& taps) {
  std::vector<std::int64_t> rows;
  for (auto& [span, terms] : taps.sums) {
    const std::int64_t next = rows.empty() ? 0 : rows.back() + 1;
    for (std::int64_t row = std::max(next, span.first); row < span.end(); ++row)
      rows.push_back(row);
    span.first = std::ssize(rows) - (rows.back() + 1 - span.first);
  }
  return rows;
}

// The result of the horizontal pass. Its rows have room for a vector at the end.
class BlendedRows final : public image::RowStream<float> {
 public:
  BlendedRows(const ops::InputPlanes& input, const RowPass& pass, const OrderedKernels& kernels,
              const Context& context)
      : RowStream(context, pass.sides * pass.planes * pass.run_length() + kStripRows, kStripRows),
        input_(input, input.view.size(3) * pass.channels, context),
        pass_(pass),
        kernels_(kernels),
        memory_(context, pass.most_columns * kStripRows),
        poller_("upsample", context) {}

  void write(std::int64_t first, std::int64_t count, float* rows, std::int64_t stride) override {
    const std::int64_t samples = count * (input_.row_length() + row_length());
    poller_.before_work(2 * kNanosecondsPerSample * static_cast<double>(samples));
    const std::span from(input_.view(first, count), static_cast<std::size_t>(count));
    if (pass_.copies_pixels()) {
      kernels_.copy_sides(pass_, from, input_.row_length() / pass_.channels, rows, stride);
    } else {
      kernels_.along_rows(pass_, from, memory_.data(), rows, stride);
    }
  }

 private:
  void on_restart(std::int64_t begin, std::int64_t end) override {
    input_.restart(begin, end);
    input_.keep(kStripRows, input_.row_length() < kTileSamples);
  }

  ops::InputRows<float> input_;
  const RowPass& pass_;
  const OrderedKernels& kernels_;
  Scratch<float> memory_;
  Poller poller_;
};

std::unique_ptr<image::RowStream<float>> horizontal_pass(const ops::InputPlanes& input,
                                                         const RowPass& pass,
                                                         const OrderedKernels& kernels,
                                                         const Context& context) {
  if (pass.keeps_rows(input.view.size(3))) {
    return std::make_unique<ops::InputRows<float>>(input, pass.run_length(), context);
  }
  return std::make_unique<BlendedRows>(input, pass, kernels, context);
}

// [N, C, H, W] as [N, 1, H, W, C] or [N, C, H, W, 1].
MutableTensorView as_planes(const TensorView& view, bool interleaved) {
  Shape shape = view.shape();
  Strides strides = view.byte_strides();
  shape.push_back(1);
  strides.push_back(size_of(view.dtype()));
  if (interleaved) {
    std::swap(shape[1], shape[4]);
    std::swap(strides[1], strides[4]);
  }
  return {const_cast<void*>(view.data()), view.dtype(), shape, strides};
}

// The input has dense rows. The output is dense, and has planes unless the input has pixels too.
void resize_planes(const TensorView& input, OrderedTaps& vertical, const RowPass& pass,
                   const MutableTensorView& output, const Context& context) {
  const ops::InputPlanes planes{input, drop_unused_rows(vertical)};
  const OrderedKernels kernels = ordered_kernels(output.dtype());
  const std::vector<float> side_weights =
      pass.sides == 2 ? weights_of_sides(pass) : std::vector<float>();
  const std::int64_t height = vertical.outputs();
  const std::int64_t length = pass.run_length();
  const std::int64_t run_bytes = length * size_of(output.dtype());
  const std::int64_t samples = pass.planes * length;
  const auto count = [](std::int64_t value) { return static_cast<double>(value); };
  const double row_nanoseconds = 5 + kNanosecondsPerTerm * count(samples * (vertical.stride + 2));
  const double input_nanoseconds =
      kNanosecondsPerSample * count(kTileSamples * std::ssize(pass.tiles) + pass.sides * samples) +
      kNanosecondsPerTerm * count(samples * pass.taps.stride);

  // The rows of all the planes are numbered as one stack, so that small planes fill the strips.
  const std::int64_t rows = input.size(0) * input.size(1) * height;
  const double nanoseconds =
      count(rows) * (row_nanoseconds + input_nanoseconds * count(planes.height()) / count(height));
  const std::int64_t band_rows = divide_up(rows, ops::band_count(context, rows, nanoseconds));
  const std::int64_t bands = divide_up(rows, band_rows);
  parallel_tasks(context, bands, nanoseconds / count(bands), [&](TaskQueue& queue) {
    const auto stream = horizontal_pass(planes, pass, kernels, context);
    image::RowStream<float>& blended = *stream;
    Poller poller("upsample", context);
    while (const auto band = queue.next()) {
      const std::int64_t begin = *band * band_rows;
      const std::int64_t end = std::min(rows, begin + band_rows);
      std::int64_t plane = begin / height;
      std::int64_t y = begin % height;
      // A span may end before the one above it does, but never starts before it.
      const std::int64_t last_start = vertical.sum((end - 1) % height).span.first;
      blended.restart(plane * planes.height() + vertical.sum(y).span.first,
                      (end - 1) / height * planes.height() +
                          std::min(last_start + vertical.stride, planes.height()));
      blended.keep(vertical.stride, length < kStripRows);
      for (std::int64_t row = begin; row < end; ++row) {
        poller.before_work(row_nanoseconds);
        const auto& [span, terms] = vertical.sum(y);
        // A short row's vector runs on into the rows that are written next, if there are enough.
        const std::int64_t room =
            std::min(end - row, pass.planes == 1 ? rows : height - y) * length;
        ColumnSum sum{.terms = {vertical.terms_of(y), static_cast<std::size_t>(terms)},
                      .rows = blended.view(plane * planes.height() + span.first, span.count),
                      .start = 0,
                      .length = room < kStripRows ? length : std::max(length, kStripRows),
                      .side_weights = side_weights.empty() ? nullptr : side_weights.data(),
                      .side_step = samples};
        for (std::int64_t run = 0; run < pass.planes; ++run, sum.start += length) {
          const std::int64_t target = (plane * pass.planes + run) * height + y;
          kernels.down_columns(sum, output.data<std::byte>() + target * run_bytes);
        }
        if (++y == height) {
          y = 0;
          ++plane;
        }
      }
    }
  });
}

}  // namespace

void resize_in_order(const TensorView& input, OrderedTaps vertical, OrderedTaps horizontal,
                     bool by_corners, const MutableTensorView& output, const Context& context) {
  const bool reads_pixels = ops::is_interleaved(input);
  const bool writes_pixels = reads_pixels && ops::is_interleaved(output);
  TensorView source = as_planes(input, reads_pixels);
  std::optional<DenseView> dense;
  if (!ops::has_dense_rows(source)) source = dense.emplace(source, context);
  const std::int64_t channels = source.size(4);
  RowPass pass{.taps = std::move(horizontal),
               .channels = channels,
               .planes = writes_pixels ? 1 : channels,
               .sides = by_corners ? 2 : 1};
  if (!pass.copies_pixels() && !pass.keeps_rows(source.size(3))) {
    plan_chunks(pass, source.size(3) * channels);
  }
  write_dense(as_planes(output, writes_pixels), context, [&](const MutableTensorView& result) {
    resize_planes(source, vertical, pass, result, context);
  });
}

}  // namespace foveal::like_torch
