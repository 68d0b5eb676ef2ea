#include "resample/resampler.h"

#include <algorithm>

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

std::int64_t reach_of(const ExactTaps& taps) {
  std::int64_t reach = 1;
  std::int64_t end = 0;
  for (const TapSpan& span : taps.spans) {
    end = std::max(end, span.end());
    reach = std::max(reach, end - span.first);
  }
  return reach;
}

template <class T>
class HorizontalPass final : public image::RowStream<T> {
 public:
  HorizontalPass(const Resampling<T>& resampling, image::RowStream<T>& input,
                 const Context& context)
      : image::RowStream<T>(context, resampling.horizontal->outputs() * resampling.channels,
                            pixels_fill_vectors(resampling) ? 1 : kStripRows<T>),
        input_(input),
        kernel_(resampling.kernels.columns),
        blend_{&*resampling.horizontal, resampling.channels, resampling.planar, resampling.chunks,
               nullptr} {}

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    for (std::int64_t done = 0; done < count; done += this->batch()) {
      const std::int64_t strip = std::min(this->batch(), count - done);
      blend_.columns = strip > 1 ? columns() : nullptr;
      kernel_(blend_, input_.view(first + done, strip), strip, rows + done * stride, stride);
    }
  }

 private:
  void on_restart(std::int64_t begin, std::int64_t end) override {
    input_.restart(begin, end);
    input_.keep(this->batch());
  }

  static bool pixels_fill_vectors(const Resampling<T>& resampling) {
    return resampling.channels >= kStripRows<T> && !resampling.planar;
  }

  T* columns() {
    if (columns_.size() == 0) {
      std::int64_t most = 0;
      for (const auto& [outputs, inputs] : blend_.chunks) {
        most = std::max(most, outputs.count + inputs.count);
      }
      columns_ = {this->context(), saturating_multiply(most, blend_.channels * kStripRows<T>)};
    }
    return columns_.data();
  }

  image::RowStream<T>& input_;
  decltype(BlendKernels<T>::columns) kernel_;
  ColumnBlend<T> blend_;
  Scratch<T> columns_;
};

template <class T>
class VerticalPass final : public image::RowStream<T> {
 public:
  VerticalPass(const Resampling<T>& resampling, const RowTaps<T>& taps, image::RowStream<T>& input,
               const Context& context)
      : image::RowStream<T>(context, input.row_length(),
                            input.row_length() > kLongRow ? 1 : kStripRows<T>),
        input_(input),
        taps_(taps.taps),
        reach_(taps.reach),
        kernel_(resampling.kernels.rows) {}

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    std::int64_t plane_start = first / taps_.outputs() * taps_.inputs;
    std::int64_t y = first % taps_.outputs();
    const std::int64_t length = this->row_length();
    for (std::int64_t row = 0; row < count; ++row) {
      const TapSpan span = taps_.span(y);
      const auto blend_into = [&](T* out) {
        kernel_(input_.view(plane_start + span.first, span.count), weights_of<T>(taps_, y), out,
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
  const Taps<WeightFor<T>>& taps_;
  std::int64_t reach_;
  decltype(BlendKernels<T>::rows) kernel_;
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

}  // namespace

template <class T>
RowTaps<T>::RowTaps(const ExactTaps& exact) : taps(rounded_for<T>(exact)), reach(reach_of(exact)) {}

template <class T>
Resampling<T>::Resampling(const ExactTaps& vertical_taps, const ExactTaps& horizontal_taps,
                          const ResamplingOptions& options)
    : ResamplingOptions(options) {
  planar = planar && channels > 1;
  if (vertical_taps.int16_bits != 0 || horizontal_taps.int16_bits != 0) {
    width = WeightWidth::kNarrow;
  } else if (std::max(vertical_taps.stride, horizontal_taps.stride) > kMaxNarrowTaps) {
    width = WeightWidth::kFull;
  }
  kernels = blend_kernels<T>(width);
  if (!is_identity(vertical_taps)) vertical.emplace(vertical_taps);
  if (planar || !is_identity(horizontal_taps)) {
    horizontal = rounded_for<T>(horizontal_taps);
    chunks = split_into_chunks(horizontal_taps, channels);
  }
}

template <class T>
void Resampling<T>::add_depth(const ExactTaps& depth_taps, std::int64_t slice_height) {
  if (is_identity(depth_taps)) return;
  depth.emplace(depth_taps);
  joined_rows = slice_height;
}

template <class T>
Resampler<T>::Resampler(const Resampling<T>& resampling, image::RowStream<T>& source,
                        const Context& context)
    : output_(&source) {
  const auto add = [&](auto pass) { output_ = passes_.emplace_back(std::move(pass)).get(); };
  const auto add_row_pass = [&](const std::optional<RowTaps<T>>& taps) {
    if (taps) add(std::make_unique<VerticalPass<T>>(resampling, *taps, *output_, context));
  };
  if (resampling.vertical_first) add_row_pass(resampling.vertical);
  if (resampling.horizontal)
    add(std::make_unique<HorizontalPass<T>>(resampling, *output_, context));
  if (!resampling.vertical_first) add_row_pass(resampling.vertical);
  if (resampling.depth)
    add(std::make_unique<JoinedRows<T>>(resampling.joined_rows, *output_, context));
  add_row_pass(resampling.depth);
}

template struct Resampling<std::uint8_t>;
template struct Resampling<float>;
template struct Resampling<double>;
template class Resampler<std::uint8_t>;
template class Resampler<float>;
template class Resampler<double>;

}  // namespace foveal::resample
