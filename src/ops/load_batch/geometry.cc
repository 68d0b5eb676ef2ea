#include "ops/load_batch/geometry.h"

#include <algorithm>
#include <cmath>

#include "resample/resize_filter.h"

namespace foveal::ops {
namespace {

using resample::is_vertical_first;

// Resized sides beyond this could not be told apart as doubles, and no Pillow image has them.
constexpr double kMaxResizedSide = 0x1p31;

AxisGeometry stretched(std::int64_t start, std::int64_t size, std::int64_t result) {
  return {start, size, result, 0, result, 0};
}

// torchvision's CenterCrop. It rounds its start half to even, and pads an image that is too small.
AxisGeometry centred(std::int64_t size, std::int64_t resized, std::int64_t result) {
  if (resized <= result) return {0, size, resized, 0, resized, (result - resized) / 2};
  const double start = std::nearbyint(static_cast<double>(resized - result) / 2);
  return {0, size, resized, static_cast<std::int64_t>(start), result, 0};
}

ImageGeometry cropped(const LoadBatchOptions& options, const Region& crop, std::int64_t height,
                      std::int64_t width, const codec::SourceName& name) {
  if (crop.top < 0 || crop.left < 0 || crop.height < 1 || crop.width < 1 ||
      crop.height > height - crop.top || crop.width > width - crop.left) {
    name.fail(ErrorCode::kInvalidArgument, "is ", height, " high and ", width,
              " wide, and its crop must lie inside it and not be empty, got ",
              "(top, left, height, width) = ", Shape{crop.top, crop.left, crop.height, crop.width});
  }
  return {stretched(crop.top, crop.height, options.height),
          stretched(crop.left, crop.width, options.width)};
}

ImageGeometry centre_cropped(const LoadBatchOptions& options, std::int64_t shorter,
                             std::int64_t height, std::int64_t width,
                             const codec::SourceName& name) {
  const double longer = static_cast<double>(shorter) *
                        static_cast<double>(std::max(height, width)) /
                        static_cast<double>(std::min(height, width));
  if (longer >= kMaxResizedSide) {
    name.fail(ErrorCode::kInvalidArgument, "is ", height, " high and ", width,
              " wide, and resize_shorter must keep its longer side below 2^31, got ", shorter);
  }
  const auto resized = [&](std::int64_t size, std::int64_t other) {
    return size > other ? static_cast<std::int64_t>(longer) : shorter;
  };
  return {centred(height, resized(height, width), options.height),
          centred(width, resized(width, height), options.width)};
}

ImageGeometry letterboxed(const LoadBatchOptions& options, std::int64_t height,
                          std::int64_t width) {
  const double scale = std::min(static_cast<double>(options.height) / static_cast<double>(height),
                                static_cast<double>(options.width) / static_cast<double>(width));
  const auto axis = [=](std::int64_t size, std::int64_t result) {
    const auto resized =
        static_cast<std::int64_t>(std::nearbyint(static_cast<double>(size) * scale));
    return centred(size, std::clamp<std::int64_t>(resized, 1, result), result);
  };
  return {axis(height, options.height), axis(width, options.width)};
}

// source = scale * result + shift
struct AxisTransform {
  double scale;
  double shift;

  explicit AxisTransform(const AxisGeometry& axis)
      : scale(static_cast<double>(axis.crop_size) / static_cast<double>(axis.resized_size)),
        shift(static_cast<double>(axis.crop_start) +
              static_cast<double>(axis.window_start - axis.offset) * scale) {}
};

}  // namespace

ImageGeometry plan_geometry(const LoadBatchOptions& options, std::int64_t index,
                            std::int64_t height, std::int64_t width,
                            const codec::SourceName& name) {
  const auto position = static_cast<std::size_t>(index);
  ImageGeometry geometry;
  if (options.resize_shorter) {
    geometry = centre_cropped(options, *options.resize_shorter, height, width, name);
  } else if (options.letterbox) {
    geometry = letterboxed(options, height, width);
  } else {
    const Region crop = options.crops ? (*options.crops)[position] : Region{0, 0, height, width};
    geometry = cropped(options, crop, height, width, name);
  }
  geometry.flip = options.flips && (*options.flips)[position];
  geometry.vertical_first =
      is_vertical_first(options.pass_order, geometry.y.crop_size, geometry.x.crop_size,
                        geometry.y.resized_size, geometry.x.resized_size);
  return geometry;
}

std::array<double, 6> source_transform(const ImageGeometry& geometry, std::int64_t result_width) {
  AxisTransform x(geometry.x);
  const AxisTransform y(geometry.y);
  if (geometry.flip) {
    x.shift += static_cast<double>(result_width) * x.scale;
    x.scale = -x.scale;
  }
  return {x.scale, 0, x.shift, 0, y.scale, y.shift};
}

}  // namespace foveal::ops
