#include "foveal/shape.h"

#include "core/checks.h"
#include "core/fail.h"
#include "support/helpers.h"

namespace foveal {
namespace {

TEST(Dim, IntersectsAndJoins) {
  EXPECT_EQ(intersect({2, 4}, {3, 8}), Dim(3, 4));
  EXPECT_EQ(intersect({1, 2}, {5, 8}), std::nullopt);
  EXPECT_EQ(hull({1, 2}, {5, 8}), Dim(1, 8));
}

TEST(Dim, ArithmeticSaturates) {
  EXPECT_EQ(Dim(2, 3) * Dim(4, 5), Dim(8, 15));
  EXPECT_EQ(Dim() + 1, Dim(1, Dim::kUnbounded));
  EXPECT_EQ(Dim(1, std::int64_t{1} << 62) * 4, Dim(4, Dim::kUnbounded));
  EXPECT_EQ(Dim() * 0, Dim(0));
}

TEST(Spec, BoundsItsBytes) {
  EXPECT_EQ((Spec{{2, {1, 8}}, DType::kFloat32}.max_bytes()), 64);
  EXPECT_EQ((Spec{{0, Dim()}, DType::kFloat32}.max_bytes()), 0);
  EXPECT_EQ((Spec{{2, Dim()}, DType::kUInt8}.max_bytes()), std::nullopt);
  EXPECT_EQ(Spec{DynamicShape::unknown_rank()}.max_bytes(), std::nullopt);
}

TEST(DynamicShape, PrintsAsInPython) {
  EXPECT_EQ(concat(DynamicShape{2, {1, 8}, Dim(), {3, Dim::kUnbounded}}),
            "(2, (1, 8), None, (3, None))");
  EXPECT_EQ(concat(Shape{5}), "(5,)");
}

TEST(CheckShape, RefusesOnlyWhatCannotMatch) {
  const auto refusal = [](const DynamicShape& shape, const DynamicShape& expected) {
    return test::error_from(ErrorCode::kInvalidArgument,
                            [&] { check_shape("op", "grad", shape, expected); });
  };
  EXPECT_EQ(refusal({2, Dim(1, 3)}, {Dim(), 3}), "no error");
  EXPECT_EQ(refusal(DynamicShape::unknown_rank(), {2, 3}), "no error");
  EXPECT_EQ(refusal({2, 3}, DynamicShape::unknown_rank()), "no error");
  EXPECT_EQ(refusal({2, 4}, {2, 3}), "op: grad must have shape (2, 3), got (2, 4)");
  EXPECT_EQ(refusal({2, 3, 1}, {2, 3}), "op: grad must have shape (2, 3), got (2, 3, 1)");
}

TEST(Shape, RefusesASeventeenthAxis) {
  Shape shape = Shape::filled(kMaxRank, 1);
  EXPECT_EQ(test::error_from(ErrorCode::kInvalidArgument, [&] { shape.push_back(1); }),
            "shape: rank must be at most 16, got 17");
}

}  // namespace
}  // namespace foveal
