#include "like_torch/upsample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "core/element.h"
#include "core/real.h"
#include "layout/copy.h"
#include "like_torch/ordered_resize.h"
#include "ops/resize/separable.h"
#include "resample/nearest.h"

namespace foveal::like_torch {
namespace {

using resample::ExactTaps;

struct Axis {
  std::int64_t inputs;
  std::int64_t outputs;
  double scale;

  // How many inputs there are for each output.
  template <class Real>
  Real step(bool align_corners = false) const {
    if (align_corners) {
      return outputs > 1 ? static_cast<Real>(inputs - 1) / static_cast<Real>(outputs - 1) : 0;
    }
    return scale > 0 ? static_cast<Real>(1 / scale)
                     : static_cast<Real>(inputs) / static_cast<Real>(outputs);
  }

  // What torch does with another scale depends on its kernel and its release.
  bool has_plain_scale() const {
    if (scale == 0) return true;
    if (inputs == outputs) return scale == 1;
    return std::floor(static_cast<double>(inputs) * scale) == static_cast<double>(outputs);
  }
};

// Nothing, unless torch's two kernels take the same pixels.
template <class Real>
std::optional<ExactTaps> nearest_taps(const Axis& axis, bool is_exact) {
  const auto step = axis.step<Real>();
  const auto short_step = axis.step<float>();
  const auto clamped = [&](float position) {
    return std::min(static_cast<std::int64_t>(position), axis.inputs - 1);
  };
  bool agree = true;
  ExactTaps taps = resample::picking_taps(axis.inputs, axis.outputs, [&](std::int64_t output) {
    if (is_exact) {
      const std::int64_t pixel = resample::nearest_by_product(short_step, output, axis.inputs);
      agree &= pixel == resample::nearest_by_position(step, output, axis.inputs);
      return pixel;
    }
    const std::int64_t pixel = axis.outputs == 2 * axis.inputs
                                   ? output / 2
                                   : clamped(static_cast<float>(output) * short_step);
    agree &= pixel == clamped(static_cast<float>(static_cast<Real>(output) * step));
    return pixel;
  });
  return agree ? std::optional(std::move(taps)) : std::nullopt;
}

// Keys' cubic at a distance of x >= 0.
template <class Real>
Real cubic(Real x, Real a) {
  if (x < 1) return std::fma(std::fma(a + 2, x, -(a + 3)) * x, x, Real{1});
  return x < 2 ? std::fma(std::fma(std::fma(a, x, -5 * a), x, 8 * a), x, -4 * a) : 0;
}

// The two pieces of its float kernel without antialiasing, where the last step is not fused.
float inner_cubic(float x) { return std::fma(1.25F, x, -2.25F) * x * x + 1; }
float outer_cubic(float x) { return std::fma(std::fma(-0.75F, x, 3.75F), x, -6.0F) * x + 3; }

template <class Real>
Real sinc(Real x) {
  const Real angle = x * std::numbers::pi_v<Real>;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

// torch's window is in double, whatever the dtype.
template <class Real>
Real lanczos(Real x) {
  return x < 3 ? static_cast<Real>(sinc(x) * sinc(static_cast<double>(x) / 3)) : 0;
}

std::int64_t radius_of(Filter filter) {
  return filter == Filter::kLinear ? 1 : filter == Filter::kCubic ? 2 : 3;
}

// As many as an int16 has room for beside the largest weight.
int int16_bits_for(double largest) {
  int bits = 0;
  while (bits < resample::kWeightBits && 0.5 + std::ldexp(largest, bits + 1) < 1 << 15) ++bits;
  return bits;
}

// The input at or before an output's position, and how far beyond it that lies.
template <class Real>
std::pair<std::int64_t, Real> locate(const Axis& axis, const Upsampling& how, Real step,
                                     std::int64_t output) {
  // The cubic's gradient is not among the kernels that are compiled for each instruction set.
  const bool is_fused = how.filter == Filter::kCubic ? !how.is_backward : how.order != Order::kAxes;
  const Real centre = static_cast<Real>(output) + Real{0.5};
  Real position = how.align_corners ? step * static_cast<Real>(output)
                  : is_fused        ? std::fma(step, centre, Real{-0.5})
                                    : step * centre - Real{0.5};
  if (how.filter == Filter::kLinear) position = std::max(position, Real{0});
  const std::int64_t left = std::min(
      static_cast<std::int64_t>(std::floor(static_cast<float>(position))), axis.inputs - 1);
  return {left, std::clamp<Real>(position - static_cast<Real>(left), 0, 1)};
}

// Unlike in resize's, taps of weight 0 stay, so that a NaN reaches the result if it reaches
// torch's.
template <class Real>
ExactTaps interpolating_taps(const Axis& axis, const Upsampling& how) {
  const std::int64_t radius = radius_of(how.filter);
  const auto step = axis.step<Real>(how.align_corners);
  ExactTaps taps = resample::blank_taps(axis.inputs, axis.outputs, 2 * radius);
  double largest = 0;
  for (std::int64_t output = 0; output < axis.outputs; ++output) {
    const auto [left, fraction] = locate(axis, how, step, output);
    const std::int64_t first = std::max<std::int64_t>(left + 1 - radius, 0);
    const std::int64_t last = std::min(left + radius, axis.inputs - 1);
    taps.spans.data()[output] = {first, last + 1 - first};
    double* const weights = taps.weights.data() + output * taps.stride;
    for (std::int64_t tap = 1 - radius; tap <= radius; ++tap) {
      const double distance = std::fabs(static_cast<double>(tap) - fraction);
      double& weight = weights[std::clamp(left + tap, first, last) - first];
      weight += radius == 1 ? 1 - distance : cubic(distance, -0.75);
      largest = std::max(largest, weight);
    }
  }
  taps.int16_bits = int16_bits_for(largest);
  return taps;
}

template <class Real>
ExactTaps antialiasing_taps(const Axis& axis, const Upsampling& how) {
  const auto step = axis.step<Real>(how.align_corners);
  const Real support = static_cast<Real>(radius_of(how.filter)) * std::max(step, Real{1});
  const auto squeeze = static_cast<Real>(1.0 / std::max(step, Real{1}));
  const auto filter = [&](Real distance) {
    if (how.filter == Filter::kCubic) return cubic(distance, Real{-0.5});
    return how.filter == Filter::kLinear ? std::max(1 - distance, Real{0}) : lanczos(distance);
  };
  const auto most = std::min(static_cast<std::int64_t>(std::ceil(support)) * 2 + 1, axis.inputs);
  ExactTaps taps = resample::blank_taps(axis.inputs, axis.outputs, most);
  double largest = 0;
  for (std::int64_t output = 0; output < axis.outputs; ++output) {
    const auto centre = static_cast<Real>(step * (static_cast<double>(output) + 0.5));
    // NOLINTBEGIN(bugprone-incorrect-roundings): these are torch's bounds.
    const auto low = static_cast<std::int64_t>(static_cast<double>(centre - support) + 0.5);
    const auto high = static_cast<std::int64_t>(static_cast<double>(centre + support) + 0.5);
    // NOLINTEND(bugprone-incorrect-roundings)
    const std::int64_t first = std::clamp<std::int64_t>(low, 0, axis.inputs - 1);
    const std::int64_t count =
        std::clamp<std::int64_t>(std::min(high, axis.inputs) - first, 1, most);
    taps.spans.data()[output] = {first, count};
    const std::span weights(taps.weights.data() + output * most, static_cast<std::size_t>(count));
    Real total = 0;
    for (std::int64_t pixel = first; double& weight : weights) {
      const double offset = static_cast<double>(static_cast<Real>(pixel++) - centre) + 0.5;
      weight = filter(static_cast<Real>(std::fabs(offset * squeeze)));
      total += static_cast<Real>(weight);
    }
    for (double& weight : weights) {
      weight = static_cast<Real>(weight) / total;
      largest = std::max(largest, weight);
    }
  }
  taps.int16_bits = int16_bits_for(largest);
  return taps;
}

// Some of torch's kernels round their weights to a 16-bit dtype, and some do not.
bool are_exact_in(DType dtype, const ExactTaps& taps) {
  return std::ranges::all_of(
      taps.weights, [=](double weight) { return round_to_dtype(weight, dtype) == weight; });
}

std::optional<ExactTaps> taps_for(const Axis& axis, const Upsampling& how, DType dtype) {
  if (!axis.has_plain_scale()) return std::nullopt;
  if (axis.inputs == axis.outputs) return resample::identity_taps(axis.inputs);
  const bool is_double = dtype == DType::kFloat64;
  if (how.filter == Filter::kNearest || how.filter == Filter::kNearestExact) {
    const auto taps = is_double ? nearest_taps<double> : nearest_taps<float>;
    return taps(axis, how.filter == Filter::kNearestExact);
  }
  const auto in_doubles = how.antialias ? antialiasing_taps<double> : interpolating_taps<double>;
  const auto in_floats = how.antialias ? antialiasing_taps<float> : interpolating_taps<float>;
  ExactTaps taps = (is_double || dtype == DType::kUInt8 ? in_doubles : in_floats)(axis, how);
  if (size_of(dtype) == 2 && !are_exact_in(dtype, taps)) return std::nullopt;
  return taps;
}

OrderedTaps in_order(const ExactTaps& exact) {
  OrderedTaps taps{.stride = exact.stride, .sums = {}, .terms = {}};
  taps.sums.reserve(exact.spans.size());
  taps.terms.resize(exact.weights.size());
  for (std::int64_t output = 0; output < exact.outputs(); ++output) {
    const resample::TapSpan span = exact.span(output);
    taps.sums.push_back({span, span.count});
    OrderedTaps::Term* const terms = taps.terms.data() + output * taps.stride;
    for (std::int32_t place = 0; place < span.count; ++place) {
      terms[place] = {place, static_cast<float>(exact.weights_of(output)[place])};
    }
  }
  return taps;
}

OrderedTaps ordered_taps(const Axis& axis, const Upsampling& how) {
  const bool is_same = axis.inputs == axis.outputs;
  if (how.antialias) {
    return in_order(is_same ? resample::identity_taps(axis.inputs)
                            : antialiasing_taps<float>(axis, how));
  }
  const std::int64_t radius = radius_of(how.filter);
  const auto step = axis.step<float>(how.align_corners);
  OrderedTaps taps{.stride = 2 * radius, .sums = {}, .terms = {}};
  taps.sums.resize(static_cast<std::size_t>(axis.outputs));
  taps.terms.resize(static_cast<std::size_t>(axis.outputs * taps.stride));
  for (std::int64_t output = 0; output < axis.outputs; ++output) {
    const auto [left, after] = locate(axis, how, step, output);
    const float before = 1 - after;
    const std::int64_t first = std::max<std::int64_t>(left + 1 - radius, 0);
    const std::int64_t last =
        is_same && radius == 1 ? left : std::min(left + radius, axis.inputs - 1);
    taps.sums.data()[output] = {{first, last + 1 - first}, taps.stride};
    const auto place = [&, from = left](std::int64_t tap) {
      return static_cast<std::int32_t>(std::clamp(from + tap, first, last) - first);
    };
    // Of the first two products, torch's compiler rounds the second and fuses the first.
    OrderedTaps::Term* const terms = taps.terms.data() + output * taps.stride;
    if (radius == 1) {
      terms[0] = {place(1), after};
      terms[1] = {place(0), before};
    } else {
      terms[0] = {place(0), inner_cubic(after)};
      terms[1] = {place(-1), outer_cubic(after + 1)};
      terms[2] = {place(1), inner_cubic(before)};
      terms[3] = {place(2), outer_cubic(before + 1)};
    }
  }
  return taps;
}

bool upsample_in_order(const TensorView& input, const Upsampling& how,
                       const MutableTensorView& output, const Context& context) {
  const Axis down{input.size(2), output.size(2), how.scales[0]};
  const Axis across{input.size(3), output.size(3), how.scales[1]};
  if (!down.has_plain_scale() || !across.has_plain_scale()) return false;
  resize_in_order(input, ordered_taps(down, how), ordered_taps(across, how),
                  how.order == Order::kCorners, output, context);
  return true;
}

}  // namespace

bool upsample(const TensorView& input, const Upsampling& how, const MutableTensorView& output,
              const Context& context) {
  if (how.order != Order::kAny) return upsample_in_order(input, how, output, context);
  ops::ResizeTaps taps;
  ExactTaps* const from_the_last[] = {&taps.horizontal, &taps.vertical, &taps.depth};
  for (int axis = 2; axis < input.rank(); ++axis) {
    Axis sizes{input.size(axis), output.size(axis),
               how.scales.at(static_cast<std::size_t>(axis - 2))};
    if (how.is_backward) std::swap(sizes.inputs, sizes.outputs);
    std::optional<ExactTaps> found = taps_for(sizes, how, input.dtype());
    if (!found) return false;
    *from_the_last[input.rank() - 1 - axis] = std::move(*found);
  }
  if (input.shape() == output.shape()) {
    copy_view(output, input, context);
    return true;
  }
  if (how.is_backward) taps.transpose();
  const bool picks = how.filter <= Filter::kNearestExact && !how.is_backward;
  const ops::Blending blending = picks                            ? ops::Blending::kNone
                                 : input.dtype() == DType::kUInt8 ? ops::Blending::kIntegers
                                                                  : ops::Blending::kFloats;
  ops::apply_taps(input, std::move(taps), blending, output, context);
  return true;
}

}  // namespace foveal::like_torch
