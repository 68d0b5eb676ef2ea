#pragma once

#include <span>
#include <string_view>

#include "detection/box.h"
#include "detection/ranking.h"

// Two ways to run greedy NMS, at an iou_limit, among the boxes that `ranks` name. Both set
// suppressed[index] for each of those boxes, and for no other.
namespace foveal {

// Tests each box that stays against all worse ones. The ranks must be sorted.
template <class T>
void suppress_by_scan(std::string_view op, const Box<T>* boxes, std::span<const Rank> ranks,
                      T limit, bool* suppressed, const Context& context);

// Tests only neighbours, so the limit must not be negative. The ranks are in any order.
template <class T>
void suppress_by_grid(std::string_view op, const Box<T>* boxes, std::span<const Rank> ranks,
                      T limit, bool* suppressed, const Context& context);

}  // namespace foveal
