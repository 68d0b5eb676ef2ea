#pragma once

#include <cstdint>

#include "core/host_device.h"
#include "sampling/axis.h"

namespace foveal::sampling {

// The pixels around one position, and their weights. Axes are in the order (x, y, z). The methods
// take the image's strides in that order, and speak of a pixel by its offset in their unit.
template <class Weight, int kTaps, int kDims>
struct Window {
  AxisTaps<Weight, kTaps> taps[kDims];

  template <class Real>
  FOVEAL_HOST_DEVICE Window(const Real* coordinates, const Axis<Real>* axes) {
    for (int axis = 0; axis < kDims; ++axis) {
      taps[axis] = find_taps<Weight, kTaps>(coordinates[axis], axes[axis]);
    }
  }

  // No tap is in the image, so the result is the fill value and no gradient flows.
  FOVEAL_HOST_DEVICE bool outside() const {
    for (int axis = 0; axis < kDims; ++axis) {
      if (taps[axis].all_outside()) return true;
    }
    return false;
  }

  // The interpolated value, with load(offset) inside the image and `fill` outside.
  template <int kAxis = kDims - 1, class Load>
  FOVEAL_HOST_DEVICE Weight blend(const std::int64_t* strides, Weight fill, const Load& load,
                                  std::int64_t offset = 0) const {
    if constexpr (kAxis < 0) {
      return load(offset);
    } else {
      if (kAxis == kDims - 1 && outside()) return fill;
      const AxisTaps<Weight, kTaps>& along = taps[kAxis];
      Weight sum = 0;
      for (int k = 0; k < kTaps; ++k) {
        if (along.index[k] != kOutside) {
          const std::int64_t next = offset + along.index[k] * strides[kAxis];
          sum += along.weight[k] * blend<kAxis - 1>(strides, fill, load, next);
        } else if (along.weight[k] != 0) {  // A fill of NaN must not spread to the edge pixels.
          sum += along.weight[k] * fill;
        }
      }
      return sum;
    }
  }

  // Writes blend's derivative by each coordinate to `derivatives` and returns blend's value, unless
  // the window is outside(). `fill` must be finite.
  template <int kAxis = kDims - 1, class Load>
  FOVEAL_HOST_DEVICE Weight differentiate(const std::int64_t* strides, Weight fill,
                                          const Load& load, Weight* derivatives,
                                          std::int64_t offset = 0) const {
    if constexpr (kAxis < 0) {
      return load(offset);
    } else {
      const AxisTaps<Weight, kTaps>& along = taps[kAxis];
      Weight sum = 0;
      for (int axis = 0; axis <= kAxis; ++axis) derivatives[axis] = 0;
      for (int k = 0; k < kTaps; ++k) {
        Weight inner[kDims] = {};
        Weight value = fill;
        if (along.index[k] != kOutside) {
          const std::int64_t next = offset + along.index[k] * strides[kAxis];
          value = differentiate<kAxis - 1>(strides, fill, load, inner, next);
        }
        sum += along.weight[k] * value;
        derivatives[kAxis] += along.derivative[k] * value;
        for (int axis = 0; axis < kAxis; ++axis) derivatives[axis] += along.weight[k] * inner[axis];
      }
      return sum;
    }
  }

  // Calls visit(offset, weight) for each tap inside the image.
  template <int kAxis = kDims - 1, class Visit>
  FOVEAL_HOST_DEVICE void for_each_tap(const std::int64_t* strides, const Visit& visit,
                                       std::int64_t offset = 0, Weight weight = 1) const {
    if constexpr (kAxis < 0) {
      visit(offset, weight);
    } else {
      const AxisTaps<Weight, kTaps>& along = taps[kAxis];
      for (int k = 0; k < kTaps; ++k) {
        if (along.index[k] == kOutside) continue;
        for_each_tap<kAxis - 1>(strides, visit, offset + along.index[k] * strides[kAxis],
                                weight * along.weight[k]);
      }
    }
  }
};

}  // namespace foveal::sampling
