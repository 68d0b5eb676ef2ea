#include "sampling/cuda/points.h"

#include <algorithm>
#include <bit>

namespace foveal::cuda {
namespace {

struct PrepareTransforms {
  const std::byte* matrices;
  DType dtype;
  int rows, columns;
  std::int64_t batch_stride, row_stride, column_stride;
  bool invert;
  sampling::Transform* transforms;

  FOVEAL_DEVICE void operator()(std::int64_t n) const {
    const sampling::Transform given = sampling::load_transform(
        matrices + n * batch_stride, dtype, rows, columns, row_stride, column_stride);
    transforms[n] = invert ? sampling::invert(given) : given;
  }
};

void check_extent(const Stream& stream, std::int64_t extent) {
  if (extent > kMaxBlocks - kSamplingThreads) {
    fail_argument(stream.op(),
                  "on CUDA an image must have fewer than 2^31 channels, rows and columns");
  }
}

}  // namespace

Tiling::Tiling(const Stream& stream, const TensorView& output, int lanes,
               std::int64_t channel_groups) {
  const std::int64_t width = output.size(4);
  const std::int64_t rows = output.size(2) * output.size(3);
  check_extent(stream, std::max({width, rows, output.size(1)}));
  const auto fit = [](std::int64_t size) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  };
  // A warp wide, unless the output is too narrow or too flat for that.
  const std::int64_t points = kSamplingThreads / lanes;
  const std::int64_t tile_width =
      std::min(fit(width), std::max<std::int64_t>(32 / lanes, points / fit(rows)));
  width_ = static_cast<std::uint32_t>(width);
  rows_ = static_cast<std::uint32_t>(rows);
  tile_height_ = static_cast<std::uint32_t>(points / tile_width);
  lane_bits_ = std::countr_zero(static_cast<unsigned>(lanes));
  width_bits_ = std::countr_zero(static_cast<std::uint64_t>(tile_width));
  const std::int64_t across = divide_up(width, tile_width);
  const std::int64_t down = divide_up(rows, tile_height_);
  tiles_across_ = Divisor(across);
  tiles_down_ = Divisor(down);
  channel_groups_ = Divisor(channel_groups);
  height_ = Divisor(output.size(3));
  blocks_ = across * down * channel_groups * output.size(0);
}

OwnedLocator make_locator(const Stream& stream, const sampling::Sampler& sampler,
                          const TensorView& input, const TensorView& coordinates,
                          const Context& context) {
  Locator locator{.source = sampler.source, .dtype = coordinates.dtype()};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = input.size(4 - axis);
    check_extent(stream, size);
    locator.float_axes[axis] = {size, sampler.padding, sampler.align_corners, sampler.normalized,
                                sampler.dims};
    locator.double_axes[axis] = {size, sampler.padding, sampler.align_corners, sampler.normalized,
                                 sampler.dims};
  }
  if (!sampler.has_matrix()) {
    const AlignedView grid(coordinates, context);
    locator.coordinates = grid.data();
    locator.volume = Volume(as_image(grid));
    return {locator, grid.owner()};
  }
  const Tensor transforms = scratch_tensor(
      context, {input.size(0)}, opaque_dtype(sizeof(sampling::Transform)), stream.device());
  const Strides& strides = coordinates.byte_strides();
  launch_for_each(
      stream, input.size(0),
      PrepareTransforms{coordinates.data<std::byte>(), coordinates.dtype(),
                        static_cast<int>(coordinates.size(1)),
                        static_cast<int>(coordinates.size(2)), strides[0], strides[1], strides[2],
                        sampler.invert, transforms.data<sampling::Transform>()});
  locator.dtype = DType::kFloat64;
  locator.coordinates = transforms.data();
  return {locator, transforms.owner()};
}

bool prefers_channels_last(const TensorView& image, const TensorView& output) {
  constexpr std::int64_t kSectorBytes = 32;  // What the caches move at a time.
  if (image.size(1) * size_of(image.dtype()) < kSectorBytes) return false;
  return image.byte_strides()[1] == size_of(image.dtype()) ||
         output.element_count() >= 2 * image.element_count();
}

}  // namespace foveal::cuda
