#include "resample/taps.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "core/arithmetic.h"

namespace foveal::resample {
namespace {

// fill(output, weights) writes up to `stride` weights and returns their span. Zeros at its ends are
// left out, so that an infinite pixel spoils only the outputs that it contributes to.
template <class Fill>
ExactTaps make_taps(std::int64_t inputs, std::int64_t outputs, std::int64_t stride, Fill fill) {
  ExactTaps taps = blank_taps(inputs, outputs, stride);
  double* weights = taps.weights.data();
  for (std::int64_t output = 0; output < outputs; ++output, weights += stride) {
    TapSpan span = fill(output, weights);
    while (span.count > 1 && weights[span.count - 1] == 0) --span.count;
    for (; span.count > 1 && weights[0] == 0; ++span.first) {
      --span.count;
      for (std::int64_t tap = 0; tap < span.count; ++tap) weights[tap] = weights[tap + 1];
      weights[span.count] = 0;
    }
    taps.spans.data()[output] = span;
  }
  return taps;
}

// Without antialiasing: the 2 or 4 pixels around the output's centre, with the border repeated.
template <std::int64_t kRadius>
ExactTaps interpolating_taps(std::int64_t inputs, std::int64_t outputs, double step, double shift) {
  return make_taps(inputs, outputs, 2 * kRadius, [=](std::int64_t output, double* weights) {
    const double centre = (static_cast<double>(output) + shift) * step - shift;
    const auto lowest = static_cast<std::int64_t>(std::floor(centre)) + 1 - kRadius;
    const std::int64_t first = std::max<std::int64_t>(lowest, 0);
    const std::int64_t last = std::min(lowest + 2 * kRadius, inputs) - 1;
    const auto weight_of = [&](std::int64_t tap) {
      const double distance = std::fabs(static_cast<double>(lowest + tap) - centre);
      return kRadius == 2 ? keys_cubic(distance, -0.75) : 1 - distance;
    };
    if (last - first == 2 * kRadius - 1) {
      for (std::int64_t tap = 0; tap < 2 * kRadius; ++tap) weights[tap] = weight_of(tap);
    } else if (first == last) {
      weights[0] = 1;
    } else {
      for (std::int64_t tap = 0; tap < 2 * kRadius; ++tap) {
        weights[std::clamp(lowest + tap, first, last) - first] += weight_of(tap);
      }
    }
    return TapSpan{first, last - first + 1};
  });
}

template <ResizeMode kMode>
[[gnu::flatten]] ExactTaps filter_taps(const AxisMapping& axis, TapSpan window) {
  const AxisFilter filter(kMode, axis.inputs, axis.outputs, axis.origin, axis.extent);
  const auto fill = [&](std::int64_t output, double* weights) {
    const TapSpan span = filter.taps(window.first + output);
    double total = 0;
    for (std::int64_t tap = 0; tap < span.count; ++tap) {
      weights[tap] = filter.weight(window.first + output, span.first + tap);
      total += weights[tap];
    }
    for (std::int64_t tap = 0; tap < span.count; ++tap) weights[tap] /= total;
    return span;
  };
  return make_taps(axis.inputs, window.count, filter.max_taps(), fill);
}

}  // namespace

ExactTaps blank_taps(std::int64_t inputs, std::int64_t outputs, std::int64_t stride) {
  ExactTaps taps{.inputs = inputs, .stride = stride};
  const std::int64_t count = saturating_multiply(outputs, std::max<std::int64_t>(stride, 2));
  if (static_cast<std::size_t>(count) > taps.weights.max_size()) throw std::bad_alloc();
  taps.spans.resize(static_cast<std::size_t>(outputs));
  taps.weights.resize(static_cast<std::size_t>(outputs * stride));
  return taps;
}

ExactTaps identity_taps(std::int64_t size) {
  return picking_taps(size, size, [](std::int64_t output) { return output; });
}

ExactTaps pillow_taps(ResizeMode mode, const AxisMapping& axis, TapSpan window) {
  if (axis.is_identity()) {
    return picking_taps(axis.inputs, window.count,
                        [=](std::int64_t output) { return window.first + output; });
  }
  if (mode == ResizeMode::kNearest) {
    NearestWalk walk(axis.inputs, axis.outputs, axis.origin, axis.extent);
    for (std::int64_t skipped = 0; skipped < window.first; ++skipped) walk.next();
    return picking_taps(axis.inputs, window.count, [&](std::int64_t) { return walk.next(); });
  }
  if (mode == ResizeMode::kBilinear) return filter_taps<ResizeMode::kBilinear>(axis, window);
  if (mode == ResizeMode::kBicubic) return filter_taps<ResizeMode::kBicubic>(axis, window);
  if (mode == ResizeMode::kBox) return filter_taps<ResizeMode::kBox>(axis, window);
  if (mode == ResizeMode::kHamming) return filter_taps<ResizeMode::kHamming>(axis, window);
  return filter_taps<ResizeMode::kLanczos>(axis, window);
}

ExactTaps blending_taps(ResizeMode mode, bool antialias, bool align_corners, std::int64_t inputs,
                        std::int64_t outputs) {
  if (inputs == outputs) return identity_taps(inputs);
  const auto count = static_cast<double>(outputs);
  const double aligned_step = outputs > 1 ? static_cast<double>(inputs - 1) / (count - 1) : 0;
  if (antialias) {
    // torch aligns only the step here, and not the centres.
    const double extent = align_corners ? aligned_step * count : static_cast<double>(inputs);
    return pillow_taps(mode, {inputs, outputs, 0, extent}, {0, outputs});
  }
  const auto taps = mode == ResizeMode::kBilinear ? interpolating_taps<1> : interpolating_taps<2>;
  return align_corners ? taps(inputs, outputs, aligned_step, 0)
                       : taps(inputs, outputs, static_cast<double>(inputs) / count, 0.5);
}

ExactTaps transposed(const ExactTaps& taps) {
  std::vector<TapSpan> users(static_cast<std::size_t>(taps.inputs));
  const auto for_each_tap = [&](auto visit) {
    for (std::int64_t output = 0; output < taps.outputs(); ++output) {
      const TapSpan span = taps.span(output);
      for (std::int64_t tap = 0; tap < span.count; ++tap) {
        visit(output, span.first + tap, taps.weights_of(output)[tap]);
      }
    }
  };
  std::int64_t stride = 1;
  for_each_tap([&](std::int64_t output, std::int64_t input, double /*weight*/) {
    TapSpan& span = users.data()[input];
    if (span.count == 0) span.first = output;
    span.count = output + 1 - span.first;
    stride = std::max(stride, span.count);
  });
  // An input that nothing uses keeps its place in the order.
  for (std::size_t input = 1; input < users.size(); ++input) {
    if (users[input].count == 0) users[input].first = users[input - 1].first;
  }
  ExactTaps result = blank_taps(taps.outputs(), taps.inputs, stride);
  result.spans = std::move(users);
  for_each_tap([&](std::int64_t output, std::int64_t input, double weight) {
    result.weights.data()[input * stride + output - result.span(input).first] = weight;
  });
  return result;
}

void mirror(ExactTaps& taps) {
  std::reverse(taps.spans.begin(), taps.spans.end());
  double* front = taps.weights.data();
  double* back = front + (taps.outputs() - 1) * taps.stride;
  for (; front < back; front += taps.stride, back -= taps.stride) {
    std::swap_ranges(front, front + taps.stride, back);
  }
}

TapSpan drop_unused_ends(ExactTaps& taps) {
  std::int64_t first = taps.inputs;
  std::int64_t end = 0;
  for (const TapSpan& span : taps.spans) {
    first = std::min(first, span.first);
    end = std::max(end, span.end());
  }
  for (TapSpan& span : taps.spans) span.first -= first;
  taps.inputs = end - first;
  return {first, taps.inputs};
}

std::vector<std::int64_t> drop_unused_inputs(ExactTaps& taps) {
  std::vector<std::int64_t> used;
  used.reserve(taps.weights.size());
  for (TapSpan& span : taps.spans) {
    for (std::int64_t input = span.first; input < span.end(); ++input) used.push_back(input);
    span.first = std::ssize(used) - span.count;
  }
  taps.inputs = static_cast<std::int64_t>(used.size());
  return used;
}

bool is_identity(const ExactTaps& taps) {
  if (taps.inputs != taps.outputs()) return false;
  for (std::int64_t output = 0; output < taps.outputs(); ++output) {
    const TapSpan span = taps.span(output);
    if (span.first != output || span.count != 1 || *taps.weights_of(output) != 1) return false;
  }
  return true;
}

template <class T>
Taps<WeightFor<T>> rounded_for(const ExactTaps& taps) {
  if constexpr (std::is_floating_point_v<T>) {
    return {taps.inputs, taps.stride, taps.spans, {taps.weights.begin(), taps.weights.end()}};
  } else {
    Taps<WeightPair> fixed{taps.inputs, divide_up(taps.stride, 2), taps.spans, {}};
    fixed.int16_bits = narrow_bits(taps);
    fixed.weights.resize(static_cast<std::size_t>(taps.outputs() * fixed.stride));
    for (std::int64_t output = 0; output < taps.outputs(); ++output) {
      WeightPair* pairs = fixed.weights.data() + output * fixed.stride;
      const double* weights = taps.weights_of(output);
      const std::int64_t count = taps.span(output).count;
      const auto split = [&](std::int64_t tap, int half) {
        const std::int32_t high = to_narrow_weight(weights[tap], taps.int16_bits);
        pairs->high[half] = static_cast<std::int16_t>(high);
        if (taps.int16_bits == 0)
          pairs->low[half] = static_cast<std::int16_t>(to_fixed_weight(weights[tap]) - 256 * high);
      };
      for (std::int64_t tap = 0; tap < count; tap += 2, ++pairs) {
        split(tap, 0);
        if (tap + 1 < count) split(tap + 1, 1);
      }
    }
    return fixed;
  }
}

template Taps<WeightPair> rounded_for<std::uint8_t>(const ExactTaps&);
template Taps<float> rounded_for<float>(const ExactTaps&);
template Taps<double> rounded_for<double>(const ExactTaps&);

}  // namespace foveal::resample
