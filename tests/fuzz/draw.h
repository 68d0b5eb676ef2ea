#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "foveal/shape.h"

namespace foveal::test {

using Input = FuzzedDataProvider;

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
