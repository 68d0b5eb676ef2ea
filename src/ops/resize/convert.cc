#include "ops/resize/convert.h"

#include <algorithm>

#include "core/visit_dtype.h"
#include "sampling/element.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/resize/convert.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::HWY_NAMESPACE {

template <class From, class To>
void convert_samples(const From* from, To* to, std::int64_t count) {
  namespace elements = simd::HWY_NAMESPACE;
  const hwy::HWY_NAMESPACE::ScalableTag<float> d;
  const auto lanes = static_cast<std::int64_t>(Lanes(d));
  if (count < lanes) {
    for (std::int64_t i = 0; i < count; ++i) {
      to[i] = sampling::to_element<To>(sampling::to_real<float>(from[i]));
    }
    return;
  }
  // The last vector overlaps the one before it.
  for (std::int64_t next = 0; next < count; next += lanes) {
    const std::int64_t i = std::min(next, count - lanes);
    elements::store_converted(elements::load_converted(d, from + i), d, to + i);
  }
}

template <class T>
constexpr auto kWiden = convert_samples<T, float>;
template <class T>
constexpr auto kNarrow = convert_samples<float, T>;

}  // namespace foveal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal {
namespace {

template <class Body>
void visit_narrow(DType dtype, const Body& body) {
  visit_dtype<Float16, BFloat16, std::uint8_t, std::int16_t, std::uint16_t>(dtype, body);
}

}  // namespace

void widen_row(const void* from, DType dtype, float* to, std::int64_t count) {
  visit_narrow(dtype, [&]<class T>() {
    FOVEAL_DISPATCH(kWiden<T>)(static_cast<const T*>(from), to, count);
  });
}

void narrow_row(const float* from, void* to, DType dtype, std::int64_t count) {
  visit_narrow(dtype, [&]<class T>() {
    FOVEAL_DISPATCH(kNarrow<T>)(from, static_cast<T*>(to), count);
  });
}

}  // namespace foveal
#endif
