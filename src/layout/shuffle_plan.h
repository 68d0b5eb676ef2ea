#pragma once

#include "layout/kernels/kernels.h"

namespace foveal::layout {

// Works out how to shuffle groups that are dense in the target, and `from_stride` bytes apart in
// the source. It returns false if that would be no faster than moving their cells one by one.
bool plan_shuffle(const Group& group, std::int64_t from_stride, Shuffle& shuffle);

}  // namespace foveal::layout
