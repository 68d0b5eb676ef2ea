#include "torch/bounds_check.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace foveal::python {
namespace {

constexpr std::int64_t kElementsPerTask = 1 << 16;
constexpr std::int64_t kElementsPerWorker = 1 << 18;

struct Axis {
  std::int64_t size;
  std::int64_t byte_stride;
};

// The axes in memory order, innermost first, merged where they can be and without repeats. A
// permuted or broadcast grid is then one run.
Axes<Axis> memory_axes(const TensorView& view) {
  Axes<Axis> sorted;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Axis next{view.size(axis), view.byte_strides()[axis]};
    if (next.size == 1 || next.byte_stride == 0) continue;
    sorted.push_back(next);
    for (int at = sorted.size() - 1; at > 0 && next.byte_stride < sorted[at - 1].byte_stride;
         --at) {
      std::swap(sorted[at], sorted[at - 1]);
    }
  }
  Axes<Axis> merged;
  merged.push_back(sorted.size() > 0 ? sorted[0] : Axis{1, 0});
  for (int axis = 1; axis < sorted.size(); ++axis) {
    Axis& inner = merged[merged.size() - 1];
    if (sorted[axis].byte_stride == inner.size * inner.byte_stride) {
      inner.size *= sorted[axis].size;
    } else {
      merged.push_back(sorted[axis]);
    }
  }
  return merged;
}

// Without their sign, floats are ordered as their bits are, and infinity and NaN come last. So one
// integer subtraction tests an element of any float type, and compilers vectorise the loop.
template <class Bits>
bool is_run_bounded(const std::byte* data, Axis run, Bits limit) {
  Bits shortfalls = 0;
  const auto test = [&](const std::byte* element) {
    Bits bits;
    std::memcpy(&bits, element, sizeof bits);
    shortfalls |= static_cast<Bits>(limit - (bits & std::numeric_limits<Bits>::max()));
  };
  if (run.byte_stride == sizeof(Bits)) {
    for (std::int64_t i = 0; i < run.size; ++i) test(data + i * sizeof(Bits));
  } else {
    for (std::int64_t i = 0; i < run.size; ++i) test(data + i * run.byte_stride);
  }
  return shortfalls >= 0;
}

// For the elements from `begin` to `end` in memory order.
template <class Bits>
bool is_range_bounded(const std::byte* data, const Axes<Axis>& axes, std::int64_t begin,
                      std::int64_t end, Bits limit) {
  std::int64_t index[kMaxRank] = {};
  std::int64_t rest = begin;
  for (int axis = 0; axis < axes.size(); ++axis) {
    index[axis] = rest % axes[axis].size;
    rest /= axes[axis].size;
    data += index[axis] * axes[axis].byte_stride;
  }
  while (true) {
    const std::int64_t count = std::min(axes[0].size - index[0], end - begin);
    if (!is_run_bounded(data, {count, axes[0].byte_stride}, limit)) return false;
    begin += count;
    if (begin == end) return true;
    int axis = 0;
    do {
      data -= index[axis] * axes[axis].byte_stride;
      index[axis++] = 0;
    } while (index[axis] + 1 == axes[axis].size);
    ++index[axis];
    data += axes[axis].byte_stride;
  }
}

template <class Bits>
bool are_bits_bounded(const TensorView& values, Bits limit, Executor& executor) {
  const Axes<Axis> axes = memory_axes(values);
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> bounded = true;
  const auto work = [&] {
    while (bounded) {
      const std::int64_t begin = next.fetch_add(kElementsPerTask);
      if (begin >= count) return;
      const std::int64_t end = std::min(count, begin + kElementsPerTask);
      if (!is_range_bounded(values.data<std::byte>(), axes, begin, end, limit)) bounded = false;
    }
  };
  const std::int64_t deserved = count / kElementsPerWorker;
  if (deserved < 2) {
    work();
  } else {
    executor.run(static_cast<int>(std::min<std::int64_t>(deserved, executor.concurrency())), work);
  }
  return bounded;
}

// For a limit of at least 1. float16 has 13 fewer fraction bits than float32, and 112 less bias.
std::int16_t float16_bits(float limit) {
  const auto bits = std::bit_cast<std::int32_t>(std::min(limit, 65504.0F));
  return static_cast<std::int16_t>((bits >> 13) - (112 << 10));
}

}  // namespace

bool is_bounded(const TensorView& values, double limit, Executor& executor) {
  if (values.empty()) return true;
  const auto single = static_cast<float>(limit);
  const auto single_bits = std::bit_cast<std::int32_t>(single);
  switch (values.dtype()) {
    case DType::kFloat16:
      return are_bits_bounded(values, float16_bits(single), executor);
    case DType::kBFloat16:
      return are_bits_bounded(values, static_cast<std::int16_t>(single_bits >> 16), executor);
    case DType::kFloat32:
      return are_bits_bounded(values, single_bits, executor);
    case DType::kFloat64:
      return are_bits_bounded(values, std::bit_cast<std::int64_t>(limit), executor);
    default:
      return false;
  }
}

}  // namespace foveal::python
