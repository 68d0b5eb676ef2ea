#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "roi/channel_blocks.h"
#include "roi/roi_list.h"

// What the CPU's two forward passes share.
namespace foveal::ops {

// The pixels of each row and column of one RoI's bins.
struct PoolBins {
  PoolBins(const roi::Planes& input, const roi::Planes& output)
      : rows(output.height()),
        columns(output.width()),
        image_height(input.height()),
        image_width(input.width()) {}

  template <class T>
  void place(const boxes::Box<T>& box) {
    const auto place_axis = [](T from, T to, std::int32_t size,
                               std::vector<roi::IndexRange>& bins) {
      const auto count = static_cast<std::int32_t>(bins.size());
      const roi::PoolAxis<T> axis(from, to, count);
      for (std::int32_t i = 0; i < count; ++i) bins[i] = axis.pixels(i, size);
    };
    place_axis(box.y1, box.y2, image_height, rows);
    place_axis(box.x1, box.x2, image_width, columns);
  }

  std::vector<roi::IndexRange> rows;
  std::vector<roi::IndexRange> columns;
  std::int32_t image_height;
  std::int32_t image_width;
};

// As in torchvision, the search starts from float's lowest in every dtype, and NaN never wins.
template <class T>
T initial_maximum(roi::IndexRange rows, roi::IndexRange columns) {
  return rows.empty() || columns.empty() ? 0 : std::numeric_limits<float>::lowest();
}

template <class T>
struct Pooling {
  const roi::RoiList<T>& rois;
  const roi::Planes& input;
  const roi::Planes& output;
  std::int32_t* argmax;   // Laid out like `output`. Null if it is not wanted.
  double pixels_per_roi;  // In each channel, on average and roughly.
};

// One channel at a time, from the input as it lies and straight into the result.
template <class T>
void pool_planes(const Pooling<T>& pooling, const Context& context);

}  // namespace foveal::ops
