#include <algorithm>
#include <numeric>

#include "cuda_on_host/compare.h"

namespace foveal::test {
namespace {

struct Bytes {
  Tensor memory;
  MutableTensorView view;
};

Bytes random_bytes(Random& random, const Shape& shape, int element_bytes) {
  const DType dtype = opaque_dtype(element_bytes);
  const Tensor memory = random.tensor({*Spec{shape, dtype}.max_bytes()}, DType::kUInt8, 0, 256);
  return {memory, {memory.data(), dtype, shape}};
}

void expect_same_copy(const TensorView& view) {
  const auto bytes_of = [](const Tensor& tensor) {
    return std::string_view(tensor.data<char>(), tensor.byte_count());
  };
  const Tensor expected = contiguous(view);
  in_both_orders([&] {
    EXPECT_TRUE(bytes_of(contiguous(on(kGpu, view))) == bytes_of(expected))
        << view.spec() << " with strides " << view.byte_strides();
  });
}

// Cuts, steps, reverses or broadcasts some of the axes, and shuffles them.
MutableTensorView random_view(Random& random, const MutableTensorView& base) {
  auto* data = base.data<std::byte>();
  Shape shape = base.shape();
  Strides strides = base.byte_strides();
  Axes<int> order;
  for (int axis = 0; axis < base.rank(); ++axis) {
    order.push_back(axis);
    if (random.integer(0, 2) == 0) std::swap(order[axis], order[random.integer(0, axis)]);
    if (random.coin()) continue;
    const int start = random.integer(0, static_cast<int>(shape[axis]) - 1);
    const int step = random.choice({1, 1, 2, 3, -1, -2, 0});
    data += start * strides[axis];
    strides[axis] *= step;
    if (step != 0) shape[axis] = (step > 0 ? shape[axis] - 1 - start : start) / std::abs(step) + 1;
  }
  return MutableTensorView(data, base.dtype(), shape, strides).permute(order);
}

TEST(CudaDivisor, DividesExactly) {
  Random random;
  for (int trial = 0; trial < 20'000; ++trial) {
    const int divisor = std::max(1, random.integer(1, INT32_MAX) >> random.integer(0, 30));
    for (const int number : {0, divisor - 1, divisor, random.integer(0, INT32_MAX), INT32_MAX}) {
      std::uint32_t quotient = number;
      ASSERT_EQ(cuda::Divisor(divisor).peel(quotient), number % divisor);
      ASSERT_EQ(quotient, number / divisor);
    }
  }
}

TEST(CudaOnHostDeathTest, StopsAtWhatADeviceWouldNotForgive) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const cuda::Block block(0, 32);
  EXPECT_DEATH(block.each_thread([&](int /*thread*/) { block.barrier(); }), "inside a phase");
  block.each_thread([](int /*thread*/) {});
  EXPECT_DEATH(block.each_thread([](int /*thread*/) {}), "no barrier");
  alignas(16) const float values[8] = {};
  EXPECT_DEATH(cuda::load(reinterpret_cast<const cuda::Pack<float, 4>*>(values + 2)), "misaligned");
}

TEST(CudaCopy, TransposesWholeAndPartialTiles) {
  Random random;
  for (const int element_bytes : {1, 2, 4, 8, 16}) {
    for (const Shape& shape : {Shape{2, 144, 160}, Shape{2, 67, 131}, Shape{3, 16, 9}}) {
      expect_same_copy(random_bytes(random, shape, element_bytes).view.permute({0, 2, 1}));
      EXPECT_TRUE(last_kernel_was("TransposeTiles"));
    }
  }
}

TEST(CudaCopy, TransposesBytesInCells) {
  Random random;
  for (const Shape& shape : {Shape{16, 16}, Shape{128, 128}, Shape{272, 48}, Shape{32, 400}}) {
    const Bytes base = random_bytes(random, shape, 1);
    const MutableTensorView upside_down(base.view.data<std::byte>() + (shape[0] - 1) * shape[1],
                                        base.view.dtype(), shape, Strides{-shape[1], 1});
    for (const MutableTensorView& view : {base.view, upside_down}) {
      expect_same_copy(view.permute({1, 0}));
      EXPECT_TRUE(last_kernel_was("TransposeTilesIhLi16E"));
    }
  }
}

TEST(CudaCopy, GathersLongRowsOfOddLength) {
  Random random;
  for (const int bytes : {1, 2, 4}) {
    for (const int length : {129, 135, 137, 1399}) {
      for (const int step : {1, -1, 2, 0}) {
        // The last row ends where the allocation does.
        const int width = length * std::max(step, 1) + 2;
        const Bytes base = random_bytes(random, {2, 4, width}, bytes);
        const int first = width + (step < 0 ? width - 1 : width - 1 - (length - 1) * step);
        expect_same_copy(TensorView(base.view.data<std::byte>() + first * bytes, base.view.dtype(),
                                    {2, 3, length},
                                    Strides{4 * width * bytes, width * bytes, step * bytes}));
        EXPECT_TRUE(last_kernel_was("GatherRows"));
      }
    }
  }
}

TEST(CudaCopy, InterleavesFewChannels) {
  Random random;
  for (const int element_bytes : {1, 2, 4}) {
    for (const int channels : {2, 3, 4, 5}) {
      for (const Shape& shape : {Shape{2, 2208, channels}, Shape{2, channels, 2208}}) {
        expect_same_copy(random_bytes(random, shape, element_bytes).view.permute({0, 2, 1}));
      }
    }
  }
}

TEST(CudaCopy, CopiesRandomViews) {
  Random random;
  for (int trial = 0; trial < 400; ++trial) {
    Shape shape;
    for (int axes = random.integer(0, 4); axes > 0; --axes) {
      shape.push_back(random.choice({1, 2, 3, 4, 8, shape.size() < 2 ? 32 : 5}));
    }
    const Bytes base =
        random_bytes(random, shape, random.choice({1, 1, 2, 3, 4, 4, 8, 12, 16, 32}));
    expect_same_copy(random_view(random, base.view));
  }
}

TEST(CudaCopy, CopiesTheHighestRank) {
  Random random;
  Axes<int> reversed = Axes<int>::filled(kMaxRank, 0);
  std::iota(reversed.begin(), reversed.end(), 0);
  std::reverse(reversed.begin(), reversed.end());
  expect_same_copy(random_bytes(random, Shape::filled(kMaxRank, 2), 3).view.permute(reversed));
}

TEST(CudaCopy, LeavesTheGapsOfAStridedOutputAlone) {
  Random random;
  for (const int width : {12, 130}) {
    const Tensor source = random.tensor({20, width}, DType::kInt16, 0, 1000);
    const Tensor expected = random.tensor({20, 3 * width + 4}, DType::kInt16, 0, 1000);
    const Tensor actual = contiguous(expected);
    const auto every_third = [&](const Tensor& base) {
      return MutableTensorView(base.data<std::int16_t>() + base.size(1) - 2, base.dtype(),
                               source.shape(), Strides{2 * base.size(1), -6});
    };
    contiguous(source, every_third(expected));
    contiguous(on(kGpu, source), on(kGpu, every_third(actual)));
    EXPECT_TRUE(is_near(actual, expected, 0));
    EXPECT_EQ(last_kernel_was("GatherRows"), width > 12);
  }
}

TEST(CudaCopy, RefusesMixedDevices) {
  Random random;
  const Tensor x = random.tensor({3}, DType::kFloat32, 0, 1);
  EXPECT_EQ(error_from(ErrorCode::kInvalidArgument, [&] { contiguous(on(kGpu, x), x); }),
            "contiguous: out must be on cuda:0 with the inputs, got cpu");
}

}  // namespace
}  // namespace foveal::test
