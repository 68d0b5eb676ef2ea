#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "boxes/box.h"
#include "boxes/ranking.h"
#include "foveal/ops/decode_detections.h"
#include "foveal/ops/nms.h"
#include "foveal/ops/onnx_nms.h"
#include "foveal/ops/roi_align.h"
#include "foveal/ops/roi_pool.h"
#include "support/guarded_buffer.h"
#include "support/helpers.h"
#include "support/metered_allocator.h"

namespace foveal::test {
namespace {

using ::testing::ElementsAre;

// Seeded whole numbers from 0 up to `limit`, next to an inaccessible page.
class Random : public GuardedBuffer<float> {
 public:
  Random(const Shape& shape, int limit)
      : GuardedBuffer(static_cast<std::size_t>(DynamicShape(shape).element_count().lo)),
        shape_(shape) {
    std::mt19937 engine(static_cast<unsigned>(span().size()));
    for (float& value : span()) value = static_cast<float>(engine() % static_cast<unsigned>(limit));
  }

  TensorView view() const { return {data(), shape_}; }

 private:
  Shape shape_;
};

struct Scene {
  Scene(std::int64_t count, int side) : corners({count, 4}, side), scores({count}, 1000) {
    for (std::int64_t i = 0; i < count; ++i) {
      boxes::Box<float>& b = box(i);
      b = {b.x1, b.y1, b.x1 + std::fmod(b.x2, 40.0F), b.y1 + std::fmod(b.y2, 40.0F)};
    }
  }

  boxes::Box<float>& box(std::int64_t i) const {
    return reinterpret_cast<boxes::Box<float>*>(corners.data())[i];
  }

  Random corners;
  Random scores;
};

// It uses the scalar comparisons that the CUDA kernels do, and so ties them to the vector ones.
std::vector<std::int64_t> plain_nms(const Scene& scene, double threshold) {
  const std::span<float> scores = scene.scores.span();
  std::vector<std::int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return scores[a] > scores[b]; });
  std::vector<std::int64_t> kept;
  for (const std::int64_t i : order) {
    const auto beats = [&](auto k) {
      return boxes::overlaps(scene.box(k), scene.box(i), boxes::iou_limit<float>(threshold));
    };
    if (std::none_of(kept.begin(), kept.end(), beats)) kept.push_back(i);
  }
  return kept;
}

double dot(const TensorView& a, const TensorView& b) {
  return std::inner_product(a.data<float>(), a.data<float>() + a.element_count(), b.data<float>(),
                            0.0);
}

TEST(Nms, EqualsThePlainLoop) {
  for (const std::int64_t count : {0, 1, 7, 200, 1024, 1025, 4000}) {
    for (const double threshold : {-1.0, 0.0, 0.1, 0.5}) {
      Scene scene(count, 150);
      if (count > 100) scene.box(5) = {NAN, 0, 1, 1};
      if (count > 100) scene.box(6) = {-3e38F, 0, 3e38F, 1};
      if (count > 100) scene.box(7) = {1e30F, 0, 2e30F, 1};
      const std::vector<std::int64_t> expected = plain_nms(scene, threshold);
      on_each_simd_target([&] {
        const Tensor kept = nms(scene.corners.view(), scene.scores.view(), {threshold});
        EXPECT_EQ(values<std::int64_t>(kept), expected) << count << " boxes at " << threshold;
      });
    }
  }
}

TEST(Nms, NeedsAtMostFourTimesItsInputsInScratch) {
  constexpr std::int64_t kCount = 66'000;  // Just past a power of 2, where the grid is largest.
  for (const int side : {3, 4000}) {
    const Scene scene(kCount, side);
    MeteredAllocator allocator;
    nms(scene.corners.view(), scene.scores.view(), {}, {.allocator = &allocator});
    EXPECT_GT(allocator.peak(), 0U);
    EXPECT_LE(allocator.peak(), 4 * kCount * 5 * sizeof(float));
  }
}

TEST(Nms, EqualsThePlainLoopInCrowds) {
  for (const int side : {2, 20, 60}) {
    Scene scene(2500, side);
    for (std::int64_t i = 0; i < 2500; ++i) {
      scene.box(i).x2 += 10;
      scene.box(i).y2 += 10;
    }
    for (const double threshold : {0.0, 0.3, 0.8}) {
      const Tensor kept = nms(scene.corners.view(), scene.scores.view(), {threshold});
      EXPECT_EQ(values<std::int64_t>(kept), plain_nms(scene, threshold))
          << side << ' ' << threshold;
    }
  }
}

TEST(SortByKey, EqualsTheStandardSort) {
  std::mt19937 engine(1);
  for (const std::uint32_t count : {33U, 5000U, 20'000U, 70'000U}) {
    for (const int bits : {0, 3, 12, 32}) {
      for (const bool has_outlier : {false, true}) {
        std::vector<KeyedIndex> ranks(count);
        for (std::uint32_t i = 0; i < count; ++i) {
          ranks[i] =
              keyed_index(static_cast<std::uint32_t>(std::uint64_t{engine()} >> (32 - bits)), i);
        }
        if (has_outlier) ranks[7] = keyed_index(~0U, 7);
        std::vector<KeyedIndex> expected = ranks;
        std::sort(expected.begin(), expected.end());
        sort_by_key(ranks, {});
        EXPECT_TRUE(ranks == expected) << count << " keys of " << bits << " bits";
      }
    }
  }
}

