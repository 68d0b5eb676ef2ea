#include "foveal/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "foveal/ops/load_batch.h"
#include "image/normalize.h"
#include "resample/resize_filter.h"
#include "support/guarded_buffer.h"
#include "support/helpers.h"
#include "support/plain_resize.h"

namespace foveal::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class RandomImages : public ::testing::Test {
 protected:
  std::int64_t side() { return 1 + static_cast<std::int64_t>(random_() % (2U << random_() % 7)); }
  void scramble(std::span<std::uint8_t> pixels) {
    std::ranges::generate(pixels, [&] { return static_cast<std::uint8_t>(random_()); });
  }

 private:
  std::mt19937 random_{0};
};

TEST_F(RandomImages, ResizeAndLoadBatchEqualThePlainPassesInsideGuardPages) {
  on_each_simd_target([&] {
    for (int round = 0; round < 90; ++round) {
      const auto mode = static_cast<ResizeMode>(1 + round % 3);
      const auto guard = round % 2 == 0 ? GuardSide::kStart : GuardSide::kEnd;
      const Shape from{side(), side(), 3};
      const Shape to{1, side(), side(), 3};
      const GuardedBuffer<std::uint8_t> pixels(from[0] * from[1] * 3, guard);
      const GuardedBuffer<std::uint8_t> out(to[1] * to[2] * 3, guard);
      scramble(pixels.span());
      const Pixels narrow = plain_pass(pixels.span(), mode, from[1], to[2], 3);
      const Pixels expected = plain_pass(narrow, mode, from[0], to[1], to[2] * 3);

      const Tensor resized =
          resize({pixels.data(), {1, from[0], from[1], 3}},
                 {.height = to[1], .width = to[2], .mode = mode, .layout = Layout::kChannelsLast},
                 MutableTensorView(out.data(), to));
      ASSERT_EQ(values<std::uint8_t>(resized), expected) << from << " to " << to;

      const BatchSource frames[] = {TensorView(pixels.data(), from)};
      const Batch batch = load_batch(frames, {.height = to[1],
                                              .width = to[2],
                                              .interpolation = mode,
                                              .mean = {{0.25F}},
                                              .std = {{0.3F}}});
      const image::Normalization format{.mean = {0.25F}, .std = {0.3F}};
      std::vector<float> planes(expected.size());
      for (std::size_t i = 0; i < expected.size(); ++i) {
        planes[i % 3 * (expected.size() / 3) + i / 3] = format.normalize(expected[i], 0);
      }
      ASSERT_EQ(values<float>(batch.images), planes) << from << " to " << to;
    }
  });
}

TEST(LoadBatch, OneLargeFrameCanBeInterrupted) {
  const std::vector<std::uint8_t> pixels(2000 * 8 * 3);
  const TensorView tall(pixels.data(), {2000, 8, 3});
  const TensorView dot(pixels.data(), {1, 1, 3});
  // Read in place, converted, and enlarged.
  for (const auto& [frame, color, height] :
       {std::tuple(tall, Color::kRgb, 4), {tall, Color::kGray, 4}, {dot, Color::kRgb, 2000}}) {
    int polls = 0;
    const Context context{.interrupted = [&] { return ++polls > 10; }};
    const std::vector<BatchSource> sources = {frame};
    const LoadBatchOptions options{.height = height, .width = 4, .color = color};
    EXPECT_THAT(
        error_from(ErrorCode::kInterrupted, [&] { load_batch(sources, options, {}, context); }),
        ::testing::HasSubstr("load_batch"));
  }
}

TEST_F(RandomImages, BackwardIsTheTransposeOfForward) {
  const auto noise = [&](const Shape& shape) {
    Tensor tensor = Tensor::uninitialized(shape, DType::kFloat64);
    std::generate_n(tensor.data<double>(), tensor.element_count(), [&] { return side(); });
    return tensor;
  };
  const auto dot = [](const Tensor& a, const Tensor& b) {
    return std::inner_product(a.data<double>(), a.data<double>() + a.element_count(),
                              b.data<double>(), 0.0);
  };
  on_each_simd_target([&] {
    for (int round = 0; round < 60; ++round) {
      const Tensor image = noise({2, 3, side(), side()});
      const Tensor grad = noise({2, 3, side(), side()});
      ResizeOptions options{grad.size(2), grad.size(3), static_cast<ResizeMode>(round % 3),
                            round % 2 == 0};
      const double forward = dot(resize(image, options), grad);
      options.height = image.size(2);
      options.width = image.size(3);
      EXPECT_NEAR(dot(resize_backward(grad, options), image), forward, 1e-11 * forward);
    }
  });
}

TEST(Resize, RoundsUnantialiasedBytesHalfToEven) {
  Pixels ramp(200);
  std::iota(ramp.begin(), ramp.end(), 0);
  on_each_simd_target([&] {
    const Tensor halved =
        resize({ramp.data(), {1, 1, 1, 200}}, {.height = 1, .width = 100, .antialias = false});
    for (int i = 0; i < 100; ++i) ASSERT_EQ(halved.data<std::uint8_t>()[i], 2 * i);
  });
}

TEST(LoadBatch, RecordsOrThrowsAFailure) {
  const Pixels white(12, 255);
  const BatchSource sources[] = {ImageSource("no such file.jpg"),
                                 TensorView(white.data(), {2, 2, 3})};
  LoadBatchOptions options{.height = 1, .width = 1, .color = Color::kGray};
  EXPECT_THAT(error_from(ErrorCode::kFileNotFound, [&] { load_batch(sources, options); }),
              HasSubstr("load_batch: sources[0] 'no such file.jpg'"));

  options.on_error = OnError::kRecord;
  const Batch batch = load_batch(sources, options);
  EXPECT_THAT(values<float>(batch.images), ElementsAre(0, 1));
  EXPECT_EQ(batch.errors.at(0).code(), ErrorCode::kFileNotFound);
  const std::vector<double> transforms = values<double>(batch.transforms);
  EXPECT_THAT(std::vector(transforms.begin(), transforms.begin() + 6), Each(::testing::IsNan()));
  EXPECT_THAT(std::vector(transforms.begin() + 6, transforms.end()), ElementsAre(2, 0, 0, 0, 2, 0));
}

TEST(LoadBatch, HandsOtherFormatsToTheCaller) {
  const Pixels other{'P', '5', ' ', '1'};
  const BatchSource sources[] = {ImageSource(other)};
  LoadBatchOptions options{.height = 1, .width = 1, .dtype = DType::kUInt8};
  EXPECT_THAT(error_from(ErrorCode::kDecode, [&] { load_batch(sources, options); }),
              HasSubstr("sources[0]"));
  std::uint8_t grey = 77;
  options.decode_other = [&](std::int64_t) { return Tensor({&grey, {1, 1, 1}}, nullptr); };
  EXPECT_THAT(values<std::uint8_t>(load_batch(sources, options).images), ElementsAre(77, 77, 77));
}

TEST(LoadBatch, AnInterruptionIsNotRecordedAsABadImage) {
  const BatchSource sources[] = {ImageSource("no such file.jpg")};
  const LoadBatchOptions options{.height = 1, .width = 1, .on_error = OnError::kRecord};
  const Context context{.interrupted = [] { return true; }};
  EXPECT_EQ(error_from(ErrorCode::kInterrupted, [&] { load_batch(sources, options, {}, context); }),
            "load_batch: interrupted");
}

}  // namespace
}  // namespace foveal::test
