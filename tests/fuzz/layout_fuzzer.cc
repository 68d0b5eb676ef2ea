// Slice specifications, view descriptions and inference, each against a plain element-wise copy.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "draw.h"
#include "foveal/error.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/strided_slice.h"
#include "require.h"

namespace foveal::test {
namespace {

constexpr std::int64_t kMaxElements = 20'000;

Shape draw_shape(Input& input, int longest) {
  Shape shape;
  std::int64_t room = kMaxElements;
  for (int rank = input.ConsumeIntegralInRange(0, kMaxRank); rank > 0; --rank) {
    shape.push_back(
        input.ConsumeIntegralInRange<std::int64_t>(0, std::min<std::int64_t>(longest, room)));
    room /= std::max<std::int64_t>(shape.back(), 1);
  }
  return shape;
}

// Each element's offset, in C order.
std::vector<std::int64_t> offsets_of(const Shape& shape, const Strides& strides) {
  std::vector<std::int64_t> offsets = {0};
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> finer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

// The source's memory ends where its elements do, so the sanitizer sees any read outside.
void copy_a_view(Input& input) {
  draw_simd_target(input);
  const auto bytes = input.PickValueInArray<std::uint32_t>({1, 1, 2, 3, 4, 8, 12, 16, 70});
  const Shape shape = draw_shape(input, 200);
  Strides strides;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int other = input.ConsumeIntegralInRange(0, shape.size());
    const std::int64_t unit = other < shape.size() ? bytes * shape[other] : bytes;
    const auto factor = input.ConsumeIntegralInRange(-4, 5);
    strides.push_back(factor == 5 ? input.ConsumeIntegral<std::int8_t>() : factor * unit);
  }
  const std::vector<std::int64_t> offsets = offsets_of(shape, strides);
  if (offsets.empty()) return;
  const auto [low, high] = std::ranges::minmax(offsets);
  if (high - low > 200'000) return;
  std::vector<std::uint8_t> memory(static_cast<std::size_t>(high - low) + bytes);
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<std::uint8_t>(i % 251);
  const std::uint8_t* start = memory.data() - low;
  const Tensor copy = contiguous(TensorView(start, opaque_dtype(bytes), shape, strides));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    require(std::memcmp(copy.data<std::uint8_t>() + i * bytes, start + offsets[i], bytes) == 0,
            "a copy has the view's elements");
  }
}

SliceIndices draw_indices(Input& input, int count) {
  std::vector<std::int64_t> values(static_cast<std::size_t>(count));
  std::ranges::generate(values, [&] { return draw_integer(input); });
  return SliceIndices(values);
}

SliceIndices forget_some(Input& input, const SliceIndices& indices) {
  if (input.ConsumeBool()) {
    return SliceIndices::unknown(input.ConsumeBool() ? indices.length() : Dim());
  }
  std::vector<SliceIndices::Value> values;
  for (int entry = 0; entry < indices.length().lo; ++entry) {
    values.push_back(input.ConsumeBool() ? std::nullopt : indices[entry]);
  }
  return SliceIndices(values);
}

// Each element holds its own offset.
Tensor numbered(const Shape& shape) {
  Tensor tensor = Tensor::uninitialized(shape, DType::kInt64);
  std::iota(tensor.data<std::int64_t>(), tensor.data<std::int64_t>() + tensor.element_count(), 0);
  return tensor;
}

bool match_is_right(const Tensor& base, const Shape& shape, const Strides& strides,
                    std::int64_t offset) {
  const auto match = match_strided_slice(base.shape(), shape, strides, offset);
  if (!match) return false;
  const Tensor slice = strided_slice(base, *match);
  require(slice.shape() == shape, "a match has the view's shape");
  if (slice.empty()) return true;
  const std::int64_t* element = slice.data<std::int64_t>();
  for (const std::int64_t expected : offsets_of(shape, strides)) {
    require(*element++ == offset + expected, "a match has the view's elements");
  }
  return true;
}

template <class Call>
auto unless_refused(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kInvalidArgument, "a bad slice is a bad argument");
    return std::nullopt;
  }
}

void take_a_slice(Input& input) {
  const Tensor base = numbered(draw_shape(input, 6));
  const int count = input.ConsumeIntegralInRange(0, 34);
  StridedSliceOptions options{draw_indices(input, count), draw_indices(input, count)};
  if (input.ConsumeBool()) options.strides = draw_indices(input, count);
  for (std::uint64_t* mask : {&options.begin_mask, &options.end_mask, &options.ellipsis_mask,
                              &options.new_axis_mask, &options.shrink_axis_mask}) {
    *mask = static_cast<std::uint64_t>(draw_integer(input));
  }
  StridedSliceOptions vague = options;
  vague.begin = forget_some(input, options.begin);
  vague.end = forget_some(input, options.end);
  if (options.strides) vague.strides = forget_some(input, *options.strides);

  const Spec wide{widen(input, base.shape()), base.dtype()};
  const auto inferred = unless_refused([&] { return infer_strided_slice(wide, vague); });
  const auto view = unless_refused([&] { return strided_slice_view(base, options); });
  if (!view) return;
  require(inferred && inferred->shape.contains(view->shape()), "inference is sound");
  Strides strides;
  for (int axis = 0; axis < view->rank(); ++axis) strides.push_back(view->stride(axis));
  const std::int64_t offset = view->data<std::int64_t>() - base.data<std::int64_t>();
  require(match_is_right(base, view->shape(), strides, offset), "every slice is matched");
}

void match_a_description(Input& input) {
  const Tensor base = numbered(draw_shape(input, 6));
  const Shape shape = draw_shape(input, 4);
  Strides strides = shape;
  std::ranges::generate(strides, [&] { return draw_integer(input); });
  match_is_right(base, shape, strides, draw_integer(input));
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace foveal::test;
  Input input(data, size);
  input.PickValueInArray({copy_a_view, take_a_slice, match_a_description})(input);
  return 0;
}
