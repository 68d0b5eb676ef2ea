#pragma once

#include "layout/kernels/kernels.h"

namespace foveal::layout {

// What shuffle_kernel does, a cache line of the target at a time. It is null without AVX-512, for
// short rows, and where a line would come from more than two lines' worth of the source.
TileKernel line_shuffle_kernel(const Group& group, const CopyAxis& columns, bool non_temporal);

}  // namespace foveal::layout
