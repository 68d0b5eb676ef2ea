#include "resample/resampler.h"

#include <algorithm>

#include "core/parallel.h"
#include "resample/byte_dots.h"

namespace foveal::resample {
namespace {

// A chunk's columns, inputs and outputs together, stay in the first-level cache.
constexpr std::int64_t kChunkSamples = 512;
// Chunks grow by this many outputs, which fill whole tiles of any type.
constexpr std::int64_t kChunkGrowth = 16;
// The vertical pass makes longer rows one at a time, so that they are still cached when read.
constexpr std::int64_t kLongRow = 256;
// With more taps than this, the errors of narrow weights would add up to a level.
constexpr std::int64_t kMaxNarrowTaps = 64;
// A sample times a weight, as far as it matters for how often to look for an interrupt.
constexpr double kNanosecondsPerTap = 0.1;

TapSpan hull(TapSpan a, TapSpan b) {
  const std::int64_t first = std::min(a.first, b.first);
  return {first, std::max(a.end(), b.end()) - first};
}

template <class Weight>
TapSpan inputs_of(const Taps<Weight>& taps, std::int64_t begin, std::int64_t end) {
  TapSpan inputs = taps.span(begin);
  for (std::int64_t output = begin; output < end; ++output)
    inputs = hull(inputs, taps.span(output));
  return inputs;
}

std::vector<ColumnChunk> split_into_chunks(const ExactTaps& taps, std::int64_t channels) {
  std::vector<ColumnChunk> chunks;
  for (std::int64_t begin = 0, end = 0; begin < taps.outputs(); begin = end) {
    // The last step takes the remainder along, so that no chunk is narrower than a tile.
    end = taps.outputs() - begin < 2 * kChunkGrowth ? taps.outputs() : begin + kChunkGrowth;
    const ColumnChunk step{{begin, end - begin}, inputs_of(taps, begin, end)};
    if (!chunks.empty()) {
      const ColumnChunk grown{hull(chunks.back().outputs, step.outputs),
                              hull(chunks.back().inputs, step.inputs)};
      if ((grown.outputs.count + grown.inputs.count) * channels <= kChunkSamples) {
        chunks.back() = grown;
        continue;
      }
    }
    chunks.push_back(step);
  }
  return chunks;
}

std::int64_t widest(std::span<const ColumnChunk> chunks) {
  std::int64_t most = 0;
  for (const auto& [outputs, inputs] : chunks) most = std::max(most, outputs.count + inputs.count);
  return most;
}

std::int64_t reach_of(const ExactTaps& taps) {
  std::int64_t reach = 1;
  std::int64_t end = 0;
  for (const TapSpan& span : taps.spans) {
    end = std::max(end, span.end());
    reach = std::max(reach, end - span.first);
  }
  return reach;
}

// Blends along `batch` rows at a time, with blend(rows, count, out, stride).
template <class T, class Blend>
class HorizontalPass final : public image::RowStream<T> {
 public:
  HorizontalPass(image::RowStream<T>& input, std::int64_t row_length, std::int64_t batch,
                 Blend blend, const Context& context)
      : image::RowStream<T>(context, row_length, batch),
        input_(input),
        blend_(std::move(blend)),
        poller_("resample", context) {}

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    for (std::int64_t done = 0; done < count; done += this->batch()) {
      const std::int64_t strip = std::min(this->batch(), count - done);
      // Each input and output has a few taps, whichever way the row is scaled.
      const std::int64_t taps = 4 * strip * (input_.row_length() + this->row_length());
      poller_.before_work(kNanosecondsPerTap * static_cast<double>(taps));
      blend_(input_.view(first + done, strip), strip, rows + done * stride, stride);
    }
  }

 private:
  void on_restart(std::int64_t begin, std::int64_t end) override {
    input_.restart(begin, end);
    input_.keep(this->batch());
  }

