#include <limits>

#include "core/real.h"
#include "cuda_on_host/compare.h"
#include "foveal/ops/nms.h"
#include "foveal/ops/nms_padded.h"
#include "foveal/ops/roi_align.h"

namespace foveal::test {
namespace {

Tensor converted(const std::vector<double>& values, const Shape& shape, DType dtype) {
  const Tensor memory = Tensor::uninitialized(shape, dtype, kGpu);
  visit_dtype<float, Float16, BFloat16, double>(dtype, [&]<class T>() {
    using Real = RealOf<T>;
    std::transform(values.begin(), values.end(), memory.data<T>(),
                   [](double value) { return static_cast<T>(static_cast<Real>(value)); });
  });
  return {on({}, memory), memory.owner()};
}

double perhaps_odd(Random& random, double value) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (random.integer(0, 40) != 0) return value;
  return random.choice<double>({kInfinity, -kInfinity, NAN, 0.0, -0.0, 1e30, -value});
}

// Integer corners, so that many IoUs equal the threshold.
Tensor random_boxes(Random& random, int count, int field, DType dtype) {
  std::vector<double> corners;
  for (int i = 0; i < count; ++i) {
    const int x = random.integer(0, field);
    const int y = random.integer(0, field);
    for (const int corner : {x, y, x + random.integer(0, 12), y + random.integer(0, 12)}) {
      corners.push_back(perhaps_odd(random, corner));
    }
  }
  return converted(corners, {count, 4}, dtype);
}

Tensor random_scores(Random& random, int count, DType dtype) {
  std::vector<double> scores(count);
  for (double& score : scores) score = perhaps_odd(random, random.integer(-50, 50) / 50.0);
  return converted(scores, {count}, dtype);
}

void expect_same_indices(const Tensor& boxes, const Tensor& scores,
                         const std::optional<Tensor>& classes, const NmsOptions& options) {
  const TensorView gpu_boxes = on(kGpu, boxes);
  const TensorView gpu_scores = on(kGpu, scores);
  const Tensor expected =
      classes ? batched_nms(boxes, scores, *classes, options) : nms(boxes, scores, options);
  const Tensor actual = classes ? batched_nms(gpu_boxes, gpu_scores, on(kGpu, *classes), options)
                                : nms(gpu_boxes, gpu_scores, options);
  ASSERT_TRUE(is_near(actual, expected, 0));
}

TEST(CudaNms, GivesTheCpusIndices) {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const int count = random.choice({0, 1, 2, 31, 32, 33, 100, 257});
    NmsOptions options{random.choice({0.5, 0.5, 0.1, 0.25, 0.0, 1.0, -0.5, 1.5})};
    if (random.integer(0, 2) == 0) options.max_output = random.integer(0, 40);
    if (random.integer(0, 2) == 0) options.score_threshold = random.choice({0.0, 0.3, -2.0, 2.0});
    std::optional<Tensor> classes;
    if (random.coin())
      classes = random.tensor({count}, random.choice({DType::kInt32, DType::kInt64}), -2, 2);
    cuda::run_backwards = random.coin();
    ASSERT_NO_FATAL_FAILURE(expect_same_indices(
        random_boxes(random, count, 20, random.choice(kFloats)),
        random_scores(random, count, random.choice(kFloats)), classes, options));
  }
}

TEST(CudaNms, CarriesKeptBoxesFromChunkToChunk) {
  Random random;
  const Tensor boxes = random_boxes(random, 4200, 40, DType::kFloat32);
  const Tensor scores = random_scores(random, 4200, DType::kFloat32);
  expect_same_indices(boxes, scores, random.tensor({4200}, DType::kInt64, 0, 2), {0.3});
  cuda::run_backwards = !cuda::run_backwards;
  expect_same_indices(boxes, scores, std::nullopt,
                      {0.3, nms(boxes, scores, {0.3}).size(0) * 3 / 4});
}

TEST(CudaNms, FollowsALongChainOfRivals) {
  std::vector<double> corners;
  for (int x = 0; x < 300; ++x) corners.insert(corners.end(), {x + 0.0, 0, x + 4.0, 1});
  const Tensor boxes = converted(corners, {300, 4}, DType::kFloat32);
  const Tensor scores = converted(std::vector(300, 1.0), {300}, DType::kFloat32);
  EXPECT_EQ(nms(on(kGpu, boxes), on(kGpu, scores)).size(0), 150);
}

TEST(CudaNms, PadsOnTheDevice) {
  const Tensor boxes =
      converted({0, 0, 10, 10, 1, 1, 11, 11, 20, 20, 30, 30}, {3, 4}, DType::kFloat32);
  const Tensor scores = converted({1, 2, 3}, {3}, DType::kFloat32);
  for (const Device device : {Device(), kGpu}) {
    const auto padded = [&](const NmsOptions& options) {
      const auto [indices, count] = nms_padded(on(device, boxes), on(device, scores), {}, options);
      EXPECT_EQ(count.device(), device);
      return std::pair(values<std::int64_t>(indices), *count.data<std::int64_t>());
    };
    using ::testing::ElementsAre;
    using ::testing::Pair;
    EXPECT_THAT(padded({}), Pair(ElementsAre(2, 1, -1), 2));
    EXPECT_THAT(padded({.max_output = 5}), Pair(ElementsAre(2, 1, -1, -1, -1), 2));
    EXPECT_THAT(padded({.max_output = 0}), Pair(ElementsAre(), 0));
  }
}

