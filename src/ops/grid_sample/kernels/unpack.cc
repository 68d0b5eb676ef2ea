#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/grid_sample/kernels/unpack.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/bytes-inl.h"
#include "ops/grid_sample/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {
namespace {

constexpr int kSide = 4;

// Four channels of a vector's pixels. Each 16-byte block is a square, transposed in two rounds.
HWY_INLINE std::array<Vec<float>, kSide> load_channels(const float* from, std::int64_t stride) {
  const Tag<float> d;
  std::array<Vec<float>, kSide> v;
  for (int i = 0; i < kSide; ++i) {
    const auto pixel = [&](int j) { return reinterpret_cast<const std::byte*>(from + j * stride); };
    v[i] = layout::HWY_NAMESPACE::load_blocks(d, pixel(i), pixel(i + kLanes<float> - kSide));
  }
  for (int round = 0; round < 2; ++round) {
    v = {hn::InterleaveLower(d, v[0], v[2]), hn::InterleaveUpper(d, v[0], v[2]),
         hn::InterleaveLower(d, v[1], v[3]), hn::InterleaveUpper(d, v[1], v[3])};
  }
  return v;
}

}  // namespace

void unpack_planes(const Unpacking task) {
  const Tag<float> d;
  alignas(64) RunOf<float> rows[kSide];
  const int whole = task.count - task.count % kLanes<float>;
  for (std::int64_t next = 0; next < task.channels; next += kSide) {
    const std::int64_t first = std::min(next, task.channels - kSide);
    const float* from = task.from + first;
    float* to = task.to + first * task.channel_stride;
    // Streaming to four planes in turn is half as fast as to one after another.
    float* target = task.streams ? rows[0] : to;
    const std::int64_t stride = task.streams ? std::ssize(rows[0]) : task.channel_stride;
    for (int i = 0; i < whole; i += kLanes<float>) {
      for (int lane = 0; lane < kLanes<float> && task.sweep != nullptr; lane += kSide) {
        prefetch(task.sweep,
                 (next * task.count + (i + lane) * kSide) * std::int64_t{sizeof(float)});
      }
      const auto channels = load_channels(from + i * task.channels, task.channels);
      for (int c = 0; c < kSide; ++c) hn::StoreU(channels[c], d, target + c * stride + i);
    }
    for (int c = 0; c < kSide; ++c) {
      float* plane = to + c * task.channel_stride;
      for (int i = 0; i < whole && task.streams; i += kLanes<float>) {
        hn::Stream(hn::Load(d, rows[c] + i), d, plane + i);
      }
      for (int i = whole; i < task.count; ++i) plane[i] = from[i * task.channels + c];
    }
  }
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

void unpack_planes(const Unpacking& task) { FOVEAL_DISPATCH(unpack_planes)(task); }

}  // namespace foveal::sampling
#endif
