#include <limits>

#include "cuda_on_host/compare.h"
#include "foveal/ops/affine_grid.h"
#include "foveal/ops/grid_sample.h"
#include "foveal/ops/warp.h"

namespace foveal::test {
namespace {

constexpr auto kModes = {SampleMode::kNearest, SampleMode::kBilinear, SampleMode::kBicubic};
constexpr auto kPaddings = {Padding::kZeros, Padding::kBorder, Padding::kReflection};

Shape random_sizes(Random& random, int dims) {
  Shape sizes;
  for (int axis = 0; axis < dims; ++axis)
    sizes.push_back(random.choice({1, 2, 3, dims == 2 ? 9 : 4}));
  return sizes;
}

Shape around(std::initializer_list<std::int64_t> before, const Shape& sizes, int after = 0) {
  Shape shape(before);
  for (const std::int64_t size : sizes) shape.push_back(size);
  if (after > 0) shape.push_back(after);
  return shape;
}

Tensor random_image(Random& random, const Shape& sizes, DType dtype) {
  const Shape shape = around({random.choice({1, 2}), random.choice({1, 3, 8, 19, 40})}, sizes);
  const Tensor image = random.tensor(shape, dtype, 0, is_integer(dtype) ? 255 : 1);
  return random.coin() ? image : with_channels_last(image);
}

// `forward(input, coordinates)` and `backward(grad, input, coordinates, options)` give the same on
// both devices.
template <class Forward, class Backward>
void compare(Random& random, const Tensor& input, const Tensor& coordinates, SampleMode mode,
             const Forward& forward, const Backward& backward) {
  const Tensor expected = forward(input, coordinates);
  cuda::run_backwards = random.coin();
  ASSERT_TRUE(is_near(forward(on(kGpu, input), on(kGpu, coordinates)), expected,
                      mode == SampleMode::kNearest ? 0 : tolerance_for(expected)));
  if (!is_floating(input.dtype())) return;

  const Tensor grad = random.tensor(expected.shape(), input.dtype(), -1, 1);
  const int wanted = random.choice({1, 2, 3, 3});
  const SampleBackwardOptions options{(wanted & 1) != 0, (wanted & 2) != 0, random.coin()};
  const SampleGradients cpu = backward(grad, input, coordinates, options);
  const SampleGradients gpu =
      backward(on(kGpu, grad), on(kGpu, input), on(kGpu, coordinates), options);
  if (options.input) {
    ASSERT_TRUE(is_near(*gpu.input, *cpu.input, tolerance_for(*cpu.input)));
  }
  if (options.coordinates) {
    ASSERT_TRUE(is_near(*gpu.coordinates, *cpu.coordinates, tolerance_for(*cpu.coordinates)));
  }
}

void compare_grid_sample(Random& random, const Tensor& input, const Tensor& grid,
                         const GridSampleOptions& options) {
  compare(
      random, input, grid, options.mode,
      [&](const auto& x, const auto& g) { return grid_sample(x, g, options); },
      [&](const auto& grad, const auto& x, const auto& g, const auto& wanted) {
        return grid_sample_backward(grad, x, g, options, wanted);
      });
}

TEST(CudaGridSample, MatchesTheCpuOverAllOptions) {
  Random random;
  for (int trial = 0; trial < 500; ++trial) {
    SCOPED_TRACE(trial);
    const int dims = random.integer(2, 3);
    const GridSampleOptions options{
        .mode = random.choice(kModes),
        .padding = random.choice(kPaddings),
        .align_corners = random.coin(),
        .coordinates = random.choice({Coordinates::kNormalized, Coordinates::kPixel}),
        .output_layout = random.choice({Layout::kChannelsFirst, Layout::kChannelsLast})};
    const DType widest_label =
        options.mode == SampleMode::kNearest ? DType::kInt64 : DType::kUInt16;
    const DType dtype = trial % 4 != 0
                            ? random.choice(kFloats)
                            : random.choice({DType::kUInt8, DType::kInt16, widest_label});
    const Tensor input = random_image(random, random_sizes(random, dims), dtype);
    const Tensor grid = random.tensor(around({input.size(0)}, random_sizes(random, dims), dims),
                                      random.choice(kFloats), -1.5, random.choice({1.5, 5.0}));
    ASSERT_NO_FATAL_FAILURE(compare_grid_sample(random, input, grid, options));
  }
}

TEST(CudaGridSample, CoversOutputsOfManyTiles) {
  Random random;
  for (const Shape& sizes : {Shape{21, 70}, Shape{1, 600}, Shape{300, 2}}) {
    for (const int channels : {2, 72}) {
      const Tensor input =
          random.tensor({2, channels, 25, channels == 2 ? 5 : 40}, DType::kFloat32, 0, 1);
      const Tensor grid = random.tensor(around({2}, sizes, 2), DType::kFloat32, -1.1, 1.1);
      compare_grid_sample(random, input, grid, {});
    }
  }
}

TEST(CudaGridSample, StaysInsideWhateverTheCoordinates) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Random random;
  const Tensor input = random.tensor({1, 2, 4, 5}, DType::kFloat32, 0, 1);
  const Tensor grid = random.tensor({1, 8, 8, 2}, DType::kFloat32, -1, 1);
  for (float& value : std::span(grid.data<float>(), grid.element_count())) {
    value = random.choice({value, value, kInfinity, -kInfinity, NAN, 3e38F, -1e10F});
  }
  for (const SampleMode mode : kModes) {
    for (const Padding padding : kPaddings)
      compare_grid_sample(random, input, grid, {mode, padding});
  }
}

// Now and then on a pixel, an edge or a mirror, or far outside.
Tensor awkward_coordinates(Random& random, const Shape& shape, DType dtype, float reach) {
  const Tensor coordinates = random.tensor(shape, dtype, -reach, reach);
  visit_dtype<float, Float16, BFloat16>(dtype, [&]<class T>() {
    for (T& value : std::span(coordinates.data<T>(), coordinates.element_count())) {
      if (random.integer(0, 3) != 0) continue;
      value = T(random.choice<float>({std::round(2 * static_cast<float>(value)) / 2, -1, 1, -0.0F,
                                      NAN, INFINITY, -INFINITY, 3e38F, -1e10F}));
    }
  });
  return coordinates;
}

// The same values with other strides: shared by the batch, or with the last axis first in memory.
Tensor restrided(Random& random, const Tensor& grid) {
  Strides strides = grid.byte_strides();
  if (random.coin()) {
    strides[0] = 0;
  } else {
    for (int axis = 1; axis < grid.rank(); ++axis) strides[axis] /= grid.shape().back();
    strides.back() = strides[0] / grid.shape().back();
  }
  return {{grid.data(), grid.dtype(), grid.shape(), strides}, grid.owner()};
}

TEST(CudaGridSample, PlanarKernelEqualsTheGeneralOne) {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const int dims = random.integer(2, 3);
    const bool is_flow = random.integer(0, 3) == 0;
    const DType dtype = random.choice({DType::kFloat32, DType::kFloat16, DType::kBFloat16});
    const int channels = trial % 10 == 0 ? 37 : random.integer(1, 7);
    Shape sizes = random_sizes(random, dims);
    sizes.back() += trial % 15 == 0 ? 40 : 1;
    // With more channels a larger output would have the input repacked.
    const Shape output_sizes = is_flow || channels > 7 ? sizes : random_sizes(random, dims);
    const Tensor input = random.tensor(around({2, channels}, sizes), dtype, -1, 1);
    if (dtype == DType::kFloat32) input.data<float>()[random.integer(0, 3)] = INFINITY;
    Tensor grid = awkward_coordinates(random, around({2}, output_sizes, dims),
                                      random.choice({dtype, DType::kFloat32}), is_flow ? 3 : 1.4F);
    if (random.coin()) grid = restrided(random, grid);
    const GridSampleOptions options{.padding = random.choice(kPaddings),
                                    .align_corners = random.coin()};
    const auto sample = [&](const Output& out) {
      return is_flow ? warp_flow(on(kGpu, input), on(kGpu, grid), {.padding = options.padding}, out)
                     : grid_sample(on(kGpu, input), on(kGpu, grid), options, out);
    };
    cuda::run_backwards = random.coin();
    const Tensor planar = sample(std::nullopt);
    ASSERT_TRUE(last_kernel_was("SamplePlanes"));

    const Tensor wide = random.tensor(around({}, planar.shape(), 2), dtype, 0, 1);
    Strides gaps = wide.byte_strides();
    gaps.pop_back();
    const Tensor general =
        sample(MutableTensorView(wide.data(), dtype, planar.shape(), gaps, kGpu));
    ASSERT_FALSE(last_kernel_was("SamplePlanes"));
    ASSERT_TRUE(is_near(planar, general, 0));
  }
}

