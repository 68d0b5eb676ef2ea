#pragma once

#include <cstdint>

#include "foveal/image.h"
#include "image/row_stream.h"
#include "ops/load_batch/plan.h"
#include "resample/taps.h"

// Fills one image's place in the batch, on the CPU.
namespace foveal::ops {

// One axis of a source that the decoder has reduced: pixel p lies at p / factor + shift.
struct AxisReduction {
  std::int64_t factor = 1;
  double shift = 0;
};

// The taps of an image's window, and the part of the source that they use.
struct WindowTaps {
  WindowTaps(const ImageGeometry& geometry, ResizeMode mode, AxisReduction y = {},
             AxisReduction x = {});

  resample::ExactTaps vertical;
  resample::ExactTaps horizontal;
  Region region;
};

// `source` gives the rows of taps.region, with the result's channels.
void fill_slot(const BatchTarget& target, std::int64_t slot, const ImageGeometry& geometry,
               const WindowTaps& taps, image::RowStream<std::uint8_t>& source,
               const Context& context);

// The same for [H, W, C] pixels that hold just taps.region, with any strides and the channels
// of a Frame.
void fill_slot(const BatchTarget& target, std::int64_t slot, const ImageGeometry& geometry,
               const WindowTaps& taps, const TensorView& pixels, const Context& context);

// For a whole frame, or zeros if it has failed.
void fill_slot(const BatchTarget& target, const Frame& frame, const Context& context);

void clear_slot(const BatchTarget& target, std::int64_t slot);

}  // namespace foveal::ops
