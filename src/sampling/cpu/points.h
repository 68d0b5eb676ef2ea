#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/scratch.h"

// Bilinear samples at scattered points, each with a factor of its own, for the deformable
// operators. They read every pixel many times, so the maps are first copied with their channels
// side by side and a border of zeros. No tap then needs a test. T is float or double.
namespace foveal::sampling {

struct MapSize {
  std::int64_t height;
  std::int64_t width;
};

// Maps with equally many channels, in one array of pixels. They start as zeros.
template <class T>
class BorderedMaps {
 public:
  BorderedMaps(std::string_view op, std::span<const MapSize> sizes, std::int64_t channels,
               const Context& context);

  std::int64_t channels() const { return channels_; }
  T* data() const { return pixels_.data(); }
  MapSize size(std::int64_t map) const { return sizes_[map]; }
  // The number of a map's first pixel. Its rows are width + 1 apart: neighbours share a border.
  std::int64_t origin(std::int64_t map) const { return origins_[map]; }
  // Inside the border, as [H, W, C].
  MutableTensorView view(std::int64_t map) const;
  void clear() const;

 private:
  std::span<const MapSize> sizes_;
  std::int64_t channels_;
  std::vector<std::int64_t> origins_;
  Scratch<T> pixels_;
};

// An array for each property of the points, with room for whole vectors.
template <class T>
struct PointArrays {
  // From the caller: the position in pixels, and the sample's factor.
  T *x, *y, *factor;
  // From differentiate: the gradient by each of those.
  T *by_x, *by_y, *by_factor;

  // Each point's map.
  T *width, *height;
  std::int32_t *origin, *pitch;
  // From locate: the left pixels of the window's two rows, the position within the window, and its
  // four weights times the factor.
  std::int32_t *top, *bottom;
  T *across, *down;
  T* weight[4];
};

// Some channels of a matrix with a row for each result. A result sums `points` consecutive points.
template <class T>
struct ResultRows {
  T* data;  // At the first of the channels.
  std::int64_t stride;
  std::int64_t points;
  std::int64_t first_channel;  // In the maps.
  std::int64_t channels;
};

// One worker's points. A position that is not finite gives NaN, and adds to no pixel.
template <class T>
class PointRun {
 public:
  // Point i lies on map map_of(i).
  PointRun(const BorderedMaps<T>& maps, std::int64_t capacity,
           FunctionRef<std::int64_t(std::int64_t)> map_of, const Context& context);

  const PointArrays<T>& arrays() const { return arrays_; }

  // Sets x and y from (x, y) pairs for which a map's outer edges are at 0 and 1. It reads whole
  // vectors of them.
  void unnormalize(const T* pairs, std::int64_t count) const;
  // Comes first, once x, y and factor are set. The others then work on these `count` points.
  void locate(std::int64_t count);
  void blend(const BorderedMaps<T>& maps, const ResultRows<T>& results) const;
  // Adds to the maps' gradient, in the order of the points.
  void scatter(const ResultRows<const T>& gradients, const BorderedMaps<T>& sums) const;
  void differentiate(const BorderedMaps<T>& maps, const ResultRows<const T>& gradients) const;

 private:
  Scratch<T> reals_;
  Scratch<std::int32_t> integers_;
  PointArrays<T> arrays_;
  std::int64_t count_ = 0;
};

}  // namespace foveal::sampling
