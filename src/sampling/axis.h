#pragma once

#include <cmath>
#include <cstdint>

#include "core/host_device.h"
#include "foveal/sampling.h"

// From one coordinate to the pixels that it reads along one axis, and their weights. A mode is
// known here by its number of taps: 1 (nearest), 2 (linear) or 4 (cubic).
namespace foveal::sampling {

FOVEAL_HOST_DEVICE constexpr int tap_count(SampleMode mode) {
  return mode == SampleMode::kNearest ? 1 : mode == SampleMode::kBilinear ? 2 : 4;
}

// One axis of the input. Real is the precision of the coordinates.
template <class Real>
struct Axis {
  Axis() = default;

  FOVEAL_HOST_DEVICE Axis(std::int64_t pixels, Padding outside, bool corners, bool normalized,
                          int dims)
      : size(pixels), padding(outside), align_corners(corners), is_fused(dims == 2) {
    const auto span = static_cast<Real>(corners ? pixels - 1 : pixels);
    mirror = corners ? Real(0) : Real(-0.5);
    period = 2 * span;
    shift = normalized ? 1 : 0;
    scale = normalized ? span / 2 : 1;
    origin = normalized ? mirror : 0;
  }

  // It rounds as torch does: once in 2-D, and in 3-D just as ((g + 1) * size - 1) / 2, since
  // halving is exact. The other way would put an identity grid on the other side of some pixels'
  // centres, where the derivative jumps.
  FOVEAL_HOST_DEVICE Real to_pixels(Real coordinate) const {
    if (is_fused) return std::fma(coordinate + shift, scale, origin);
    return (coordinate + shift) * scale + origin;
  }

  std::int64_t size;
  Padding padding;
  bool align_corners;
  bool is_fused;
  Real mirror;  // The lower of reflection's two mirrors,
  Real period;  // and twice the distance between them.
  Real shift, scale, origin;
};

// A position in pixels, and its derivative by the coordinate that it came from.
template <class Real>
struct Position {
  Real value;
  Real derivative;
};

// NaN goes to `low`. At either limit the derivative is 0, as in torch.
template <class Real>
FOVEAL_HOST_DEVICE Position<Real> clip(Position<Real> position, Real low, Real high) {
  if (!(position.value > low)) return {low, 0};
  if (position.value >= high) return {high, 0};
  return position;
}

// Between the mirrors, up to rounding. NaN and infinity go to the first pixel.
template <class Real>
FOVEAL_HOST_DEVICE Position<Real> reflect(Position<Real> position, const Axis<Real>& axis) {
  // torch measures every position from the mirror, which rounds it.
  position.value = (position.value - axis.origin) + axis.origin;
  if (position.value > 0 && position.value < static_cast<Real>(axis.size - 1)) return position;
  const Real distance = std::fabs(position.value - axis.mirror);
  const Real forth = distance - std::trunc(distance / axis.period) * axis.period;
  if (std::isnan(forth)) return {0, 0};
  const Real back = axis.period - forth;
  const bool flipped = (forth > back) != (position.value < axis.mirror);
  return {(forth > back ? back : forth) + axis.mirror,
          flipped ? -position.derivative : position.derivative};
}

// The position that a coordinate samples, always within a few pixels of the image. Cubic taps are
// padded one by one, so their position stops only where all of them have left the image.
template <int kTaps, class Real>
FOVEAL_HOST_DEVICE Position<Real> locate(Real coordinate, const Axis<Real>& axis) {
  Position<Real> position{axis.to_pixels(coordinate), axis.scale};
  const auto last = static_cast<Real>(axis.size - 1);
  if (axis.padding == Padding::kZeros) return clip<Real>(position, -kTaps, last + kTaps);
  if (axis.padding == Padding::kReflection) position = reflect(position, axis);
  const Real margin = kTaps == 4 ? 1 : 0;
  return clip<Real>(position, -margin, last + margin);
}

// The pixel that stands in for a tap up to three pixels outside, under border or reflection.
template <class Real>
FOVEAL_HOST_DEVICE std::int64_t fold_tap(std::int64_t index, const Axis<Real>& axis) {
  const std::int64_t last = axis.size - 1;
  if (axis.padding == Padding::kReflection) {
    const std::int64_t edge = axis.align_corners ? 0 : 1;
    if (index > last) index = 2 * last + edge - index;
    if (index < 0) index = -edge - index;
  }
  return index < 0 ? 0 : index > last ? last : index;
}

// The weights of the taps for a position `t` (0 to 1) past the pixel at or before it.
template <int kTaps, class W>
FOVEAL_HOST_DEVICE void tap_weights(W t, W* weights) {
  [[maybe_unused]] const W s = 1 - t;
  if constexpr (kTaps == 1) {
    weights[0] = 1;
  } else if constexpr (kTaps == 2) {
    weights[0] = s;
    weights[1] = t;
  } else {
    // Keys' kernel with a = -0.75. In factors, the outer weights lose less to cancellation.
    const W outer = W(-0.75) * t * s;
    weights[0] = outer * s;
    weights[1] = (W(1.25) * t - W(2.25)) * t * t + 1;
    weights[2] = (W(1.25) * s - W(2.25)) * s * s + 1;
    weights[3] = outer * t;
  }
}

// The derivatives of tap_weights by `t`.
template <int kTaps, class W>
FOVEAL_HOST_DEVICE void tap_derivatives([[maybe_unused]] W t, W* derivatives) {
  if constexpr (kTaps == 1) {
    derivatives[0] = 0;
  } else if constexpr (kTaps == 2) {
    derivatives[0] = -1;
    derivatives[1] = 1;
  } else {
    const W s = 1 - t;
    derivatives[0] = (W(2.25) * t - W(0.75)) * s;
    derivatives[1] = (W(3.75) * t - W(4.5)) * t;
    derivatives[2] = (W(4.5) - W(3.75) * s) * s;
    derivatives[3] = (W(0.75) - W(2.25) * s) * t;
  }
}

inline constexpr std::int64_t kOutside = -1;

template <class Weight, int kTaps>
struct AxisTaps {
  std::int64_t index[kTaps];  // Or kOutside.
  Weight weight[kTaps];
  Weight derivative[kTaps];  // The weight's derivative by the coordinate.

  FOVEAL_HOST_DEVICE bool all_outside() const {
    for (int k = 0; k < kTaps; ++k) {
      if (index[k] != kOutside) return false;
    }
    return true;
  }
};

template <class Weight, int kTaps, class Real>
FOVEAL_HOST_DEVICE AxisTaps<Weight, kTaps> find_taps(Real coordinate, const Axis<Real>& axis) {
  const Position<Real> position = locate<kTaps>(coordinate, axis);
  const Real whole = kTaps == 1 ? std::nearbyint(position.value) : std::floor(position.value);
  const auto t = static_cast<Weight>(position.value - whole);
  AxisTaps<Weight, kTaps> taps;
  tap_weights<kTaps>(t, taps.weight);
  tap_derivatives<kTaps>(t, taps.derivative);
  for (int k = 0; k < kTaps; ++k) {
    std::int64_t index = static_cast<std::int64_t>(whole) + k - (kTaps - 1) / 2;
    // A linear position is padded already: a second tap past the edge has no weight.
    if (axis.padding != Padding::kZeros && (kTaps == 4 || k == 0)) index = fold_tap(index, axis);
    taps.index[k] = index >= 0 && index < axis.size ? index : kOutside;
    taps.derivative[k] *= static_cast<Weight>(position.derivative);
  }
  return taps;
}

}  // namespace foveal::sampling