TEST(CudaRoiAlign, MatchesTheCpuBothWays) {
  Random random;
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const DType dtype = random.choice(kFloats);
    const Shape shape = {2, random.choice({1, 3, 16, 20, 72}), random.integer(1, 14),
                         random.integer(1, 14)};
    Tensor input = random.tensor(shape, dtype, 0, 1);
    if (random.coin()) input = with_channels_last(input);
    std::vector<double> rows;
    const int count = random.integer(0, 3);
    for (int i = 0; i < count; ++i) {
      const double x = random.real(-6, 20);
      const double y = random.real(-6, 20);
      const double reach = random.choice({2, 12, 12, 5000});
      rows.insert(rows.end(), {1.0 * random.integer(0, 1), x, y, x + random.real(-1, reach),
                               y + random.real(-1, reach)});
    }
    const Tensor boxes = converted(rows, {count, 5}, random.choice(kFloats));
    const RoiAlignOptions options{
        .output_size = {random.choice({1, 2, 9}), random.choice({1, 3, 8})},
        .spatial_scale = 0.5,
        .sampling_ratio = random.choice({-1, 1, 2}),
        .aligned = random.coin(),
        .output_layout = random.choice({Layout::kChannelsFirst, Layout::kChannelsLast})};
    cuda::run_backwards = random.coin();
    const Tensor result = roi_align(input, boxes, options);
    ASSERT_TRUE(is_near(roi_align(on(kGpu, input), on(kGpu, boxes), options), result,
                        tolerance_for(result)));
    const Tensor gradient = roi_align_backward(result, boxes, {shape, options});
    ASSERT_TRUE(is_near(roi_align_backward(on(kGpu, result), on(kGpu, boxes), {shape, options}),
                        gradient, tolerance_for(gradient)));
  }
}

// A block lists up to 64 samples along a side, and locates more as it goes.
TEST(CudaRoiAlign, MatchesTheCpuAroundTheLimitOfListedSamples) {
  Random random;
  const Tensor input = random.tensor({1, 2, 70, 70}, DType::kFloat32, 0, 1);
  for (const auto& [bins, side] : {std::pair{1, 64.0}, {1, 65.0}, {8, 64.0}, {13, 65.0}}) {
    const Tensor boxes =
        converted({0, -9, 3, side - 9, 7, 0, 60, 9, 62, side + 9}, {2, 5}, DType::kFloat32);
    const RoiAlignOptions options{.output_size = {bins, bins}};
    const Tensor result = roi_align(input, boxes, options);
    const Tensor gradient = roi_align_backward(result, boxes, {input.shape(), options});
    in_both_orders([&] {
      EXPECT_TRUE(is_near(roi_align(on(kGpu, input), on(kGpu, boxes), options), result, 1e-5));
      EXPECT_TRUE(
          is_near(roi_align_backward(on(kGpu, result), on(kGpu, boxes), {input.shape(), options}),
                  gradient, 1e-5));
    });
  }
}

class CudaBadRoi : public ::testing::TestWithParam<std::vector<double>> {
 protected:
  Random random_;
  // With channels enough to be repacked.
  const Tensor input_ = random_.tensor({1, 16, 2, 2}, DType::kFloat32, 1, 2);
  const Tensor result_ = random_.tensor({1, 16, 3, 3}, DType::kFloat32, 1, 2);
  const Tensor boxes_ = converted(GetParam(), {1, 5}, DType::kFloat32);
  const RoiAlignOptions options_{.output_size = {3, 3}, .sampling_ratio = 2};

  void forward(Device device) const {
    roi_align(on(device, input_), on(device, boxes_), options_, on(device, result_));
  }

  void backward(Device device) const {
    roi_align_backward(on(device, result_), on(device, boxes_), {input_.shape(), options_},
                       on(device, input_));
  }

  void TearDown() override { cuda::is_capturing_graph = false; }
};

TEST_P(CudaBadRoi, IsNamedAsOnTheCpuBeforeAnyWrite) {
  const std::pair before(as_doubles(input_), as_doubles(result_));
  const auto errors_on = [&](Device device) {
    return std::pair(error_from(ErrorCode::kInvalidArgument, [&] { forward(device); }),
                     error_from(ErrorCode::kInvalidArgument, [&] { backward(device); }));
  };
  const auto errors = errors_on(kGpu);
  EXPECT_EQ(std::pair(as_doubles(input_), as_doubles(result_)), before);
  EXPECT_THAT(errors.first, ::testing::StartsWith("roi_align: "));
  EXPECT_EQ(errors, errors_on({}));
}

TEST_P(CudaBadRoi, GivesZerosInAGraph) {
  cuda::is_capturing_graph = true;
  backward(kGpu);
  EXPECT_THAT(as_doubles(input_), ::testing::Each(0));
  std::fill_n(input_.data<float>(), input_.element_count(), 1);
  forward(kGpu);
  EXPECT_THAT(as_doubles(result_), ::testing::Each(0));
}

INSTANTIATE_TEST_SUITE_P(Rows, CudaBadRoi,
                         ::testing::Values(std::vector<double>{1, 0, 0, 2, 2},
                                           std::vector<double>{NAN, 0, 0, 2, 2},
                                           std::vector<double>{0, 0, NAN, 2, 2}));

}  // namespace
}  // namespace foveal::test