TEST(DecodeDetections, NeedsLittleScratchWhenEveryClassIsACandidate) {
  const Random head({1, 84, 4000}, 100);
  for (const std::optional<std::int64_t> max_output : {std::optional<std::int64_t>(300), {}}) {
    MeteredAllocator allocator;
    const std::vector<Tensor> images = decode_detections(head.view(),
                                                         {.score_threshold = -1,
                                                          .iou_threshold = 0.05,
                                                          .max_output = max_output,
                                                          .multi_label = true},
                                                         {.allocator = &allocator});
    // Half of the bound is left for what is not taken from the allocator.
    EXPECT_LE(allocator.peak(), 2U * (head.view().byte_count() + images[0].byte_count()));
  }
}

TEST(Nms, CanBeInterrupted) {
  const Scene scene(20'000, 4000);
  EXPECT_EQ(error_from(ErrorCode::kInterrupted,
                       [&] {
                         nms(scene.corners.view(), scene.scores.view(), {},
                             {.interrupted = [] { return true; }});
                       }),
            "nms: interrupted");
}

TEST(Nms, TheVariantsTellClassesApart) {
  const float corners[] = {0, 0, 10, 10, 1, 1, 11, 11, 0, 0, 10, 9};
  const float scores[] = {0.5F, 0.9F, 0.7F, 0.9F, 0.1F, 0.1F};
  const std::int32_t classes[] = {4, -4, 4};
  EXPECT_THAT(values<std::int64_t>(batched_nms({corners, {3, 4}}, {scores, {3}}, {classes, {3}})),
              ElementsAre(1, 2));
  EXPECT_THAT(values<std::int64_t>(onnx_nms({corners, {1, 3, 4}}, {scores, {1, 2, 3}})),
              ElementsAre(0, 0, 1, 0, 1, 0));

  const float head[] = {5, 5, 5, 5, 4, 4, 2, 2, 0.5F, 0, 0, 0.75F};
  const std::vector<Tensor> images = decode_detections({head, {1, 6, 2}});
  ASSERT_EQ(images.size(), 1U);
  EXPECT_THAT(values<float>(images[0]), ElementsAre(3, 4, 7, 6, 0.75F, 1, 3, 4, 7, 6, 0.5F, 0));
}

// For a linear map f, dot(f(x), g) equals dot(x, backward(g)). Pooling is one at a given argmax.
TEST(Roi, BackwardIsTheAdjointOfForward) {
  for (const std::int64_t channels : {1, 3, 8, 21, 32}) {
    for (const std::int64_t count : {1, 50}) {
      for (const Layout layout : {Layout::kChannelsFirst, Layout::kChannelsLast}) {
        const bool first = layout == Layout::kChannelsFirst;
        const Shape shape = first ? Shape{2, channels, 19, 23} : Shape{2, 19, 23, channels};
        const Random input(shape, 9);
        const Random grad(first ? Shape{count, channels, 3, 5} : Shape{count, 3, 5, channels}, 9);
        const Random boxes({count, 5}, 30);
        for (std::int64_t i = 0; i < count; ++i) boxes.data()[5 * i] = static_cast<float>(i % 2);
        std::copy_n(std::array{1.0F, 13.0F, 11.0F, 25.0F, 21.0F}.data(), 5, boxes.data());

        on_each_simd_target([&] {
          const RoiAlignOptions align{.output_size = {3, 5}, .aligned = true, .layout = layout};
          const double forward = dot(roi_align(input.view(), boxes.view(), align), grad.view());
          const Tensor spread = roi_align_backward(grad.view(), boxes.view(), {shape, align});
          EXPECT_GT(forward, 0);
          EXPECT_NEAR(dot(input.view(), spread), forward, 1e-6 * forward);

          const RoiPoolOptions pool{.output_size = {3, 5}, .layout = layout};
          const RoiPoolResult pooled = roi_pool_with_argmax(input.view(), boxes.view(), pool);
          const Tensor routed =
              roi_pool_backward(grad.view(), boxes.view(), pooled.argmax, {shape, pool});
          EXPECT_EQ(dot(input.view(), routed), dot(pooled.values, grad.view()));
          EXPECT_EQ(values<float>(roi_pool(input.view(), boxes.view(), pool)),
                    values<float>(pooled.values));
        });
      }
    }
  }
}

TEST(Roi, AlignInterpolatesARamp) {
  const float ramp[] = {0, 1, 2, 3, 10, 11, 12, 13};
  const float box[] = {0, 0, 0, 2, 1};
  const Tensor bins = roi_align({ramp, {1, 1, 2, 4}}, {box, {1, 5}}, {.output_size = {1, 2}});
  EXPECT_THAT(values<float>(bins), ElementsAre(5.5F, 6.5F));
}

}  // namespace
}  // namespace foveal::test
