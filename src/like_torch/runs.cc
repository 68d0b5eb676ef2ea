#include "like_torch/runs.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/arithmetic.h"
#include "core/parallel.h"

namespace foveal::like_torch {

Runs::Runs(const TensorView& input, const TensorView& output, int channel_axis) {
  std::array<int, kMaxRank> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  const std::span order(axes.data(), static_cast<std::size_t>(output.rank()));
  std::ranges::stable_sort(order, {}, [&](int axis) { return output.byte_strides()[axis]; });
  std::int64_t inside = 1;
  for (const int axis : order) {
    const Axis next{input.size(axis), input.byte_strides()[axis] / size_of(input.dtype()),
                    axis == channel_axis};
    if (next.size == 1) continue;
    is_dense_ &= output.byte_strides()[axis] == inside * size_of(output.dtype());
    if (inside == length_ && next.input_step == inside && (!next.is_channels || inside == 1)) {
      length_ *= next.size;
      if (next.is_channels) pixel_ = next.size;
    } else {
      outer_.push_back(next);
    }
    inside *= next.size;
  }
}

bool Runs::visit(const Context& context, FunctionRef<void(const Run&)> body) const {
  constexpr std::int64_t kShortest = 16;
  std::int64_t rows = 1;
  for (const Axis& axis : outer_) rows *= axis.size;
  if (!is_dense_ || (length_ < kShortest && rows > kShortest)) return false;
  const std::int64_t longest = std::min(length_, round_up(std::int64_t{1} << 16, pixel_));
  const std::int64_t pieces = divide_up(length_, longest);
  const auto visit_pieces = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t piece = begin; piece < end; ++piece) {
      const std::int64_t first = piece % pieces * longest;
      std::int64_t row = piece / pieces;
      Run run{first, row * length_ + first, std::min(longest, length_ - first), 0};
      for (const Axis& axis : outer_) {
        run.input += row % axis.size * axis.input_step;
        if (axis.is_channels) run.channel = row % axis.size;
        row /= axis.size;
      }
      body(run);
    }
  };
  parallel_for(context, rows * pieces, 10 + 0.12 * static_cast<double>(longest), visit_pieces);
  return true;
}

}  // namespace foveal::like_torch
