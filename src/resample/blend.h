#pragma once

#include <cstdint>
#include <span>

#include "resample/taps.h"
#include "simd/width.h"

// The two passes' kernels, for samples of uint8, float or double. They touch nothing outside their
// rows, and their results do not depend on the SIMD target.
namespace foveal::resample {

// The rows that the horizontal pass takes at a time: one for each lane of the widest vector.
template <class T>
inline constexpr std::int64_t kStripRows = simd::kDefaultLanes<T>;

// Those of one output.
template <class T>
struct Weights {
  const WeightFor<T>* values;
  std::int64_t count;
  int int16_bits;
};

template <class T>
Weights<T> weights_of(const Taps<WeightFor<T>>& taps, std::int64_t output) {
  return {taps.weights_of(output), taps.span(output).count, taps.int16_bits};
}

// Some consecutive outputs of the horizontal pass, and all the inputs that they use.
struct ColumnChunk {
  TapSpan outputs;
  TapSpan inputs;
};

template <class T>
struct ColumnBlend {
  const Taps<WeightFor<T>>* taps;
  std::int64_t channels;  // Interleaved in the input.
  std::span<const ColumnChunk> chunks;
  // Aligned room for the samples of any chunk's inputs and outputs, times kStripRows. Without it
  // the rows are blended one by one.
  T* columns;
};

template <class T>
struct BlendKernels {
  // out[i] = the sum of rows[k][i] times weight k, for i below `length`, which is at least
  // kStripRows.
  void (*rows)(const T* const* rows, Weights<T> weights, T* out, std::int64_t length);
  // Blends along `count` rows, at most kStripRows, into as many that are `stride` samples apart.
  void (*columns)(const ColumnBlend<T>& blend, const T* const* rows, std::int64_t count, T* out,
                  std::int64_t stride);
};

// Floats ignore `width`.
template <class T>
BlendKernels<T> blend_kernels(WeightWidth width);

}  // namespace foveal::resample