TEST(CudaGridSample, DeterministicGradientIgnoresTheOrderOfThreads) {
  Random random;
  const Tensor input = random.tensor({1, 2, 3, 3}, DType::kFloat32, 0, 1);
  const Tensor grid = random.tensor({1, 30, 30, 2}, DType::kFloat32, -1, 1);
  for (const double range : {1e-30, 1.0, 1e30}) {
    const Tensor grad = random.tensor({1, 2, 30, 30}, DType::kFloat32, -range, range);
    grad.data<float>()[0] = INFINITY;
    const auto gradient = [&](bool deterministic, bool backwards) {
      cuda::run_backwards = backwards;
      return *grid_sample_backward(on(kGpu, grad), on(kGpu, input), on(kGpu, grid), {},
                                   {.deterministic = deterministic})
                  .input;
    };
    EXPECT_TRUE(is_near(gradient(true, false), gradient(true, true), 0));
    EXPECT_FALSE(is_near(gradient(false, false), gradient(false, true), 0));
    EXPECT_TRUE(is_near(gradient(true, false), *grid_sample_backward(grad, input, grid).input,
                        1e-4 * range));
  }
}

// Near the identity, so that it has an inverse and leaves some of the image in view.
Tensor random_matrix(Random& random, const Tensor& input, int rows, int columns) {
  const Shape shape = random.coin() ? Shape{rows, columns} : Shape{input.size(0), rows, columns};
  Tensor matrix = random.tensor(shape, DType::kFloat64, -0.03, 0.03);
  for (int i = 0; i < matrix.element_count(); ++i) {
    if (i / columns % rows == i % columns) matrix.data<double>()[i] += 1;
    if (i % columns == columns - 1) matrix.data<double>()[i] += random.real(0, 0.9);
  }
  return matrix;
}

