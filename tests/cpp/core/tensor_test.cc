#include "foveal/tensor.h"

#include <cmath>
#include <random>
#include <set>

#include "core/half.h"
#include "core/overlap.h"
#include "support/helpers.h"

namespace foveal {
namespace {

using test::error_from;
using ::testing::HasSubstr;

TEST(TensorView, KnowsItsOrderAndAlignment) {
  const float data[24] = {};
  const TensorView view(data, {2, 1, 3, 4});
  EXPECT_EQ(view.byte_strides(), Strides({48, 48, 16, 4}));
  EXPECT_TRUE(view.is_contiguous());
  EXPECT_TRUE(view.permute({1, 0, 2, 3}).is_contiguous());
  EXPECT_FALSE(view.permute({0, 1, 3, 2}).is_contiguous());
  EXPECT_TRUE(view.is_aligned());
  EXPECT_FALSE(TensorView(data, DType::kFloat32, {2}, Strides{5}).is_aligned());
}

TEST(TensorView, RefusesWhatCannotExist) {
  const float data[1] = {};
  const auto refusal = [](const auto& body) {
    return error_from(ErrorCode::kInvalidArgument, body);
  };
  EXPECT_THAT(refusal([&] { return TensorView(data, {2, -1}); }), HasSubstr("negative"));
  EXPECT_THAT(refusal([&] { return TensorView(data, Shape::filled(3, 1 << 30)); }),
              HasSubstr("2^63"));
  EXPECT_THAT(refusal([] { return TensorView(nullptr, DType::kUInt8, {1}); }), HasSubstr("null"));
  EXPECT_THAT(refusal([&] { return TensorView(data, {1, 1}).permute({0, 0}); }), HasSubstr("once"));
}

struct RandomView {
  TensorView view;
  std::multiset<std::int64_t> bytes;
};

RandomView random_view(std::mt19937& random, const std::byte* middle) {
  const auto pick = [&](int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); };
  const int element = pick(1, 4);
  const int start = pick(-40, 40);
  Shape shape;
  Strides strides;
  std::multiset<std::int64_t> bytes;
  for (int byte = 0; byte < element; ++byte) bytes.insert(start + byte);
  for (int axes = pick(0, 3); axes > 0; --axes) {
    shape.push_back(pick(1, 4));
    strides.push_back(pick(-30, 30));
    for (const std::int64_t byte : std::multiset(bytes)) {
      for (int i = 1; i < shape.back(); ++i) bytes.insert(byte + i * strides.back());
    }
  }
  return {{middle + start, opaque_dtype(element), shape, strides}, bytes};
}

TEST(Overlap, AgreesWithListingTheBytes) {
  const std::byte memory[1024] = {};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const RandomView a = random_view(random, memory + 512);
    const RandomView b = random_view(random, memory + 512);
    bool shared = false;
    bool repeated = false;
    for (const std::int64_t byte : a.bytes) {
      shared |= b.bytes.contains(byte);
      repeated |= a.bytes.count(byte) > 1;
    }
    ASSERT_EQ(may_overlap(a.view, b.view), shared) << trial;
    ASSERT_EQ(may_overlap_itself(a.view), repeated) << trial;
  }
}

template <class Half>
void check_rounding(std::uint16_t infinity) {
  const auto value_of = [](int bits) {
    return static_cast<float>(bits_as<Half>(static_cast<std::uint16_t>(bits)));
  };
  for (int bits = 0; bits + 1 < infinity; ++bits) {
    const float tie = value_of(bits) + (value_of(bits + 1) - value_of(bits)) / 2;
    ASSERT_EQ(Half(-value_of(bits)).bits, bits | 0x8000);
    ASSERT_EQ(Half(tie).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(Half(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(Half(std::numeric_limits<float>::max()).bits, infinity);
  EXPECT_EQ(value_of(infinity), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(Half, RoundsEveryTieToEven) {
  EXPECT_EQ(Float16(1.0F).bits, 0x3C00);
  EXPECT_EQ(Float16(0x1p-24F).bits, 1);
  EXPECT_EQ(BFloat16(1.0F).bits, 0x3F80);
  check_rounding<Float16>(0x7C00);
  check_rounding<BFloat16>(0x7F80);
}

}  // namespace
}  // namespace foveal
