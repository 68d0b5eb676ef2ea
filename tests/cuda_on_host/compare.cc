#include "cuda_on_host/compare.h"

namespace foveal::test {
namespace {

template <class Body>
void visit_number(DType dtype, const Body& body) {
  visit_dtype<std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::int64_t, Float16,
              BFloat16, float, double>(dtype, body);
}

template <class T>
using Wide = std::conditional_t<std::is_arithmetic_v<T>, double, float>;

}  // namespace

Tensor Random::tensor(const Shape& shape, DType dtype, double lo, double hi) {
  const Tensor memory = Tensor::uninitialized(shape, dtype, kGpu);
  visit_number(dtype, [&]<class T>() {
    for (T& value : std::span(memory.data<T>(), memory.element_count())) {
      value = static_cast<T>(static_cast<Wide<T>>(real(lo, hi)));
    }
  });
  return {on({}, memory), memory.owner()};
}

std::vector<double> as_doubles(const TensorView& view) {
  const Tensor dense = contiguous(on({}, view));
  std::vector<double> result;
  visit_number(view.dtype(), [&]<class T>() {
    for (const T value : values<T>(dense)) result.push_back(static_cast<Wide<T>>(value));
  });
  return result;
}

Tensor with_channels_last(const TensorView& view) {
  const bool is_3d = view.rank() == 5;
  const TensorView last = is_3d ? view.permute({0, 2, 3, 4, 1}) : view.permute({0, 2, 3, 1});
  const Tensor memory = Tensor::uninitialized(last.shape(), last.dtype(), kGpu);
  const Tensor dense = contiguous(last, on({}, memory));
  return {is_3d ? dense.permute({0, 4, 1, 2, 3}) : dense.permute({0, 3, 1, 2}), memory.owner()};
}

double tolerance_for(const TensorView& expected) {
  if (is_integer(expected.dtype())) return 1;
  double largest = 1;
  for (const double value : as_doubles(expected)) largest = std::max(largest, std::abs(value));
  if (expected.dtype() == DType::kFloat16) return 0x1p-9 * largest;
  return (expected.dtype() == DType::kBFloat16 ? 0x1p-6 : 2e-5) * largest;
}

::testing::AssertionResult is_near(const TensorView& actual, const TensorView& expected,
                                   double tolerance) {
  if (actual.spec() != expected.spec()) {
    return ::testing::AssertionFailure() << actual.spec() << " is not " << expected.spec();
  }
  const std::vector<double> a = as_doubles(actual);
  const std::vector<double> b = as_doubles(expected);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || std::abs(a[i] - b[i]) <= tolerance) continue;
    if (std::isnan(a[i]) && std::isnan(b[i])) continue;
    return ::testing::AssertionFailure()
           << "element " << i << " of " << actual.spec() << " is " << a[i] << ", not " << b[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace foveal::test
