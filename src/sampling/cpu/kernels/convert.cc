#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/convert.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

template <class From, class To>
void convert(const void* from, void* to, std::int64_t count) {
  const Tag<float> d;
  for (std::int64_t i = 0; i < count; i += kLanes<float>) {
    const Vec<float> values = load_first(d, static_cast<const From*>(from) + i, count - i);
    store_first(values, d, static_cast<To*>(to) + i, count - i);
  }
}

}  // namespace

auto pick_convert(DType from, DType to) {
  if (from == DType::kFloat16) return convert<Float16, float>;
  if (from == DType::kBFloat16) return convert<BFloat16, float>;
  return to == DType::kFloat16 ? convert<float, Float16> : convert<float, BFloat16>;
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

void convert_floats(const void* from, DType from_dtype, void* to, DType to_dtype,
                    std::int64_t count) {
  FOVEAL_DISPATCH(pick_convert)(from_dtype, to_dtype)(from, to, count);
}

}  // namespace foveal::sampling
#endif
