#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "core/element.h"
#include "foveal/ops/affine_grid.h"
#include "foveal/ops/grid_sample.h"
#include "foveal/ops/warp.h"
#include "sampling/cpu/packing.h"
#include "sampling/cpu/pointwise.h"
#include "support/guarded_buffer.h"
#include "support/helpers.h"

namespace foveal {
namespace {

using test::values;
using testing::ElementsAre;

TEST(Sampling, GridSampleAndItsGradients) {
  const float pixels[] = {1, 2, 3, 5};
  const float points[] = {0, 0, 9, -9};
  const TensorView input(pixels, {1, 1, 2, 2});
  const TensorView grid(points, {1, 1, 2, 2});
  EXPECT_THAT(values<float>(grid_sample(input, grid)), ElementsAre(2.75, 0));
  EXPECT_THAT(values<float>(grid_sample(input, grid, {.padding = Padding::kBorder})),
              ElementsAre(2.75, 2));

  const float ones[] = {1, 1};
  const TensorView grad(ones, {1, 1, 1, 2});
  const SampleGradients both = grid_sample_backward(grad, input, grid);
  EXPECT_THAT(values<float>(*both.input), ElementsAre(0.25, 0.25, 0.25, 0.25));
  EXPECT_THAT(values<float>(*both.coordinates), ElementsAre(1.5, 2.5, 0, 0));
  EXPECT_FALSE(grid_sample_backward(grad, input, grid, {}, {.input = false}).input);
}

TEST(Sampling, WarpsAndAffineGrid) {
  const std::uint8_t pixels[] = {10, 20, 30};
  const TensorView input(pixels, {1, 1, 1, 3});
  const double shift[] = {1, 0, 1, 0, 1, 0, 0, 0, 1};
  const WarpOptions options{.size = {1, 3}, .fill = 7};
  EXPECT_THAT(values<std::uint8_t>(warp_affine(input, {shift, {2, 3}}, options)),
              ElementsAre(7, 10, 20));
  EXPECT_THAT(values<std::uint8_t>(warp_perspective(input, {shift, {3, 3}}, options)),
              ElementsAre(7, 10, 20));
  const float flow[] = {0.5, 0, -1, 0};
  EXPECT_THAT(values<std::uint8_t>(warp_flow(input, {flow, {1, 1, 2, 2}})), ElementsAre(15, 10));
  EXPECT_THAT(values<double>(affine_grid({shift, {1, 2, 3}}, {.size = {1, 1, 1, 2}})),
              ElementsAre(0.5, 0, 1.5, 0));
  EXPECT_EQ(infer_warp_affine({{Dim(1, 4), 3, Dim(), Dim()}}, {{2, 3}}, options).shape,
            (DynamicShape{Dim(1, 4), 3, 1, 3}));
}

// An [N, C, D, H, W] image of values from 0 to 100 that touches a guard page.
class GuardedImage {
 public:
  GuardedImage(const Shape& shape, DType dtype, bool channels_last, std::mt19937& random)
      : memory_(shape[0] * shape[1] * shape[2] * shape[3] * shape[4] * size_of(dtype),
                random() % 2 == 0 ? test::GuardSide::kStart : test::GuardSide::kEnd),
        view(memory_.data(), dtype, shape) {
    if (channels_last) {
      view = MutableTensorView(memory_.data(), dtype,
                               {shape[0], shape[2], shape[3], shape[4], shape[1]})
                 .permute({0, 4, 1, 2, 3});
    }
    for (std::int64_t i = 0; i < view.element_count(); ++i) {
      store_element(double(random() % 101), memory_.data() + i * size_of(dtype), dtype);
    }
  }

  double at(std::int64_t i) const {
    return load_element(memory_.data() + i * size_of(view.dtype()), view.dtype());
  }

 private:
  test::GuardedBuffer<std::byte> memory_;

 public:
  MutableTensorView view;
};

void expect_near(const GuardedImage& a, const GuardedImage& b, double tolerance) {
  for (std::int64_t i = 0; i < a.view.element_count(); ++i) {
    ASSERT_NEAR(a.at(i), b.at(i), tolerance) << "element " << i;
  }
}

// Mostly inside the image at first, so that whole vectors are, and then anywhere or not finite.
void fill_positions(std::span<float> positions, int dims, const Shape& image,
                    std::mt19937& random) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const float wild[] = {NAN, kInfinity, -kInfinity, 3e38F, -1e10F, 0x1p31F};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const auto last = static_cast<float>(image[4 - static_cast<int>(i % dims)] - 1);
    const float margin = i < positions.size() / 2 ? 0 : 4;
    positions[i] = std::uniform_real_distribution<float>(-margin, last + margin)(random);
    if (margin > 0 && random() % 16 == 0) positions[i] = wild[random() % 6];
  }
}

// Rows that start anywhere and go on by about a pixel at a time, as those of a smooth flow do.
void make_smooth(std::span<float> positions, int dims, std::int64_t width) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const bool is_x = i % dims == 0;
    if (i / dims % width > 0) positions[i] = positions[i - dims] + (is_x ? 1.01F : 0.01F);
  }
}

