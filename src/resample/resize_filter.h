#pragma once

#include <cmath>
#include <cstdint>

#include "core/host_device.h"
#include "foveal/ops/resize.h"

// Pillow's antialiasing filters. Its pixels depend on the last bit of these doubles, so the order
// of the operations matters and none may be fused.
namespace foveal::resample {

inline constexpr double kPi = 3.14159265358979323846;

// Where the filter ends, in pixels.
FOVEAL_HOST_DEVICE constexpr double filter_radius(ResizeMode mode) {
  if (mode == ResizeMode::kBox) return 0.5;
  return mode == ResizeMode::kLanczos ? 3 : mode == ResizeMode::kBicubic ? 2 : 1;
}

// Keys' cubic at a distance of x >= 0.
FOVEAL_HOST_DEVICE constexpr double keys_cubic(double x, double a) {
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

FOVEAL_HOST_DEVICE inline double sinc(double x) {
  const double angle = x * kPi;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

// At a distance of x >= 0. Pillow's two constants are float32.
FOVEAL_HOST_DEVICE inline double hamming(double x) {
  if (x == 0) return 1;
  return x < 1 ? sinc(x) * (double{0.54F} + double{0.46F} * std::cos(x * kPi)) : 0;
}

FOVEAL_HOST_DEVICE inline double filter_value(ResizeMode mode, double x) {
  if (mode == ResizeMode::kLanczos) return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (mode == ResizeMode::kBox) return x > -0.5 && x <= 0.5 ? 1 : 0;
  const double distance = std::fabs(x);
  if (mode == ResizeMode::kHamming) return hamming(distance);
  if (mode == ResizeMode::kBicubic) return keys_cubic(distance, -0.5);
  return distance < 1 ? 1 - distance : 0;
}

// Consecutive pixels of one axis.
struct TapSpan {
  std::int64_t first = 0;
  std::int64_t count = 0;

  FOVEAL_HOST_DEVICE constexpr std::int64_t end() const { return first + count; }
};

// The filter along one axis. Output i is the sum over the pixels p of taps(i), each weighted by
// weight(i, p) divided by the total of those weights, added up in ascending order.
class AxisFilter {
 public:
  // The outputs cover [origin, origin + extent) of an axis of `inputs` pixels.
  FOVEAL_HOST_DEVICE AxisFilter(ResizeMode mode, std::int64_t inputs, std::int64_t outputs,
                                double origin, double extent)
      : mode_(mode),
        inputs_(inputs),
        origin_(origin),
        step_(extent / static_cast<double>(outputs)),
        radius_(filter_radius(mode) * (step_ < 1 ? 1 : step_)),
        squeeze_(step_ < 1 ? 1 : 1 / step_) {}
  FOVEAL_HOST_DEVICE AxisFilter(ResizeMode mode, std::int64_t inputs, std::int64_t outputs)
      : AxisFilter(mode, inputs, outputs, 0, static_cast<double>(inputs)) {}

  FOVEAL_HOST_DEVICE std::int64_t max_taps() const {
    const auto most = static_cast<std::int64_t>(std::ceil(radius_)) * 2 + 1;
    return most < inputs_ ? most : inputs_;
  }

  FOVEAL_HOST_DEVICE TapSpan taps(std::int64_t output) const {
    // NOLINTBEGIN(bugprone-incorrect-roundings): lround would not always give Pillow's bounds.
    const auto low = static_cast<std::int64_t>(centre(output) - radius_ + 0.5);
    const auto high = static_cast<std::int64_t>(centre(output) + radius_ + 0.5);
    // NOLINTEND(bugprone-incorrect-roundings)
    const std::int64_t first = low < 0 ? 0 : low;
    return {first, (high < inputs_ ? high : inputs_) - first};
  }

  FOVEAL_HOST_DEVICE double weight(std::int64_t output, std::int64_t pixel) const {
    return filter_value(mode_, (static_cast<double>(pixel) - centre(output) + 0.5) * squeeze_);
  }

 private:
  FOVEAL_HOST_DEVICE double centre(std::int64_t output) const {
    return origin_ + (static_cast<double>(output) + 0.5) * step_;
  }

  ResizeMode mode_;
  std::int64_t inputs_;
  double origin_;
  double step_;
  double radius_;
  double squeeze_;
};

// The pixels of Pillow's NEAREST, one output after another. It adds up its step, and where an
// output's centre lies on the edge between two pixels the accumulated rounding decides.
class NearestWalk {
 public:
  FOVEAL_HOST_DEVICE NearestWalk(std::int64_t inputs, std::int64_t outputs, double origin,
                                 double extent)
      : last_(inputs - 1),
        step_(extent / static_cast<double>(outputs)),
        position_(origin + step_ * 0.5) {}
  FOVEAL_HOST_DEVICE NearestWalk(std::int64_t inputs, std::int64_t outputs)
      : NearestWalk(inputs, outputs, 0, static_cast<double>(inputs)) {}

  FOVEAL_HOST_DEVICE std::int64_t next() {
    const auto pixel = static_cast<std::int64_t>(position_);
    position_ += step_;
    return pixel < last_ ? pixel : last_;
  }

 private:
  std::int64_t last_;
  double step_;
  double position_;
};

// uint8 pixels are blended with weights of this many fractional bits.
inline constexpr int kWeightBits = 22;

// Rounds a normalised weight, half away from zero.
FOVEAL_HOST_DEVICE constexpr std::int32_t to_fixed_weight(double weight) {
  return static_cast<std::int32_t>(weight * (1 << kWeightBits) + (weight < 0 ? -0.5 : 0.5));
}

// The pixel for a sum of pixels times fixed weights. Each pass ends with it.
FOVEAL_HOST_DEVICE constexpr std::uint8_t to_pixel(std::int32_t sum) {
  const std::int32_t rounded = (sum + (1 << (kWeightBits - 1))) >> kWeightBits;
  return static_cast<std::uint8_t>(rounded < 0 ? 0 : rounded > 255 ? 255 : rounded);
}

FOVEAL_HOST_DEVICE constexpr bool is_vertical_first(PassOrder order, std::int64_t height,
                                                    std::int64_t width, std::int64_t new_height,
                                                    std::int64_t new_width) {
  if (new_height >= height) return false;
  if (order == PassOrder::kPillow12) return (height - 1) / 100 >= width;
  return order == PassOrder::kPillow13 && height - new_height > 2 * (width - new_width);
}

}  // namespace foveal::resample
