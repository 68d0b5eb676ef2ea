#pragma once

#include "sampling/cpu/traversal.h"

// Some channels of one image, side by side in working memory, so that one load fetches a tap of
// several. Each pixel fills whole vectors. All the views here are aligned.
namespace foveal::sampling {

inline std::int64_t packed_width(std::int64_t channels) { return round_up(channels, kMaxLanes); }

// Whether so many samples read a packed copy often enough to pay for it, channels permitting.
bool pays_to_pack(const Sampler& sampler, const TensorView& image, std::int64_t samples);

// The memory that `channels` channels of `image` take.
std::int64_t packed_bytes(const TensorView& image, std::int64_t channels);

// A view of such memory, of the shape and dtype of `planes`.
MutableTensorView packed_view(void* data, const TensorView& planes);

// `count` pixels of some channels, with strides in bytes.
struct Stretch {
  const std::byte* data;
  DType dtype;
  std::int64_t channels, channel_stride;
  std::int64_t count, pixel_stride;

  // Fetches as many pixels, from `pixels` further on.
  Sweep sweep(std::int64_t pixels) const;
};

// What lies past a pixel's last channel becomes 0.
void pack_stretch(void* to, const Stretch& from, const Context& context);

// Copies a packed_view, or some layers of one, back. A large result is written past the caches.
void unpack_image(const MutableTensorView& planes, const TensorView& packed, bool is_large,
                  const Context& context);

// The packed copy of some planes. Its layers are made just before the samples reach them, so that
// they are still in cache when they are read.
class PackedCopy {
 public:
  PackedCopy(void* memory, const TensorView& planes, const Sampler& sampler);

  const MutableTensorView& view() const { return packed_; }

  // Makes all the layers, as a copy needs that several threads read.
  void fill(const Context& context) { fill_up_to(planes_.size(axis_), context); }
  // Makes those that a run reads, and tells what to fetch for the next ones during that run.
  Sweep fill_for(const Reach& reach, int count, const Context& context);

 private:
  void fill_up_to(std::int64_t layer, const Context& context);

  TensorView planes_;
  MutableTensorView packed_;
  int axis_;
  std::int64_t layer_pixels_;
  std::optional<std::int64_t> pixel_bytes_;
  std::int64_t filled_layers_ = 0;
  std::int64_t swept_pixels_ = 0;
};

}  // namespace foveal::sampling