// The scalar kernels use the arithmetic that CUDA shares, so this also ties the two back ends.
void compare_with_scalar_kernels(std::mt19937& random) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const int dims = 2 + pick(2);
  const sampling::Sampler sampler{.source = pick(5) > 0 ? sampling::CoordinateSource::kGrid
                                                        : sampling::CoordinateSource::kAffine,
                                  .mode = static_cast<SampleMode>(pick(3)),
                                  .padding = static_cast<Padding>(pick(3)),
                                  .align_corners = pick(2) == 1,
                                  .dims = dims};
  const DType dtype =
      std::array{DType::kFloat32, DType::kFloat64, DType::kUInt8, DType::kFloat16}[pick(4)];
  const std::int64_t channels = std::array{1, 2, 3, 4, 8, 19}[pick(6)];
  const std::int64_t batch = sampler.has_matrix() || pick(2) == 0 ? 1 : 2 + pick(6);
  const Shape in = {batch, channels, dims == 3 ? 1 + pick(6) : 1, 1 + pick(9), 1 + pick(20)};
  const Shape out = {batch, channels, 1, 1 + pick(3), 1 + pick(batch > 1 ? 40 : 120)};
  const bool input_last = pick(2) == 1;
  const bool output_last = pick(2) == 1;

  const test::GuardedBuffer<float> positions(batch * out[3] * out[4] * dims);
  fill_positions(positions.span(), dims, in, random);
  if (pick(3) == 0) make_smooth(positions.span(), dims, 24);
  std::array<float, 12> matrix{};
  for (float& entry : matrix) entry = std::uniform_real_distribution<float>(-0.3F, 1)(random);
  const TensorView grid = sampler.has_matrix()
                              ? TensorView(matrix.data(), {1, dims, dims + 1})
                              : TensorView(positions.data(), {batch, 1, out[3], out[4], dims});
  const GuardedImage input(in, dtype, input_last, random);
  const GuardedImage fast(out, dtype, output_last, random);
  const GuardedImage plain(out, dtype, output_last, random);
  sampling::sample_cpu({"test", sampler, input.view, grid, fast.view}, {});
  sampling::sample_pointwise({"test", sampler, input.view, grid, plain.view}, {});
  expect_near(fast, plain, size_of(dtype) <= 2 ? 1 : 1e-4);
  if (size_of(dtype) <= 2 || sampler.has_matrix()) return;

  const GuardedImage by_input[] = {{in, dtype, input_last, random},
                                   {in, dtype, input_last, random}};
  const GuardedImage by_grid[] = {{grid.shape(), DType::kFloat32, false, random},
                                  {grid.shape(), DType::kFloat32, false, random}};
  const auto plan = [&](int i) -> sampling::SampleBackwardPlan {
    return {"test", sampler, input.view, grid, plain.view, by_input[i].view, by_grid[i].view};
  };
  sampling::sample_backward_cpu(plan(0), {});
  sampling::sample_backward_pointwise(plan(1), {});
  expect_near(by_input[0], by_input[1], 0.5);  // Of sums up to 36,000,
  expect_near(by_grid[0], by_grid[1], 0.5);    // and up to 190,000.
}

// Groups of different widths take turns in memory that is sized for the widest.
TEST(Sampling, APackedCopyGrowsWithItsChannels) {
  for (const DType dtype : {DType::kUInt8, DType::kFloat32}) {
    for (std::int64_t width = 1; width <= 1024; ++width) {
      const Tensor volume = Tensor::uninitialized({1, 1, 5, 1, width}, dtype);
      for (const std::int64_t channels : {8, 16}) {
        EXPECT_LT(sampling::packed_bytes(volume, channels),
                  sampling::packed_bytes(volume, channels + 8));
      }
    }
  }
}

// Wide enough for the patches of AVX-512, with rows of samples that run past every border.
TEST(Sampling, SmoothRowsMatchScalarKernelsBetweenGuardPages) {
  constexpr int kRows = 9;
  constexpr int kColumns = 70;
  std::vector<float> positions;
  for (int y = 0; y < kRows; ++y) {
    for (int x = 0; x < kColumns; ++x)
      positions.insert(positions.end(), {0.625F * float(x - 2), float(y - 2) + float(x) / 64});
  }
  const TensorView grid(positions.data(), {1, 1, kRows, kColumns, 2});
  test::on_each_simd_target([&] {
    std::mt19937 random(1);
    for (const auto& [dtype, channels] : {std::pair(DType::kFloat32, 4),
                                          {DType::kFloat32, 16},
                                          {DType::kUInt8, 3},
                                          {DType::kUInt8, 4}}) {
      for (const int mode : {0, 1, 2}) {
        const sampling::Sampler sampler{.mode = static_cast<SampleMode>(mode), .dims = 2};
        const bool is_last = dtype == DType::kUInt8;
        const GuardedImage input({1, channels, 1, 6, 40}, dtype, is_last, random);
        const GuardedImage fast({1, channels, 1, kRows, kColumns}, dtype, is_last, random);
        const GuardedImage plain(fast.view.shape(), dtype, is_last, random);
        sampling::sample_cpu({"test", sampler, input.view, grid, fast.view}, {});
        sampling::sample_pointwise({"test", sampler, input.view, grid, plain.view}, {});
        expect_near(fast, plain, is_last ? 1 : 1e-4);
      }
    }
  });
}

TEST(Sampling, VectorKernelsMatchScalarOnesBetweenGuardPages) {
  test::on_each_simd_target([] {
    for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      std::mt19937 random(seed);
      compare_with_scalar_kernels(random);
    }
  });
}

}  // namespace
}  // namespace foveal
