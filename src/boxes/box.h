#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/half.h"
#include "core/host_device.h"

// The two comparisons that define NMS. Every operation rounds as torchvision's does, so none may be
// reordered or fused, and the division must be a true one.
namespace foveal::boxes {

template <class T>
struct Box {
  T x1;
  T y1;
  T x2;
  T y2;

  FOVEAL_HOST_DEVICE static Box from_center(T x, T y, T width, T height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  FOVEAL_HOST_DEVICE T width() const { return x2 - x1; }
  FOVEAL_HOST_DEVICE T height() const { return y2 - y1; }
  FOVEAL_HOST_DEVICE T area() const { return width() * height(); }
};

// The T that an IoU exceeds exactly when it exceeds `threshold` as a double. The nearest float will
// not do: an IoU of 0.1F is above 0.1.
template <class T>
FOVEAL_HOST_DEVICE T iou_limit(double threshold) {
  // An IoU is from 0 to 1, or NaN.
  if (threshold < 0) return -1;
  if (!(threshold < 1)) return 1;
  const auto nearest = static_cast<T>(threshold);
  return nearest > threshold ? std::nextafter(nearest, T{0}) : nearest;
}

// Whether the better of two boxes suppresses the other. It is symmetric. A NaN corner makes the
// area NaN and the answer false, whichever operand the selections below pick.
template <class T>
FOVEAL_HOST_DEVICE bool overlaps(const Box<T>& a, const Box<T>& b, T limit) {
  const T width = (a.x2 < b.x2 ? a.x2 : b.x2) - (a.x1 > b.x1 ? a.x1 : b.x1);
  const T height = (a.y2 < b.y2 ? a.y2 : b.y2) - (a.y1 > b.y1 ? a.y1 : b.y1);
  const T intersection = (width > 0 ? width : T{0}) * (height > 0 ? height : T{0});
  return intersection / (a.area() + b.area() - intersection) > limit;
}

template <class T>
using ScoreKey = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

// Ascending keys are descending scores. Every NaN comes first, and the two zeros are equal.
template <class T>
FOVEAL_HOST_DEVICE ScoreKey<T> score_key(T score) {
  using Key = ScoreKey<T>;
  constexpr int kSignShift = 8 * sizeof(Key) - 1;
  const auto bits = bits_as<Key>(score + T{0});  // The sum turns -0 into 0.
  const Key flip = ((bits >> kSignShift) - 1) >> 1;
  return std::isnan(score) ? 0 : bits ^ flip;
}

}  // namespace foveal::boxes
