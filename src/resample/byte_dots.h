#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "resample/taps.h"

// Both passes over uint8 with AVX-512, whose dot product of bytes takes four taps at once. A weight
// is cut into three signed bytes, so the sums are exactly those of blend.h.
namespace foveal::resample {

// The rows that the horizontal pass prefers at a time.
inline constexpr std::int64_t kDotRows = 8;

// Digit d of tap k's fixed weight, in base 256 and lowest first, is digits[d][k].
struct WeightQuad {
  std::int8_t digits[3][4];
};

struct DotTaps : Taps<WeightQuad> {
  int digits = 3;  // Narrow weights have two.
  int fraction_bits = kWeightBits;
};

// Nothing if a weight does not fit the digits.
std::optional<DotTaps> dot_taps(const ExactTaps& taps, WeightWidth width);

// The horizontal pass. Each lane has an output sample, and picks four of its taps from a window of
// the row by a permutation. The window then steps on to the next four.
struct ColumnDots {
  static constexpr int kLanes = 16;

  struct alignas(64) Vector {
    std::uint32_t lanes[kLanes];
  };
  // Consecutive output samples whose taps share a window.
  struct Group {
    std::int64_t input;
    std::int64_t output;
    std::int64_t samples;
    std::int64_t steps;
    bool is_inside;  // Whether its windows, and kLanes outputs, end within their rows.
  };

  int window = 64;  // Or 128 bytes.
  // Lanes for each sample, which take turns at its taps: 1, or 4 where outputs lie far apart.
  int parts = 1;
  int fraction_bits = kWeightBits;
  std::int64_t step_bytes = 0;
  std::int64_t input_bytes = 0;
  std::vector<Group> groups;
  // For each group its permutation, and then a vector of each digit for each step.
  std::vector<Vector> vectors;
};

// Nothing, as for dot_taps, and also if so few samples share a window that blend.h's kernel is
// faster.
std::optional<ColumnDots> column_dots(const ExactTaps& taps, std::int64_t channels,
                                      WeightWidth width);

// Null on other targets. They touch nothing outside their rows.
struct DotKernels {
  // out[i] = the sum of rows[k][i] times the output's weight k, for i below `length`.
  void (*rows)(const DotTaps& taps, std::int64_t output, const std::uint8_t* const* rows,
               std::uint8_t* out, std::int64_t length);
  // Blends along `count` rows, into as many that are `stride` samples apart.
  using Columns = void (*)(const ColumnDots& dots, const std::uint8_t* const* rows,
                           std::int64_t count, std::uint8_t* out, std::int64_t stride);
  Columns by_parts_and_window[2][2];

  Columns columns(const ColumnDots& dots) const {
    return by_parts_and_window[dots.parts / 4][dots.window / 128];
  }
};

DotKernels dot_kernels(WeightWidth width);

}  // namespace foveal::resample