  image::RowStream<T>& input_;
  Blend blend_;
  Poller poller_;
};

// Blends whole rows, with blend(taps, output, rows, out, length).
template <class T, class RowTaps, class Blend>
class VerticalPass final : public image::RowStream<T> {
 public:
  // `reach` is how far the pass looks back from the last row that it has read.
  VerticalPass(image::RowStream<T>& input, const RowTaps& taps, std::int64_t reach, Blend blend,
               const Context& context)
      : image::RowStream<T>(context, input.row_length(),
                            input.row_length() > kLongRow ? 1 : kStripRows<T>),
        input_(input),
        taps_(taps),
        reach_(reach),
        blend_(blend),
        poller_("resample", context) {}

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    std::int64_t plane_start = first / taps_.outputs() * taps_.inputs;
    std::int64_t y = first % taps_.outputs();
    const std::int64_t length = this->row_length();
    for (std::int64_t row = 0; row < count; ++row) {
      const TapSpan span = taps_.span(y);
      poller_.before_work(kNanosecondsPerTap * static_cast<double>(span.count * length));
      const auto blend_into = [&](T* out) {
        blend_(taps_, y, input_.view(plane_start + span.first, span.count), out,
               std::max(length, kStripRows<T>));
      };
      // A short row's vector runs on into the rows that are written next, if there are enough.
      if ((count - 1 - row) * stride + length >= kStripRows<T>) {
        blend_into(rows + row * stride);
      } else {
        T vector[kStripRows<T>];
        blend_into(vector);
        std::copy_n(vector, length, rows + row * stride);
      }
      if (++y == taps_.outputs()) {
        y = 0;
        plane_start += taps_.inputs;
      }
    }
  }

 private:
  void on_restart(std::int64_t begin, std::int64_t end) override {
    const std::int64_t height = taps_.outputs();
    const std::int64_t first_plane = begin / height;
    const std::int64_t last_plane = (end - 1) / height;
    const bool is_one_plane = first_plane == last_plane;
    const std::int64_t top = begin % height;
    const std::int64_t bottom = end - last_plane * height;
    input_.restart(
        first_plane * taps_.inputs + inputs_of(taps_, top, is_one_plane ? bottom : height).first,
        last_plane * taps_.inputs + inputs_of(taps_, is_one_plane ? top : 0, bottom).end());
    input_.keep(reach_, this->row_length() < kStripRows<T>);
  }

  image::RowStream<T>& input_;
  const RowTaps& taps_;
  std::int64_t reach_;
  Blend blend_;
  Poller poller_;
};

// Joins the rows of each slice into one, so that a vertical pass blends along the depth.
template <class T>
class JoinedRows final : public image::RowStream<T> {
 public:
  JoinedRows(std::int64_t height, image::RowStream<T>& input, const Context& context)
      : image::RowStream<T>(context, height * input.row_length(), 1),
        input_(input),
        height_(height) {}

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    for (std::int64_t slice = first; slice < first + count; ++slice, rows += stride) {
      input_.write(slice * height_, height_, rows, input_.row_length());
    }
  }

 private:
  void on_restart(std::int64_t begin, std::int64_t end) override {
    input_.restart(begin * height_, end * height_);
  }

  image::RowStream<T>& input_;
  std::int64_t height_;
};

template <class T, class Blend>
std::unique_ptr<image::RowStream<T>> horizontal_stream(image::RowStream<T>& input,
                                                       std::int64_t row_length, std::int64_t batch,
                                                       Blend blend, const Context& context) {
  return std::make_unique<HorizontalPass<T, Blend>>(input, row_length, batch, std::move(blend),
                                                    context);
}

