#include "layout/convert.h"

#include "core/element.h"
#include "layout/copy.h"
#include "simd/convert.h"

namespace foveal::layout {
namespace {

void convert_dense(const MutableTensorView& to, const TensorView& from) {
  const std::int64_t count = from.element_count();
  if (to.dtype() == DType::kFloat32 && size_of(from.dtype()) == 2) {
    return simd::widen_row(from.data(), from.dtype(), to.data<float>(), count);
  }
  if (from.dtype() == DType::kFloat32 && size_of(to.dtype()) == 2) {
    return simd::narrow_row(from.data<float>(), to.data(), to.dtype(), count);
  }
  visit_float_dtype(from.dtype(), [&]<class From>() {
    visit_float_dtype(to.dtype(), [&]<class To>() {
      for (std::int64_t i = 0; i < count; ++i) {
        to.data<To>()[i] = to_element<To>(to_real<RealOf<From>>(from.data<From>()[i]));
      }
    });
  });
}

}  // namespace

void copy_converted(const MutableTensorView& to, const TensorView& from, const Context& context) {
  if (to.dtype() == from.dtype()) return copy_view(to, from, context);
  const DenseView source(from, context);
  write_dense(to, context, [&](const MutableTensorView& dense) { convert_dense(dense, source); });
}

}  // namespace foveal::layout
