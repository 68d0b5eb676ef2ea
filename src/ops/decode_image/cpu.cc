#include <algorithm>

#include "core/scratch.h"
#include "layout/copy.h"
#include "ops/decode_image/plan.h"

namespace foveal::ops {
namespace {

std::int64_t strip_rows_for(const Region& region, const Context& context) {
  // Enough for a transposed strip to fill whole cache lines, and few enough to stay in the cache.
  constexpr std::int64_t kCachedRows = 32;
  // Half as many are enough for the decoder and the copy to use threads.
  constexpr std::int64_t kSharedRows = 1024;
  if (context.executor->concurrency() == 1 || std::min(region.height, region.width) < kSharedRows) {
    return std::min(kCachedRows, region.height);
  }
  return divide_up(region.height, divide_up(region.height, kSharedRows));
}

// Decodes a strip at a time, and turns each into its place in the output.
void decode_in_strips(const DecodeImagePlan& plan, const Context& context) {
  const MutableTensorView& output = plan.output;
  const image::Orientation orientation = plan.orientation;
  const std::int64_t height = plan.stored_region.height;
  const std::int64_t width = plan.stored_region.width;
  const std::int64_t pixel_bytes = output.byte_strides()[1];
  const std::int64_t stride = codec::Decoder::cached_row_stride(width * pixel_bytes);
  const std::int64_t strip_rows = strip_rows_for(plan.stored_region, context);
  const Scratch<std::uint8_t> memory(context, (strip_rows + 1) * stride);
  std::uint8_t* const rows = memory.data() + codec::Decoder::kCachedRowOffset;

  for (std::int64_t top = 0; top < height; top += strip_rows) {
    const std::int64_t count = std::min(strip_rows, height - top);
    plan.decoder->read_rows(rows, stride, count);
    const TensorView strip =
        orientation.orient({rows,
                            output.dtype(),
                            {count, width, output.size(2)},
                            Strides{stride, pixel_bytes, output.byte_strides()[2]}});
    const std::int64_t place = orientation.reverses_rows ? height - top - count : top;
    std::uint8_t* const first =
        output.data<std::uint8_t>() + place * output.byte_strides()[orientation.transposes ? 1 : 0];
    copy_view({first, output.dtype(), strip.shape(), output.byte_strides()}, strip, context);
  }
}

}  // namespace

void decode_image_cpu(const DecodeImagePlan& plan, const Context& context) {
  plan.decoder->start(plan.stored_region, codec::row_format(plan.color), 1);
  if (!plan.orientation.is_upright()) return decode_in_strips(plan, context);
  plan.decoder->read_rows(plan.output.data<std::uint8_t>(), plan.output.byte_strides()[0],
                          plan.stored_region.height);
}

}  // namespace foveal::ops
