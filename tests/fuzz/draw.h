#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "foveal/runtime.h"
#include "foveal/shape.h"

namespace foveal::test {

using Input = FuzzedDataProvider;

inline unsigned draw_seed(Input& input) { return input.ConsumeIntegral<std::uint16_t>(); }

inline void draw_simd_target(Input& input) {
  static const std::vector<std::string> targets = simd_targets();
  set_simd_target(targets[input.ConsumeIntegral<std::uint8_t>() % targets.size()]);
}

// Calls body(input) on a SIMD target that is drawn first. Choices are drawn from the end of an
// input, and are all the first of their range once it runs out. With noise in front, even the first
// few inputs make varied calls.
template <class Body>
void run_with_noise(std::span<const std::uint8_t> data, const Body& body) {
  std::seed_seq seed(data.begin(), data.end());
  std::vector<std::uint8_t> bytes(128);
  std::ranges::generate(bytes, std::minstd_rand(seed));
  bytes.insert(bytes.end(), data.begin(), data.end());
  Input input(bytes.data(), bytes.size());
  draw_simd_target(input);
  body(input);
}

// Mostly small, and otherwise anything or near a limit.
inline std::int64_t draw_integer(Input& input) {
  const auto small = input.ConsumeIntegralInRange<std::int64_t>(-9, 12);
  if (small < 10) return small;
  if (small == 10) return input.ConsumeIntegral<std::int64_t>();
  const auto margin = input.ConsumeIntegralInRange<std::int64_t>(0, 2);
  using Limits = std::numeric_limits<std::int64_t>;
  return small == 11 ? Limits::min() + margin : Limits::max() - margin;
}

// A shape that contains the one given.
inline DynamicShape widen(Input& input, const Shape& shape) {
  DynamicShape wide;
  for (const std::int64_t size : shape) {
    wide.push_back(hull(size, std::max<std::int64_t>(draw_integer(input), 0)));
  }
  return input.ConsumeBool() ? DynamicShape::unknown_rank() : wide;
}

}  // namespace foveal::test
