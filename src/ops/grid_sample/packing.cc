#include "ops/grid_sample/packing.h"

#include <cstring>

#include "layout/copy.h"

namespace foveal::sampling {
namespace {

// A window spans slices, which would compete for cache sets if they were a power of two apart.
std::int64_t slice_bytes(const TensorView& image, std::int64_t channels) {
  const std::int64_t bytes =
      image.size(3) * image.size(4) * packed_width(channels) * size_of(image.dtype());
  return bytes + (image.size(2) > 1 && bytes % 1024 == 0 ? 21 * kCacheLineBytes : 0);
}

bool has_kernel(DType dtype, std::int64_t pixel_stride) {
  return size_of(dtype) == 4 && pixel_stride == 4;
}

}  // namespace

std::int64_t packed_bytes(const TensorView& image, std::int64_t channels) {
  return image.size(2) * slice_bytes(image, channels);
}

MutableTensorView packed_view(void* data, const TensorView& planes) {
  const std::int64_t element = size_of(planes.dtype());
  const std::int64_t pixel = packed_width(planes.size(1)) * element;
  const std::int64_t slice = slice_bytes(planes, planes.size(1));
  return {data, planes.dtype(), planes.shape(), {0, element, slice, planes.size(4) * pixel, pixel}};
}

void pack_image(const MutableTensorView& packed, const TensorView& planes, const Context& context) {
  const Strides& to = packed.byte_strides();
  const Strides& from = planes.byte_strides();
  // A slice is one line of pixels unless its rows lie apart.
  const std::int64_t lines = from[3] == from[4] * planes.size(4) ? 1 : planes.size(3);
  const std::int64_t length = planes.size(3) * planes.size(4) / lines;
  if (!has_kernel(planes.dtype(), from[4]) || length < kMaxLanes) {
    if (planes.size(1) % kMaxLanes != 0) {
      std::memset(packed.data(), 0, static_cast<std::size_t>(packed_bytes(planes, planes.size(1))));
    }
    return copy_view(packed, planes, context);
  }
  const std::int64_t step = kRunPixels;
  const std::int64_t ahead = kRunPixels * from[4];
  const std::int64_t stretches = divide_up(length, step);
  const auto pack = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t x = index % stretches * step;
      const std::int64_t y = index / stretches % lines;
      const std::int64_t z = index / stretches / lines;
      const Stretch stretch{planes.data<std::byte>() + z * from[2] + y * from[3] + x * from[4],
                            planes.dtype(),
                            planes.size(1),
                            from[1],
                            std::min(step, length - x),
                            from[4]};
      pack_stretch(packed.data<std::byte>() + z * to[2] + y * to[3] + x * to[4], stretch, ahead,
                   context);
    }
  };
  const auto bytes = static_cast<double>(std::min(step, length) * to[4]);
  parallel_for(context, planes.size(2) * lines * stretches, 0.1 * bytes, pack);
}

void pack_stretch(void* to, const Stretch& from, std::ptrdiff_t ahead, const Context& context) {
  const std::int64_t element = size_of(from.dtype);
  const std::int64_t width = packed_width(from.channels);
  if (has_kernel(from.dtype, from.pixel_stride)) {
    return pack_planes({.from = reinterpret_cast<const float*>(from.data),
                        .to = static_cast<float*>(to),
                        .channel_stride = from.channel_stride / 4,
                        .channels = from.channels,
                        .width = width,
                        .count = from.count,
                        .ahead = ahead});
  }
  if (width > from.channels) {
    std::memset(to, 0, static_cast<std::size_t>(from.count * width * element));
  }
  const Shape shape = {from.count, from.channels};
  copy_view({to, from.dtype, shape, {width * element, element}},
            {from.data, from.dtype, shape, {from.pixel_stride, from.channel_stride}}, context);
}

}  // namespace foveal::sampling
