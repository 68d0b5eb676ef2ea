#pragma once

#include "foveal/context.h"
#include "ops/resize/planes.h"
#include "ops/resize/separable.h"

// The CPU's ways to resize planes, in which a volume's slices lie one on top of the other. Those
// that blend give the same bits.
namespace foveal::ops {

// Copies the first tap's pixel. The output is dense.
void pick_pixels(const TensorView& input, const ResizeTaps& taps, const MutableTensorView& output,
                 const Context& context);

// Blends one axis after the other, in integers or else in floats. The output is dense.
void blend_in_passes(const TensorView& input, ResizeTaps taps, bool in_integers,
                     const MutableTensorView& output, const Context& context);
// Each band of rows redoes those that it shares with its neighbours, so there are few.
std::int64_t band_count(const Context& context, std::int64_t rows, double nanoseconds);
// The vector operations of both passes over one plane and channel, times the lanes.
double pass_operations(const ResizeTaps& taps, bool vertical_first);
double nanoseconds_in_passes(const TensorView& input, const ResizeTaps& taps);

// Blends each pixel from its one or two taps along each axis, in floats. It repeats work that
// passes would share, but keeps nothing and reads only what it needs. Both views are aligned, and
// hold no volumes.
void blend_directly(const TensorView& input, const ResizeTaps& taps,
                    const MutableTensorView& output, const Context& context);
double nanoseconds_directly(const TensorView& input, const TensorView& output);

}  // namespace foveal::ops
