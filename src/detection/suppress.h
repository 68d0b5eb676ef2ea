#pragma once

#include <span>
#include <string_view>

#include "detection/box.h"
#include "detection/ranking.h"

namespace foveal {

// Greedy NMS among the boxes that `ranks` name, in any order, at an iou_limit. It sets
// suppressed[index] for each of them, and touches no other.
template <class T>
void mark_suppressed(std::string_view op, const Box<T>* boxes, std::span<const Rank> ranks, T limit,
                     bool* suppressed, const Context& context);

}  // namespace foveal