TEST(CudaWarps, MatchTheCpu) {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const int dims = random.integer(2, 3);
    const Shape sizes = random_sizes(random, dims);
    const Tensor input = random_image(
        random, sizes, random.choice({DType::kFloat32, DType::kFloat64, DType::kUInt8}));
    const WarpOptions options{
        .size = trial < 4 ? Shape::filled(dims, dims == 2 ? 70 : 17) : random_sizes(random, dims),
        .mode = random.choice(kModes),
        .padding = random.choice(kPaddings),
        .inverse = random.coin(),
        .fill = random.choice({0.0, 2.0})};
    const bool perspective = dims == 2 && random.coin();
    ASSERT_NO_FATAL_FAILURE(compare(
        random, input, random_matrix(random, input, perspective ? 3 : dims, dims + 1), options.mode,
        [&](const auto& x, const auto& m) {
          return (perspective ? warp_perspective : warp_affine)(x, m, options, {}, {});
        },
        [&](const auto& grad, const auto& x, const auto& m, const auto& wanted) {
          return (perspective ? warp_perspective_backward : warp_affine_backward)(
              grad, x, m, options, wanted, {});
        }));

    const WarpFlowOptions flow_options{options.mode, options.padding, options.fill};
    ASSERT_NO_FATAL_FAILURE(compare(
        random, input, random.tensor(around({input.size(0)}, sizes, dims), DType::kFloat32, -2, 2),
        options.mode,
        [&](const auto& x, const auto& flow) { return warp_flow(x, flow, flow_options); },
        [&](const auto& grad, const auto& x, const auto& flow, const auto& wanted) {
          return warp_flow_backward(grad, x, flow, flow_options, wanted);
        }));
  }
}

TEST(CudaAffineGrid, MatchesTheCpuBothWays) {
  Random random;
  for (const DType dtype : kFloats) {
    for (const Shape& size : {Shape{2, 1, 70, 90}, Shape{3, 1, 1, 5, 4}}) {
      const int dims = size.size() - 2;
      const AffineGridOptions options{size, random.coin()};
      const Tensor theta = random.tensor({size[0], dims, dims + 1}, dtype, -1, 1);
      const Tensor grid = affine_grid(theta, options);
      const Tensor gradient = affine_grid_backward(grid, options);
      in_both_orders([&] {
        EXPECT_TRUE(is_near(affine_grid(on(kGpu, theta), options), grid, 0));
        EXPECT_TRUE(is_near(affine_grid_backward(on(kGpu, grid), options), gradient,
                            tolerance_for(gradient)));
      });
    }
  }
}

}  // namespace
}  // namespace foveal::test
