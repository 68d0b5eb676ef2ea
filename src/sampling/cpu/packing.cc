#include "sampling/cpu/packing.h"

#include <bit>
#include <cstring>

#include "layout/copy.h"
#include "layout/kernels/kernels.h"
#include "layout/pack_planes.h"

namespace foveal::sampling {
namespace {

// A window spans slices, which would compete for cache sets if they were a power of two apart.
// Small ones get no padding, so that more channels never take less memory.
std::int64_t slice_bytes(const TensorView& image, std::int64_t channels) {
  constexpr std::int64_t kPadding = 21 * kCacheLineBytes;
  const std::int64_t bytes =
      image.size(3) * image.size(4) * packed_width(channels) * size_of(image.dtype());
  const bool is_padded = image.size(2) > 1 && bytes >= 4096 && bytes % 1024 == 0;
  return bytes + (is_padded ? kPadding : 0);
}

bool has_kernel(DType dtype, std::int64_t pixel_stride) {
  return size_of(dtype) == 4 && pixel_stride == 4;
}

// Calls body(offset in the planes, offset in the packed view, count), both in bytes, for each
// stretch of adjacent pixels. Returns false instead if the kernels do not suit the planes.
bool for_each_stretch(const TensorView& planes, const TensorView& packed, const Context& context,
                      FunctionRef<void(std::int64_t, std::int64_t, int)> body) {
  const Strides& apart = planes.byte_strides();
  const Strides& joined = packed.byte_strides();
  // A slice is one line of pixels unless its rows lie apart.
  const std::int64_t lines = apart[3] == apart[4] * planes.size(4) ? 1 : planes.size(3);
  const std::int64_t length = planes.size(3) * planes.size(4) / lines;
  if (!has_kernel(planes.dtype(), apart[4]) || length < kMaxLanes) return false;
  const std::int64_t stretches = divide_up(length, kRunPixels);
  const auto visit = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t x = index % stretches * kRunPixels;
      const std::int64_t y = index / stretches % lines;
      const std::int64_t z = index / stretches / lines;
      const auto offset = [&](const Strides& s) { return z * s[2] + y * s[3] + x * s[4]; };
      body(offset(apart), offset(joined),
           static_cast<int>(std::min<std::int64_t>(kRunPixels, length - x)));
    }
  };
  const auto bytes = static_cast<double>(std::min<std::int64_t>(length, kRunPixels) * joined[4]);
  parallel_for(context, planes.size(2) * lines * stretches, 0.1 * bytes, visit);
  return true;
}

void pack_image(const MutableTensorView& packed, const TensorView& planes, const Context& context) {
  const auto pack = [&](std::int64_t from, std::int64_t to, int count) {
    const Stretch stretch{
        planes.data<std::byte>() + from, planes.dtype(), planes.size(1),
        planes.byte_strides()[1],        count,          planes.byte_strides()[4]};
    pack_stretch(packed.data<std::byte>() + to, stretch, context);
  };
  if (for_each_stretch(planes, packed, context, pack)) return;
  if (planes.size(1) % kMaxLanes != 0) {
    std::memset(packed.data(), 0, static_cast<std::size_t>(packed_bytes(planes, planes.size(1))));
  }
  copy_view(packed, planes, context);
}

}  // namespace

bool pays_to_pack(const Sampler& sampler, const TensorView& image, std::int64_t samples) {
  constexpr std::int64_t kLeastTaps = 1024;
  const std::int64_t taps =
      saturating_multiply(samples, window_taps(tap_count(sampler.mode), sampler.dims));
  return taps >= std::max(pixel_count(image), kLeastTaps);
}

std::int64_t packed_bytes(const TensorView& image, std::int64_t channels) {
  return image.size(2) * slice_bytes(image, channels);
}

