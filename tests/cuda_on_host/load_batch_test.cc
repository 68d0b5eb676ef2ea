#include "foveal/ops/load_batch.h"

#include "cuda_on_host/compare.h"

namespace foveal::test {
namespace {

LoadBatchOptions random_options(Random& random, const std::vector<Tensor>& frames) {
  LoadBatchOptions options{.height = random.integer(1, 24), .width = random.integer(1, 24)};
  const int geometry = random.integer(0, 3);
  if (geometry == 0) options.crops.emplace();
  if (geometry == 1) options.resize_shorter = random.integer(8, 30);
  options.letterbox = geometry == 2;
  options.flips.emplace();
  for (const Tensor& frame : frames) {
    options.flips->push_back(random.coin());
    if (!options.crops) continue;
    const int top = random.integer(0, static_cast<int>(frame.size(0)) - 1);
    const int left = random.integer(0, static_cast<int>(frame.size(1)) - 1);
    // One in eight sticks out, and fails.
    const int excess = random.integer(0, 7) == 0 ? 1 : 0;
    options.crops->push_back({top, left, frame.size(0) - top + excess, frame.size(1) - left});
  }
  options.color = random.choice({Color::kRgb, Color::kRgb, Color::kGray});
  options.interpolation = random.choice(
      {ResizeMode::kNearest, ResizeMode::kBilinear, ResizeMode::kBicubic, ResizeMode::kLanczos});
  options.pass_order = random.choice({PassOrder::kHorizontalFirst, PassOrder::kPillow13});
  options.dtype =
      random.choice({DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kUInt8});
  if (options.dtype != DType::kUInt8) {
    options.mean = {{0.45F}};
    options.std = {{0.22F}};
  }
  options.output_layout = random.choice({Layout::kChannelsFirst, Layout::kChannelsLast});
  options.on_error = OnError::kRecord;
  return options;
}

TEST(CudaLoadBatch, EqualsTheCpuBitForBit) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    std::vector<Tensor> frames;
    std::vector<BatchSource> on_cpu;
    std::vector<BatchSource> on_gpu;
    for (int count = random.integer(1, 3); count > 0; --count) {
      const Shape planar = {random.choice({1, 3, 3, 4}), random.integer(1, 70),
                            random.integer(1, 70)};
      const Tensor planes = random.tensor(planar, DType::kUInt8, 0, 256);
      const Tensor frame(planes.permute({1, 2, 0}), planes.owner());
      frames.push_back(random.coin() ? frame : contiguous(frame));
      on_cpu.emplace_back(TensorView(frames.back()));
      on_gpu.emplace_back(TensorView(on(kGpu, frames.back())));
    }
    const LoadBatchOptions options = random_options(random, frames);
    cuda::run_backwards = random.coin();
    const Batch expected = load_batch(on_cpu, options);
    const Batch actual = load_batch(on_gpu, options);
    ASSERT_TRUE(is_near(actual.images, expected.images, 0));
    ASSERT_TRUE(is_near(actual.transforms, expected.transforms, 0));
  }
}

TEST(CudaLoadBatch, RefusesToBeCaptured) {
  const Tensor frame = Random().tensor({4, 4, 3}, DType::kUInt8, 0, 256);
  const std::vector<BatchSource> sources = {TensorView(on(kGpu, frame))};
  cuda::is_capturing_graph = true;
  EXPECT_EQ(error_from(ErrorCode::kDevice, [&] { load_batch(sources, {.height = 2, .width = 2}); }),
            "load_batch: cannot be captured in a CUDA graph");
  cuda::is_capturing_graph = false;
}

}  // namespace
}  // namespace foveal::test
