#pragma once

#include <span>
#include <string_view>

#include "boxes/box.h"
#include "boxes/ranking.h"
#include "boxes/rotated_box.h"
#include "core/scratch.h"

// Ways to run greedy NMS, at an iou_limit, among the boxes that `ranks` name. They set
// suppressed[index] for each of those boxes, and for no other.
namespace foveal::boxes {

// Tests each kept box against all worse ones. The ranks must be sorted.
template <class T>
void suppress_by_scan(std::string_view op, const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                      T limit, bool* suppressed, const Context& context);

// Tests only neighbours, so the limit must not be negative. The ranks are in any order.
template <class T>
void suppress_by_grid(std::string_view op, const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                      T limit, bool* suppressed, const Context& context);

// A head start for the grid, where a handful of objects have all the boxes: it tests the best box
// against all the others for as long as that decides many. It returns those that are still open,
// which are `ranks` or lie in `room`, which comes empty. The ranks are in any order.
template <class T>
std::span<const KeyedIndex> suppress_by_best(const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                                             T limit, bool* suppressed, Scratch<KeyedIndex>& room,
                                             const Context& context);

// Tests each kept box against its open neighbours. The ranks must be sorted.
template <class T>
void suppress_rotated(std::string_view op, const RotatedBox<T>* boxes,
                      std::span<const KeyedIndex> ranks, T limit, bool* suppressed,
                      const Context& context);

}  // namespace foveal::boxes
