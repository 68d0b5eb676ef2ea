#pragma once

#include "ops/grid_sample/traversal.h"

// Some channels of one image, side by side in working memory, so that one load fetches a tap of
// several. Each pixel fills whole vectors.
namespace foveal::sampling {

inline std::int64_t packed_width(std::int64_t channels) { return round_up(channels, kMaxLanes); }

// The memory that `channels` channels of `image` take.
std::int64_t packed_bytes(const TensorView& image, std::int64_t channels);

// A view of such memory, of the shape and dtype of `planes`.
MutableTensorView packed_view(void* data, const TensorView& planes);

// Copies aligned planes to their packed_view. What lies past a pixel's last channel becomes 0.
void pack_image(const MutableTensorView& packed, const TensorView& planes, const Context& context);

// `count` pixels of some aligned channels, with strides in bytes.
struct Stretch {
  const std::byte* data;
  DType dtype;
  std::int64_t channels, channel_stride;
  std::int64_t count, pixel_stride;
};

// The same as pack_image for a stretch. What lies `ahead` bytes further on is prefetched.
void pack_stretch(void* to, const Stretch& from, std::ptrdiff_t ahead, const Context& context);

}  // namespace foveal::sampling
