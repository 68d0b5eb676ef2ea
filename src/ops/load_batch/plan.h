#pragma once

#include <cstdint>
#include <span>

#include "foveal/context.h"
#include "foveal/image.h"
#include "foveal/ops/resize.h"
#include "foveal/tensor.h"
#include "ops/load_batch/pixel_format.h"

namespace foveal::ops {

// One axis of an image's way into the result: a crop of the source is resized, and a window of that
// is placed. Result pixel `offset + i`, for i below `window_size`, is resized pixel
// `window_start + i`, and the others are padding.
struct AxisGeometry {
  std::int64_t crop_start = 0;
  std::int64_t crop_size = 0;
  std::int64_t resized_size = 0;
  std::int64_t window_start = 0;
  std::int64_t window_size = 0;
  std::int64_t offset = 0;
};

struct ImageGeometry {
  AxisGeometry y;
  AxisGeometry x;
  bool flip = false;  // Mirrors the whole result, padding included, after all else.
  bool vertical_first = false;
};

// Where the images go, and as what.
struct BatchTarget {
  // C-contiguous and aligned: [N, C, H, W] or [N, H, W, C], as `layout` says.
  MutableTensorView images;
  Layout layout;
  std::int64_t height;
  std::int64_t width;
  ResultFormat format;
  // kNearest picks pixels with NearestWalk, and the others blend them with AxisFilter.
  ResizeMode interpolation;
  bool fast;  // A kernel may ignore it.
};

struct Frame {
  TensorView pixels;  // uint8 [H, W, C] with any strides. C is 1, 3, 4 or the result's.
  ImageGeometry geometry;
  std::int64_t slot = 0;  // Its index in the result.
  bool failed = false;    // It has no geometry, and its slot gets zeros.
};

// On CUDA every source is a frame, so frames[i].slot is i.
struct LoadFramesPlan {
  std::span<const Frame> frames;
  BatchTarget target;
};

void load_frames_cpu(const LoadFramesPlan& plan, const Context& context);
void load_frames_cuda(const LoadFramesPlan& plan, const Context& context);

}  // namespace foveal::ops
