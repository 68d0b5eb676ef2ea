#include "layout/pack_planes.h"

#include <algorithm>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/pack_planes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
constexpr int kFloats = HWY_LANES(float);
constexpr int kSide = kTileColumns<float>;

}  // namespace

void pack_planes(const Transposition task) {
  const Floats d;
  constexpr int kLinePixels = kCacheLineBytes / sizeof(float);
  for (std::int64_t first = 0; first < task.pixel_stride; first += kFloats) {
    const float* planes[kFloats];
    for (int j = 0; j < kFloats; ++j) {
      planes[j] = task.from + std::min(first + j, task.channels - 1) * task.channel_stride;
    }
    const auto present = hn::FirstN(d, std::clamp<std::int64_t>(task.channels - first, 0, kFloats));
    float* to = task.to + first;
    const auto pack_square = [&](std::int64_t i) HWY_ATTR __attribute__((always_inline)) {
      hn::Vec<Floats> pixels[kSide];
      load_columns(
          d, [&](int j) { return planes[j] + i; }, pixels);
      for (const auto pixel : pixels) {
        hn::Store(hn::IfThenElseZero(present, pixel), d, to);
        to += task.pixel_stride;
      }
    };
    std::int64_t i = 0;
    for (; i + kLinePixels <= task.count; i += kLinePixels) {
      for (const float* plane : planes) prefetch(plane + i, 2 * kCacheLineBytes);
      for (int j = 0; j < kLinePixels; j += kSide) pack_square(i + j);
    }
    for (; i + kSide <= task.count; i += kSide) pack_square(i);
    for (; i < task.count; ++i, to += task.pixel_stride) {
      for (int j = 0; j < kFloats; ++j) to[j] = first + j < task.channels ? planes[j][i] : 0;
    }
  }
}

void unpack_planes(const Transposition task) {
  const Floats d;
  alignas(
      kCacheLineBytes) float rows[kSide][kMaxNonTemporalPixels + kCacheLineBytes / sizeof(float)];
  const int whole = task.count - task.count % kFloats;
  const int buffered = task.non_temporal ? whole : 0;
  for (std::int64_t next = 0; next < task.channels; next += kSide) {
    const std::int64_t first = std::min(next, task.channels - kSide);
    const float* from = task.from + first;
    float* to = task.to + first * task.channel_stride;
    // Non-temporal stores to four planes in turn are half as fast as to one after another.
    float* target = task.non_temporal ? rows[0] : to;
    const std::int64_t stride = task.non_temporal ? std::ssize(rows[0]) : task.channel_stride;
    for (int i = 0; i < whole; i += kFloats) {
      hn::Vec<Floats> channels[kSide];
      load_columns(
          d, [&](int j) { return from + (i + j) * task.pixel_stride; }, channels);
      for (int c = 0; c < kSide; ++c) hn::StoreU(channels[c], d, target + c * stride + i);
    }
    for (int c = 0; c < kSide; ++c) {
      float* plane = to + c * task.channel_stride;
#pragma GCC unroll 4
      for (int i = 0; i < buffered; i += kFloats) {
        hn::Stream(hn::Load(d, rows[c] + i), d, plane + i);
      }
      for (int i = whole; i < task.count; ++i) plane[i] = from[i * task.pixel_stride + c];
    }
  }
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

void pack_planes(const Transposition& task) { FOVEAL_DISPATCH(pack_planes)(task); }
void unpack_planes(const Transposition& task) { FOVEAL_DISPATCH(unpack_planes)(task); }

}  // namespace foveal::layout
#endif
