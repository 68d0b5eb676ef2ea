#pragma once

#include "foveal/tensor.h"

namespace foveal {

// Whether a byte belongs to both views. Interleaved views, such as two channels of one image, do
// not overlap. The search is bounded, and answers true if it has to give up.
bool may_overlap(const TensorView& a, const TensorView& b);

// Whether two elements of the view may share a byte, as those of a broadcast do.
bool may_overlap_itself(const TensorView& view);

}  // namespace foveal
