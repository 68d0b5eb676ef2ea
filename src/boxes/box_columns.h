#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "boxes/box.h"
#include "boxes/ranking.h"
#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "simd/width.h"

namespace foveal::boxes {

// The widest vector of boxes.
inline constexpr std::int64_t kMostBoxLanes = simd::kDefaultLanes<float>;
static_assert(kMostBoxLanes <= 8, "The kernels read a vector's mask as one byte");

// How many boxes ahead a pass in random order asks for its memory.
inline constexpr std::size_t kPrefetchDistance = 32;

// Boxes with one array for each coordinate. A vector of NaN follows the last.
template <class T>
struct BoxColumns {
  T* x1;
  T* y1;
  T* x2;
  T* y2;
  T* area;

  static std::int64_t pitch(std::size_t count) {
    return round_up(static_cast<std::int64_t>(count), kMostBoxLanes) + kMostBoxLanes;
  }

  // In `room` for five pitches.
  BoxColumns(std::size_t count, T* room)
      : x1(room),
        y1(x1 + pitch(count)),
        x2(y1 + pitch(count)),
        y2(x2 + pitch(count)),
        area(y2 + pitch(count)) {
    for (T* column : {x1, y1, x2, y2, area}) {
      std::fill_n(column + count, kMostBoxLanes, std::numeric_limits<T>::quiet_NaN());
    }
  }

  // Sets places from `begin` up to `end` to the boxes that the ranks in those places name.
  void gather(const Box<T>* boxes, const KeyedIndex* ranks, std::size_t begin,
              std::size_t end) const {
    for (std::size_t i = begin; i < end; ++i) {
      prefetch(boxes + index_of(ranks[std::min(i + kPrefetchDistance, end - 1)]), 0);
      const Box<T> box = boxes[index_of(ranks[i])];
      x1[i] = box.x1;
      y1[i] = box.y1;
      x2[i] = box.x2;
      y2[i] = box.y2;
    }
    for (std::size_t i = begin; i < end; ++i) area[i] = (*this)[i].area();
  }

  Box<T> operator[](std::size_t i) const { return {x1[i], y1[i], x2[i], y2[i]}; }
};

}  // namespace foveal::boxes
