#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/arithmetic.h"
#include "resample/byte_dots.h"

namespace foveal::resample {
namespace {

// Adding this and flipping the same bits turns the bytes of a number into signed digits.
constexpr std::int32_t kDigitBias = 0x808080;

// Cycles for each output sample, for taps that are evenly spaced.
double cost_of(const ExactTaps& taps, std::int64_t channels, int window, int parts) {
  const std::int64_t spare_pixels = window / channels - 4 * parts;
  if (spare_pixels < 0) return HUGE_VAL;
  const auto distance = std::abs(taps.spans.back().first - taps.spans.front().first);
  const std::int64_t pixels = 1 + spare_pixels * taps.outputs() / (distance + 1);
  const auto samples = std::min<std::int64_t>(ColumnDots::kLanes / parts, pixels * channels);
  const auto steps = static_cast<double>(divide_up(taps.span(taps.outputs() / 2).count, 4 * parts));
  return (4 + steps * (window == 64 ? 3 : 3.75)) / static_cast<double>(samples);
}

// The same for a strip of rows that is turned on its side.
double cost_in_strips(const ExactTaps& taps) {
  const double spacing = static_cast<double>(taps.inputs) / static_cast<double>(taps.outputs());
  const auto middle_taps = taps.span(taps.outputs() / 2).count;
  return 0.3 + 0.1 * spacing + 0.12 * static_cast<double>(middle_taps);
}

// Goes through the output samples of a row.
struct SampleCursor {
  std::int64_t channels;
  std::int64_t pixel = 0;
  std::int64_t channel = 0;

  void advance() {
    if (++channel < channels) return;
    channel = 0;
    ++pixel;
  }
  std::int64_t first_input(const DotTaps& taps) const {
    return taps.span(pixel).first * channels + channel;
  }
};

void split_into_groups(const DotTaps& taps, std::int64_t channels, ColumnDots& dots) {
  // How far apart the first taps of a group's samples may be.
  const std::int64_t slack = dots.window - 1 - (dots.step_bytes - channels);
  const int most = ColumnDots::kLanes / dots.parts;
  dots.groups.reserve(static_cast<std::size_t>(taps.outputs() * channels / (most / 2)));
  for (SampleCursor sample{channels}; sample.pixel < taps.outputs();) {
    std::int64_t low = sample.first_input(taps);
    const std::int64_t output = sample.pixel * channels + sample.channel;
    std::int64_t high = low;
    std::int64_t longest = 0;
    int samples = 0;
    for (; samples < most && sample.pixel < taps.outputs(); ++samples, sample.advance()) {
      const std::int64_t input = sample.first_input(taps);
      if (std::max(high, input) - std::min(low, input) > slack) break;
      low = std::min(low, input);
      high = std::max(high, input);
      longest = std::max(longest, taps.span(sample.pixel).count);
    }
    const std::int64_t steps = divide_up(longest, 4 * dots.parts);
    const bool is_inside = low + (steps - 1) * dots.step_bytes + dots.window <= dots.input_bytes &&
                           output + ColumnDots::kLanes <= taps.outputs() * channels;
    dots.groups.push_back({low, output, samples, steps, is_inside});
  }
}

template <int kParts, int kDigits>
void fill_vectors(const DotTaps& taps, std::int64_t channels, ColumnDots& dots) {
  std::size_t count = 0;
  for (const auto& group : dots.groups) count += 1 + kDigits * group.steps;
  dots.vectors.resize(count);
  const auto four_taps = static_cast<std::uint32_t>(channels) * 0x03020100U;
  ColumnDots::Vector* vectors = dots.vectors.data();
  SampleCursor sample{channels};
  for (const auto [input, output, samples, steps, is_inside] : dots.groups) {
    for (int lane = 0; lane < samples * kParts; lane += kParts, sample.advance()) {
      const std::int64_t first = sample.first_input(taps) - input;
      for (int part = 0; part < kParts; ++part) {
        vectors->lanes[lane + part] =
            static_cast<std::uint32_t>(first + 4 * part * channels) * 0x01010101U + four_taps;
      }
      const WeightQuad* const quads = taps.weights_of(sample.pixel);
      const std::int64_t used = (taps.span(sample.pixel).count + 3) >> 2;
      for (std::int64_t quad = 0; quad < used; ++quad) {
        for (int digit = 0; digit < kDigits; ++digit) {
          vectors[1 + quad / kParts * kDigits + digit].lanes[lane + quad % kParts] =
              std::bit_cast<std::uint32_t>(quads[quad].digits[digit]);
        }
      }
    }
    vectors += 1 + kDigits * steps;
  }
}

}  // namespace

std::optional<DotTaps> dot_taps(const ExactTaps& taps, WeightWidth width) {
  DotTaps dots{{taps.inputs, divide_up(taps.stride, 4), taps.spans, {}}};
  if (width == WeightWidth::kNarrow) {
    dots.digits = 2;
    dots.fraction_bits = narrow_bits(taps);
  }
  dots.weights.resize(static_cast<std::size_t>(taps.outputs() * dots.stride));
  std::int32_t largest = 0;
  for (std::int64_t output = 0; output < taps.outputs(); ++output) {
    WeightQuad* const quads = dots.weights.data() + output * dots.stride;
    const double* const weights = taps.weights_of(output);
    const std::int64_t count = taps.span(output).count;
    const int int16_bits = taps.int16_bits;
    for (std::int64_t tap = 0; tap < count; ++tap) {
      const std::int32_t weight = width == WeightWidth::kFull
                                      ? to_fixed_weight(weights[tap])
                                      : to_narrow_weight(weights[tap], int16_bits);
      largest = std::max(largest, weight);
      const std::int32_t digits = (weight + kDigitBias) ^ kDigitBias;
      for (int digit = 0; digit < 3; ++digit) {
        quads[tap >> 2].digits[digit][tap & 3] = static_cast<std::int8_t>(digits >> (8 * digit));
      }
    }
  }
  if (largest > (0x7F7F7F >> (8 * (3 - dots.digits)))) return std::nullopt;
  return dots;
}

std::optional<ColumnDots> column_dots(const ExactTaps& exact, std::int64_t channels,
                                      WeightWidth width) {
  ColumnDots dots{.input_bytes = exact.inputs * channels};
  double least = cost_in_strips(exact);
  for (const int parts : {1, 4}) {
    for (const int window : {64, 128}) {
      const double cost = cost_of(exact, channels, window, parts);
      if (cost >= least) continue;
      least = cost;
      dots.window = window;
      dots.parts = parts;
      dots.step_bytes = 4 * parts * channels;
    }
  }
  const auto taps = dots.step_bytes != 0 ? dot_taps(exact, width) : std::nullopt;
  if (!taps) return std::nullopt;
  dots.fraction_bits = taps->fraction_bits;
  split_into_groups(*taps, channels, dots);
  const auto fill = dots.parts == 1 ? (taps->digits == 3 ? fill_vectors<1, 3> : fill_vectors<1, 2>)
                                    : (taps->digits == 3 ? fill_vectors<4, 3> : fill_vectors<4, 2>);
  fill(*taps, channels, dots);
  return dots;
}

}  // namespace foveal::resample
