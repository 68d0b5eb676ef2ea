#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "foveal/ops/contiguous.h"
#include "foveal/ops/strided_slice.h"
#include "foveal/registry.h"
#include "support/guarded_buffer.h"
#include "support/helpers.h"

namespace foveal::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void append_elements(const TensorView& view, int axis, const std::uint8_t* at,
                     std::vector<std::uint8_t>& bytes) {
  if (axis == view.rank()) {
    bytes.insert(bytes.end(), at, at + size_of(view.dtype()));
    return;
  }
  for (std::int64_t i = 0; i < view.size(axis); ++i) {
    append_elements(view, axis + 1, at + i * view.byte_strides()[axis], bytes);
  }
}

// Copies a view of random bytes between guard pages, and returns the kernel's name.
template <class MakeView>
std::string_view expect_copy(const Shape& shape, std::uint32_t element_bytes, GuardSide side,
                             const MakeView& make_view) {
  const DType dtype = opaque_dtype(element_bytes);
  const GuardedBuffer<std::uint8_t> source(Spec{shape, dtype}.max_bytes().value(), side);
  std::ranges::generate(source.span(),
                        std::independent_bits_engine<std::minstd_rand, 8, unsigned>());
  const TensorView view = make_view(TensorView(source.data(), dtype, shape));
  const GuardedBuffer<std::uint8_t> target(view.byte_count(), side);
  contiguous(view, MutableTensorView(target.data(), dtype, view.shape()));
  std::vector<std::uint8_t> expected;
  append_elements(view, 0, view.data<std::uint8_t>(), expected);
  EXPECT_TRUE(std::ranges::equal(expected, target.span()))
      << element_bytes << "-byte " << view.shape() << " with strides " << view.byte_strides();
  return plan_copy(view).kernel;
}

TEST(Contiguous, EveryKernelCopiesRandomViewsWithinTheirBounds) {
  on_each_simd_target([] {
    std::mt19937 random(1);
    const auto pick = [&](std::initializer_list<int> from) {
      return from.begin()[random() % from.size()];
    };
    const auto scramble = [&](const TensorView& base) {
      const auto* start = base.data<std::uint8_t>();
      Shape shape = base.shape();
      Strides strides = base.byte_strides();
      Axes<int> order;
      for (int axis = 0; axis < base.rank(); ++axis) {
        const int step = pick({1, 1, 1, 1, 1, -1, 2, 0});
        if (step < 0) start += (shape[axis] - 1) * strides[axis];
        if (step == 2) shape[axis] = (shape[axis] + 1) / 2;
        strides[axis] *= step;
        order.push_back(axis);
      }
      std::shuffle(order.begin(), order.end(), random);
      return TensorView(start, base.dtype(), shape, strides).permute(order);
    };
    std::set<std::string_view> kernels;
    for (int trial = 0; trial < 700; ++trial) {
      const Shape shape{pick({1, 1, 2, 5}), pick({1, 3, 9}), pick({2, 3, 33, 64}),
                        pick({1, 3, 4, 37})};
      const GuardSide side = trial % 2 == 0 ? GuardSide::kStart : GuardSide::kEnd;
      kernels.insert(expect_copy(shape, pick({1, 1, 2, 3, 4, 8, 16}), side, scramble));
    }
    EXPECT_THAT(kernels, ElementsAre("cells", "deinterleave", "fill", "gather", "interleave",
                                     "permute", "rows", "shuffle", "transpose"));
  });
}

TEST(Contiguous, LongRowsAreMirroredWithinTheirBounds) {
  on_each_simd_target([] {
    for (const int axis : {1, 2}) {
      const auto reversed = [=](const TensorView& base) {
        Strides strides = base.byte_strides();
        const auto* last = base.data<std::uint8_t>() + (base.size(axis) - 1) * strides[axis];
        strides[axis] *= -1;
        return TensorView(last, base.dtype(), base.shape(), strides);
      };
      for (const GuardSide side : {GuardSide::kStart, GuardSide::kEnd}) {
        for (const int bytes : {1, 4})
          EXPECT_EQ(expect_copy({2, 401, 3}, bytes, side, reversed), "shuffle");
      }
    }
  });
}

TEST(Contiguous, LargeTransposesGoThroughAStageOnSeveralThreads) {
  const int threads = get_num_threads();
  set_num_threads(3);
  const auto transposed = [](const TensorView& base) { return base.permute({1, 0}); };
  expect_copy({512, 1024}, 1, GuardSide::kEnd, transposed);
  expect_copy({2048, 4099}, 1, GuardSide::kEnd, transposed);
  expect_copy({731, 729}, 16, GuardSide::kEnd, transposed);
  set_num_threads(threads);
}

TEST(StridedSlice, TakesAnIndexAnEllipsisAndAReversal) {
  std::vector<int> elements(12);
  std::iota(elements.begin(), elements.end(), 0);
  const StridedSliceOptions options{.begin = {1, 0, 0},
                                    .end = {0, 0, 0},
                                    .strides = SliceIndices{1, 1, -1},
                                    .begin_mask = 0b100,
                                    .end_mask = 0b100,
                                    .ellipsis_mask = 0b010,
                                    .shrink_axis_mask = 0b001};
  const TensorView x(elements.data(), {2, 2, 3});
  const Tensor slice = strided_slice(x, options);
  EXPECT_EQ(slice.shape(), Shape({2, 3}));
  EXPECT_THAT(values<int>(slice), ElementsAre(8, 7, 6, 11, 10, 9));
  EXPECT_EQ(strided_slice_view(x, options).data(), &elements[8]);

  const auto match = match_strided_slice(x.shape(), {2, 3}, {3, -1}, 8);
  EXPECT_EQ(values<int>(strided_slice(x, match.value())), values<int>(slice));
}

TEST(StridedSlice, TheLimitsOfInt64DoNotOverflow) {
  constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
  constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();
  const int elements[] = {1, 2, 3};
  const TensorView x(elements, {3});
  EXPECT_THAT(values<int>(strided_slice(x, {{kMax}, {kMin}, SliceIndices{kMin}})), ElementsAre(3));
  EXPECT_THAT(values<int>(strided_slice(x, {{kMin}, {kMax}, SliceIndices{kMax}})), ElementsAre(1));
  EXPECT_EQ(infer_strided_slice({{Dim()}}, {{kMax}, {kMin}, SliceIndices{-1}}).shape[0], Dim());
}

TEST(StridedSlice, OnlyInferenceTakesUnknownIndices) {
  const StridedSliceOptions options{.begin = {std::nullopt}, .end = SliceIndices::unknown()};
  const Spec specs[] = {{{2, Dim(1, 8)}}};
  EXPECT_EQ(infer("strided_slice", specs, options).shape, DynamicShape({Dim(0, 2), Dim(1, 8)}));

  const int elements[] = {1, 2};
  for (const std::uint64_t shrunk : {0, 1}) {
    StridedSliceOptions unknown = options;
    unknown.shrink_axis_mask = shrunk;
    const auto run = [&] { strided_slice(TensorView(elements, {2}), unknown); };
    EXPECT_THAT(error_from(ErrorCode::kInvalidArgument, run), HasSubstr("must be known to run"));
  }
}

}  // namespace
}  // namespace foveal::test
