#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "boxes/box.h"
#include "boxes/ranking.h"
#include "boxes/rotated_box.h"

namespace foveal::boxes {

// One run of NMS on the CPU. B is Box<T> or RotatedBox<T>.
template <class T, class B = Box<T>>
struct Selection {
  std::string_view op;
  const B* boxes;
  const std::int64_t* classes;  // Null if all boxes are of one class.
  double iou_threshold;
  std::int64_t max_output;
};

// The kept candidates, best first. `candidates` are in the order of their indices, and the
// result overwrites their start.
template <class T, class B>
std::span<KeyedIndex> select_boxes(const Selection<T, B>& selection,
                                   std::span<KeyedIndex> candidates, const Context& context);

}  // namespace foveal::boxes
