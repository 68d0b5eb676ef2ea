#include "image/gray.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "image/color.h"
#include "image/repack.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/gray.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorises for each target.
HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

template <class Word>
HWY_INLINE std::uint32_t gray_at(const std::uint8_t* row, std::int64_t x) {
  if constexpr (sizeof(Word) == 1) return row[x];
  std::uint32_t pixel = 0;
  std::memcpy(&pixel, row + 4 * x, 4);
  return luma(pixel & 0xFF, pixel >> 8 & 0xFF, pixel >> 16 & 0xFF);
}

template <class Word>
void gray_run(std::int64_t count, const std::uint8_t* HWY_RESTRICT from,
              std::uint8_t* HWY_RESTRICT to) {
  for (std::int64_t x = 0; x < count; ++x) {
    const auto pixel = static_cast<Word>(gray_at<std::uint32_t>(from, x) * 0x010101 | 0xFF000000);
    std::memcpy(to + x * sizeof(Word), &pixel, sizeof(Word));
  }
}

template <class Word>
std::uint64_t sum_gray(std::int64_t count, const std::uint8_t* from) {
  constexpr std::int64_t kMostInOneSum = 1 << 24;
  std::uint64_t total = 0;
  for (std::int64_t begin = 0; begin < count; begin += kMostInOneSum) {
    const std::int64_t end = std::min(begin + kMostInOneSum, count);
    std::uint32_t sum = 0;
    for (std::int64_t x = begin; x < end; ++x) sum += gray_at<Word>(from, x);
    total += sum;
  }
  return total;
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {

constexpr double kNanosecondsPerGrayPixel = 0.2;

void to_gray(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto run = to.step == 1 ? FOVEAL_DISPATCH_AVX512(gray_run<std::uint8_t>)
                                : FOVEAL_DISPATCH_AVX512(gray_run<std::uint32_t>);
  for_each_run(context, kNanosecondsPerGrayPixel, run, from, to);
}

void from_gray(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto run = [](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    repack(in, 1, out, 4, count);
  };
  for_each_run(context, kNanosecondsPerGrayPixel, run, from, to);
}

std::uint8_t mean_gray(const Pixels& image, const Context& context) {
  const auto sum = image.step == 1 ? FOVEAL_DISPATCH_AVX512(sum_gray<std::uint8_t>)
                                   : FOVEAL_DISPATCH_AVX512(sum_gray<std::uint32_t>);
  std::atomic<std::uint64_t> total = 0;
  const auto run = [&](std::int64_t count, const std::uint8_t* in) { total += sum(count, in); };
  for_each_run(context, kNanosecondsPerGrayPixel, run, image);
  const auto count = static_cast<std::uint64_t>(image.height * image.width);
  return static_cast<std::uint8_t>((2 * total + count) / (2 * count));
}

}  // namespace foveal::image
#endif
