#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "foveal/ops/resize.h"
#include "resample/resize_filter.h"

namespace foveal::resample {

// One axis of a resize as a banded matrix: each output is a weighted sum of consecutive inputs.
template <class Weight>
struct Taps {
  std::int64_t inputs = 0;
  std::int64_t stride = 0;     // Between the weights of two outputs. The unused ones are 0.
  std::vector<TapSpan> spans;  // One per output. They rise, but not strictly nor always.
  std::vector<Weight> weights;
  // The fractional bits of WeightPair::high. Exact taps that set it are rounded to that half alone,
  // as torch's are.
  int int16_bits = 0;

  std::int64_t outputs() const { return static_cast<std::int64_t>(spans.size()); }
  const TapSpan& span(std::int64_t output) const { return spans.data()[output]; }
  const Weight* weights_of(std::int64_t output) const { return weights.data() + output * stride; }
};

// The fixed weights of two consecutive taps, split so that 16-bit multiplications give the exact
// sum: a weight is 256 * high + low. Alone, `high` is the weight rounded to 14 bits.
struct WeightPair {
  std::int16_t high[2];
  std::int16_t low[2];

  static constexpr int kHighBits = kWeightBits - 8;

  constexpr std::int32_t operator[](int tap) const { return 256 * high[tap] + low[tap]; }
};

// Whether uint8 samples are blended with all 22 bits of the weights, or faster with their high
// halves alone.
enum class WeightWidth { kFull, kNarrow };

// What pixels of type T are blended with.
template <class T>
using WeightFor = std::conditional_t<std::is_same_v<T, std::uint8_t>, WeightPair, T>;

using ExactTaps = Taps<double>;

// The fractional bits of narrow weights.
inline int narrow_bits(const ExactTaps& taps) {
  return taps.int16_bits != 0 ? taps.int16_bits : WeightPair::kHighBits;
}

inline std::int32_t to_narrow_weight(double weight, int int16_bits) {
  if (int16_bits == 0) return (to_fixed_weight(weight) + 128) >> 8;
  const double scaled = weight * (1 << int16_bits);
  return static_cast<std::int32_t>(scaled + std::copysign(0.5, scaled));
}

// `outputs` pixels spread over [origin, origin + extent) of an axis of `inputs` pixels.
struct AxisMapping {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  double origin = 0;
  double extent = static_cast<double>(inputs);

  bool is_identity() const {
    return inputs == outputs && origin == 0 && extent == static_cast<double>(inputs);
  }
};

// All spans are empty, and all weights 0.
ExactTaps blank_taps(std::int64_t inputs, std::int64_t outputs, std::int64_t stride);
ExactTaps identity_taps(std::int64_t size);

// Output i is input pick(i).
template <class Pick>
ExactTaps picking_taps(std::int64_t inputs, std::int64_t outputs, Pick pick) {
  ExactTaps taps = blank_taps(inputs, outputs, 1);
  for (std::int64_t output = 0; output < outputs; ++output) {
    taps.spans.data()[output] = {pick(output), 1};
    taps.weights.data()[output] = 1;
  }
  return taps;
}

// Pillow's taps for a window of the outputs. kNearest gives its NEAREST.
ExactTaps pillow_taps(ResizeMode mode, const AxisMapping& axis, TapSpan window);
// Those of torch's interpolate, computed in float64. The mode is not kNearest.
ExactTaps blending_taps(ResizeMode mode, bool antialias, bool align_corners, std::int64_t inputs,
                        std::int64_t outputs);

// The matrix's transpose, which maps the gradient of the outputs to that of the inputs.
ExactTaps transposed(const ExactTaps& taps);
// Reverses the order of the outputs.
void mirror(ExactTaps& taps);

// Both renumber the inputs to leave out unused ones, and return the old numbers of the rest. The
// second is for spans that lie apart: it repeats an input that two of them share.
TapSpan drop_unused_ends(ExactTaps& taps);
std::vector<std::int64_t> drop_unused_inputs(ExactTaps& taps);

// Whether each output is the input of the same number.
bool is_identity(const ExactTaps& taps);

// For pixels of uint8, float or double.
template <class T>
Taps<WeightFor<T>> rounded_for(const ExactTaps& taps);

}  // namespace foveal::resample
