#include "codec/jpeg/bands.h"

#include <algorithm>
#include <mutex>
#include <optional>

#include "codec/jpeg/pixel_rows.h"
#include "core/parallel.h"

namespace foveal::codec::jpeg {
namespace {

constexpr double kNanosecondsPerPixel = 0.5;
// Each turn may put a thread to sleep, so a large image has large bands, but still several.
constexpr std::int64_t kMinBandPixels = 1 << 17;
constexpr std::int64_t kMaxBandPixels = 1 << 19;
constexpr std::int64_t kFewBands = 8;
// With halved chroma, two bands both decode the row of MCUs where they meet.
constexpr std::int64_t kMinOverlappingBandRows = 128;

// A band holds the tokens of whole rows, however narrow the region.
std::int64_t band_height(const Frame& frame) {
  const std::int64_t least = frame.vertical == 2 ? kMinOverlappingBandRows : 1;
  const auto pixels = std::clamp<std::int64_t>(std::int64_t{frame.height} * frame.width / kFewBands,
                                               kMinBandPixels, kMaxBandPixels);
  return round_up(std::max(pixels / frame.width, least), frame.mcu_height());
}

}  // namespace

bool deserves_threads(const Frame& frame, const Region& region, const Context& context) {
  // Around a narrow region, nearly all the work is in the turns.
  return 4 * region.width >= frame.width && region.height >= 4 * band_height(frame) &&
         context.executor->concurrency() > 1;
}

void decode_in_bands(const Coding& coding, McuReader& reader, const Region& region,
                     image::PixelFormat format, std::uint8_t* rows, std::int64_t byte_stride,
                     std::string_view op, const Context& context) {
  const Frame& frame = coding.frame;
  const Raster raster(frame);
  const std::int64_t height = band_height(frame);
  const std::int64_t bottom = region.top + region.height;
  // A band ends before the last row of an MCU, which would need the next one's chroma.
  const std::int64_t origin = region.top - region.top % frame.mcu_height() - (frame.vertical - 1);
  const auto first_mcu = [&](std::int64_t y) {
    if (y == frame.height) return frame.mcu_count();
    return raster.window_around({y, region.left, 1, region.width}).top * frame.mcu_columns();
  };

  std::mutex turn;
  const auto worker = [&](TaskQueue& queue) {
    while (true) {
      check_interrupted(op, context);
      std::unique_lock lock(turn);
      const std::optional<std::int64_t> index = queue.next();
      if (!index) return;
      const std::int64_t top = std::max(origin + *index * height, region.top);
      const std::int64_t end = std::min(origin + (*index + 1) * height, bottom);
      const Region band{top, region.left, end - top, region.width};
      const McuWindow window = raster.window_around(band);
      std::optional<McuReader> own;
      try {
        reader.skip_to(first_mcu(top));
        own = reader.split_off(first_mcu(end), window.bottom * frame.mcu_columns());
      } catch (...) {
        queue.cancel();  // Before another thread gets at the reader.
        throw;
      }
      lock.unlock();

      SequentialSource source(*own, window, context);
      PixelRows pixels(coding, raster, source, band, format, context);
      for (std::int64_t y = top; y < end; ++y) {
        pixels.write_next(rows + (y - region.top) * byte_stride);
      }
    }
  };
  parallel_tasks(context, divide_up(bottom - origin, height),
                 kNanosecondsPerPixel * static_cast<double>(height * region.width), worker);
}

}  // namespace foveal::codec::jpeg
