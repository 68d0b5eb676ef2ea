#include "sampling/cpu/points.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/host_memory.h"
#include "core/visit_dtype.h"
#include "sampling/cpu/kernels/point_kernels.h"
#include "simd/width.h"

namespace foveal::sampling {

template <class T>
BorderedMaps<T>::BorderedMaps(std::string_view op, std::span<const MapSize> sizes,
                              std::int64_t channels, const Context& context)
    : sizes_(sizes), channels_(channels) {
  constexpr std::int64_t kMaxPixels = std::numeric_limits<std::int32_t>::max();
  std::int64_t count = kOutsidePixels;
  for (const MapSize size : sizes) {
    const std::int64_t pitch = saturating_add(size.width, 1);
    const std::int64_t start = count;
    count = saturating_add(count + 1, saturating_multiply(saturating_add(size.height, 2), pitch));
    if (count > kMaxPixels) {
      fail_argument(op, "an image must have at most ", kMaxPixels, " pixels with a border of one");
    }
    origins_.push_back(start + pitch + 1);
  }
  pixels_ = Scratch<T>(context, saturating_multiply(count, channels));
  clear();
}

template <class T>
MutableTensorView BorderedMaps<T>::view(std::int64_t map) const {
  const auto [height, width] = sizes_[map];
  const std::int64_t pixel_bytes = channels_ * size_of(kDType<T>);
  return {data() + origins_[map] * channels_,
          kDType<T>,
          {height, width, channels_},
          {(width + 1) * pixel_bytes, pixel_bytes, size_of(kDType<T>)}};
}

template <class T>
void BorderedMaps<T>::clear() const {
  std::fill(pixels_.begin(), pixels_.end(), T{0});
}

template <class T>
PointRun<T>::PointRun(const BorderedMaps<T>& maps, std::int64_t capacity,
                      FunctionRef<std::int64_t(std::int64_t)> map_of, const Context& context) {
  // An odd number of cache lines, so that the arrays do not compete for the same sets.
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(float);
  static_assert(kLine % simd::kMaxLanes<float> == 0);
  const std::int64_t length = (divide_up(capacity, kLine) | 1) * kLine;
  const auto share_out = [&]<class U>(Scratch<U>& memory, std::initializer_list<U**> arrays) {
    memory = Scratch<U>(context, saturating_multiply(length, std::ssize(arrays)));
    std::fill(memory.begin(), memory.end(), U{0});
    U* next = memory.data();
    for (U** array : arrays) *array = std::exchange(next, next + length);
  };
  PointArrays<T>& a = arrays_;
  share_out(reals_, {&a.x, &a.y, &a.factor, &a.by_x, &a.by_y, &a.by_factor, &a.width, &a.height,
                     &a.across, &a.down, &a.weight[0], &a.weight[1], &a.weight[2], &a.weight[3]});
  share_out(integers_, {&a.origin, &a.pitch, &a.top, &a.bottom});
  for (std::int64_t i = 0; i < capacity; ++i) {
    const std::int64_t map = map_of(i);
    a.width[i] = static_cast<T>(maps.size(map).width);
    a.height[i] = static_cast<T>(maps.size(map).height);
    a.origin[i] = static_cast<std::int32_t>(maps.origin(map));
    a.pitch[i] = static_cast<std::int32_t>(maps.size(map).width + 1);
  }
}

template <class T>
void PointRun<T>::unnormalize(const T* pairs, std::int64_t count) const {
  point_kernels<T>().unnormalize(arrays_, count, pairs);
}

template <class T>
void PointRun<T>::locate(std::int64_t count) {
  count_ = count;
  point_kernels<T>().locate(arrays_, count);
}

template <class T>
void PointRun<T>::blend(const BorderedMaps<T>& maps, const ResultRows<T>& results) const {
  point_kernels<T>().blend(arrays_, count_, maps.data() + results.first_channel, maps.channels(),
                           results);
}

template <class T>
void PointRun<T>::scatter(const ResultRows<const T>& gradients, const BorderedMaps<T>& sums) const {
  point_kernels<T>().scatter(arrays_, count_, sums.data() + gradients.first_channel,
                             sums.channels(), gradients);
}

template <class T>
void PointRun<T>::differentiate(const BorderedMaps<T>& maps,
                                const ResultRows<const T>& gradients) const {
  point_kernels<T>().differentiate(arrays_, count_, maps.data() + gradients.first_channel,
                                   maps.channels(), gradients);
}

template class BorderedMaps<float>;
template class BorderedMaps<double>;
template class PointRun<float>;
template class PointRun<double>;

}  // namespace foveal::sampling