template <class T>
Pass<T> horizontal_pass(const ExactTaps& exact, std::int64_t channels, WeightWidth width) {
  const std::int64_t length = exact.outputs() * channels;
  if constexpr (std::is_integral_v<T>) {
    const DotKernels kernels = dot_kernels(width);
    if (auto dots = kernels.rows ? column_dots(exact, channels, width) : std::nullopt) {
      return [=, dots = *std::move(dots)](image::RowStream<T>& input, const Context& context) {
        return horizontal_stream(input, length, kDotRows,
                                 std::bind_front(kernels.columns(dots), std::cref(dots)), context);
      };
    }
  }
  return [=, taps = rounded_for<T>(exact), chunks = split_into_chunks(exact, channels),
          kernel = blend_kernels<T>(width).columns](image::RowStream<T>& input,
                                                    const Context& context) {
    const auto blend = [=, &taps, &chunks, &context, columns = Scratch<T>()](
                           const T* const* rows, std::int64_t count, T* out,
                           std::int64_t stride) mutable {
      if (count > 1 && columns.size() == 0)
        columns = {context, saturating_multiply(widest(chunks), channels * kStripRows<T>)};
      kernel({&taps, channels, chunks, count > 1 ? columns.data() : nullptr}, rows, count, out,
             stride);
    };
    // Pixels that fill a vector need no strip.
    return horizontal_stream(input, length, channels >= kStripRows<T> ? 1 : kStripRows<T>, blend,
                             context);
  };
}

template <class T, class RowTaps, class Blend>
Pass<T> vertical_pass(RowTaps taps, std::int64_t reach, Blend blend) {
  return [=, taps = std::move(taps)](image::RowStream<T>& input, const Context& context) {
    return std::make_unique<VerticalPass<T, RowTaps, Blend>>(input, taps, reach, blend, context);
  };
}

template <class T>
Pass<T> vertical_pass(const ExactTaps& exact, WeightWidth width) {
  if constexpr (std::is_integral_v<T>) {
    const auto kernel = dot_kernels(width).rows;
    // Two taps would leave half of each product empty.
    const bool has_many = std::ranges::max(exact.spans, {}, &TapSpan::count).count > 2;
    if (auto dots = kernel && has_many ? dot_taps(exact, width) : std::nullopt)
      return vertical_pass<T>(*std::move(dots), reach_of(exact), kernel);
  }
  const auto blend = [kernel = blend_kernels<T>(width).rows](
                         const Taps<WeightFor<T>>& taps, std::int64_t output, const T* const* rows,
                         T* out, std::int64_t length) {
    kernel(rows, weights_of<T>(taps, output), out, length);
  };
  return vertical_pass<T>(rounded_for<T>(exact), reach_of(exact), blend);
}

}  // namespace

template <class T>
Resampling<T>::Resampling(const ExactTaps& vertical_taps, const ExactTaps& horizontal_taps,
                          const ResamplingOptions& options)
    : ResamplingOptions(options) {
  if (vertical_taps.int16_bits != 0 || horizontal_taps.int16_bits != 0) {
    width = WeightWidth::kNarrow;
  } else if (std::max(vertical_taps.stride, horizontal_taps.stride) > kMaxNarrowTaps) {
    width = WeightWidth::kFull;
  }
  passes.reserve(2);
  if (!is_identity(horizontal_taps))
    passes.push_back(horizontal_pass<T>(horizontal_taps, channels, width));
  if (!is_identity(vertical_taps)) passes.push_back(vertical_pass<T>(vertical_taps, width));
  if (vertical_first) std::ranges::reverse(passes);
}

template <class T>
void Resampling<T>::add_depth(const ExactTaps& depth_taps, std::int64_t slice_height) {
  if (is_identity(depth_taps)) return;
  joined_rows = slice_height;
  passes.push_back([=](image::RowStream<T>& input, const Context& context) {
    return std::make_unique<JoinedRows<T>>(slice_height, input, context);
  });
  passes.push_back(vertical_pass<T>(depth_taps, width));
}

template <class T>
Resampler<T>::Resampler(const Resampling<T>& resampling, image::RowStream<T>& source,
                        const Context& context)
    : output_(&source) {
  for (const Pass<T>& pass : resampling.passes)
    output_ = passes_.emplace_back(pass(*output_, context)).get();
}

template struct Resampling<std::uint8_t>;
template struct Resampling<float>;
template struct Resampling<double>;
template class Resampler<std::uint8_t>;
template class Resampler<float>;
template class Resampler<double>;

}  // namespace foveal::resample
