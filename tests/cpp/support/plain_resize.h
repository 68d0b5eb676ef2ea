#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "resample/resize_filter.h"

namespace foveal::test {

using Pixels = std::vector<std::uint8_t>;

// One pass of Pillow's over [outer, inputs, inner] samples.
inline Pixels plain_pass(std::span<const std::uint8_t> from, ResizeMode mode, std::int64_t inputs,
                         std::int64_t outputs, std::int64_t inner) {
  const resample::AxisFilter filter(mode, inputs, outputs);
  Pixels to;
  for (const std::uint8_t* line = from.data(); line != from.data() + from.size();
       line += inputs * inner) {
    for (std::int64_t output = 0; output < outputs; ++output) {
      const resample::TapSpan taps = filter.taps(output);
      double total = 0;
      for (std::int64_t p = taps.first; p < taps.end(); ++p) total += filter.weight(output, p);
      std::vector<std::int32_t> sums(static_cast<std::size_t>(inner));
      for (std::int64_t p = taps.first; p < taps.end(); ++p) {
        const std::int32_t weight = resample::to_fixed_weight(filter.weight(output, p) / total);
        for (std::int64_t i = 0; i < inner; ++i) sums.data()[i] += weight * line[p * inner + i];
      }
      std::ranges::transform(sums, std::back_inserter(to), resample::to_pixel);
    }
  }
  return to;
}

}  // namespace foveal::test
