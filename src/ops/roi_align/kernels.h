#pragma once

#include "ops/roi_align/taps.h"

namespace foveal::ops {

// One RoI and one block of channels.
template <class T>
using AlignKernel = void (*)(const RoiTaps<T>& taps, const roi::BlockView& pixels,
                             const roi::BinTable<T>& bins, roi::Lookahead ahead);

// It writes the bins that have taps, from pixels of this dtype.
template <class T>
AlignKernel<T> average_kernel(DType dtype, int block_width);

// It adds each bin's gradient to the pixels, which are T.
template <class T>
AlignKernel<T> spread_kernel(int block_width);

}  // namespace foveal::ops