MutableTensorView packed_view(void* data, const TensorView& planes) {
  const std::int64_t element = size_of(planes.dtype());
  const std::int64_t pixel = packed_width(planes.size(1)) * element;
  const std::int64_t slice = slice_bytes(planes, planes.size(1));
  return {data, planes.dtype(), planes.shape(), {0, element, slice, planes.size(4) * pixel, pixel}};
}

Sweep Stretch::sweep(std::int64_t pixels) const {
  const bool has_planes = pixel_stride == size_of(dtype);
  const auto planes = has_planes ? std::bit_floor(static_cast<std::uint32_t>(channels)) : 1;
  return {address_past(data, pixels * pixel_stride), pixel_stride, channel_stride,
          static_cast<int>(planes) - 1};
}

void pack_stretch(void* to, const Stretch& from, const Context& context) {
  const std::int64_t element = size_of(from.dtype);
  const std::int64_t width = packed_width(from.channels);
  if (has_kernel(from.dtype, from.pixel_stride)) {
    return layout::pack_planes({.from = reinterpret_cast<const float*>(from.data),
                                .to = static_cast<float*>(to),
                                .channel_stride = from.channel_stride / element,
                                .channels = from.channels,
                                .pixel_stride = width,
                                .count = static_cast<int>(from.count)});
  }
  if (width > from.channels) {
    std::memset(to, 0, static_cast<std::size_t>(from.count * width * element));
  }
  const Shape shape = {from.count, from.channels};
  copy_view({to, from.dtype, shape, {width * element, element}},
            {from.data, from.dtype, shape, {from.pixel_stride, from.channel_stride}}, context);
}

void unpack_image(const MutableTensorView& planes, const TensorView& packed, bool is_large,
                  const Context& context) {
  const auto unpack = [&](std::int64_t to, std::int64_t from, int count) {
    std::byte* first = planes.data<std::byte>() + to;
    layout::unpack_planes({.from = reinterpret_cast<const float*>(packed.data<std::byte>() + from),
                           .to = reinterpret_cast<float*>(first),
                           .channel_stride = planes.stride(1),
                           .channels = planes.size(1),
                           .pixel_stride = packed.stride(4),
                           .count = count,
                           .non_temporal = is_large && is_aligned(first, planes.byte_strides()[1],
                                                                  simd::kDefaultVectorBytes)});
  };
  if (planes.size(1) < 4 || !for_each_stretch(planes, packed, serial(context), unpack)) {
    return copy_view(planes, packed, context);
  }
  if (is_large) layout::fence_non_temporal_stores();
}

PackedCopy::PackedCopy(void* memory, const TensorView& planes, const Sampler& sampler)
    : planes_(planes),
      packed_(packed_view(memory, planes)),
      axis_(layer_axis(sampler)),
      layer_pixels_(pixel_count(planes) / planes.size(axis_)),
      pixel_bytes_(pixel_stride(planes)) {}

void PackedCopy::fill_up_to(std::int64_t layer, const Context& context) {
  pack_image(narrow(packed_, axis_, filled_layers_, layer),
             narrow(planes_, axis_, filled_layers_, layer), context);
  filled_layers_ = layer;
}

Sweep PackedCopy::fill_for(const Reach& reach, int count, const Context& context) {
  const std::int64_t layers = planes_.size(axis_);
  if (filled_layers_ == layers) return {};
  const std::int64_t step = divide_up(kRunPixels, layer_pixels_);
  if (reach.end > filled_layers_) fill_up_to(std::min(round_up(reach.end, step), layers), context);

  swept_pixels_ = std::max(swept_pixels_, filled_layers_ * layer_pixels_);
  const std::int64_t horizon = std::min(filled_layers_ + 2 * step, layers) * layer_pixels_;
  if (!pixel_bytes_ || swept_pixels_ >= horizon) return {};
  const Stretch all{planes_.data<std::byte>(), planes_.dtype(),      planes_.size(1),
                    planes_.byte_strides()[1], pixel_count(planes_), *pixel_bytes_};
  return all.sweep(std::exchange(swept_pixels_, swept_pixels_ + count));
}

}  // namespace foveal::sampling
