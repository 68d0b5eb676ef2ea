#include "image/table.h"

#include <algorithm>
#include <numeric>

#include "image/histogram.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/table.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

void invert_and_mask_bytes(const std::uint8_t* from, int threshold, const Pixel& mask,
                           std::uint8_t* to, std::int64_t count) {
  const U8 lowest = hn::Set(kU8, static_cast<std::uint8_t>(std::clamp(threshold, 0, 255)));
  const U8 inverter = hn::Set(kU8, threshold > 255 ? 0 : 255);
  const U8 kept = repeat_pixel(mask);
  const auto map = [&](U8 samples) HWY_ATTR {
    return (samples ^ hn::IfThenElseZero(hn::Max(samples, lowest) == samples, inverter)) & kept;
  };
  map_bytes(map, count, to, from);
}

#if HWY_TARGET == HWY_AVX3
// A permute of two vectors reaches half a table.
template <int kChannels, int kStep>
void permute_run(std::int64_t count, const std::uint8_t* from, const Tables& tables,
                 std::uint8_t* to) {
  constexpr std::int64_t kAdvance = kVectorBytes / kStep * kStep;
  constexpr std::uint64_t kFirstChannel = kStep == 1   ? ~std::uint64_t{0}
                                          : kStep == 3 ? 0x9249249249249249
                                                       : 0x1111111111111111;
  __m512i quarters[kChannels][4];
  for (int i = 0; i < 4 * kChannels; ++i) {
    quarters[i / 4][i % 4] = hn::LoadU(kU8, &tables[i / 4][i % 4 * kVectorBytes]).raw;
  }
  const auto look_up = [&](U8 samples) HWY_ATTR {
    __m512i low = _mm512_setzero_si512();
    __m512i high = low;
#pragma GCC unroll 4
    for (int c = 0; c < kChannels; ++c) {
      const auto& [q0, q1, q2, q3] = quarters[c];
      low |= _mm512_maskz_permutex2var_epi8(kFirstChannel << c, q0, samples.raw, q1);
      high |= _mm512_maskz_permutex2var_epi8(kFirstChannel << c, q2, samples.raw, q3);
    }
    return U8{_mm512_mask_blend_epi8(_mm512_movepi8_mask(samples.raw), low, high)};
  };
  std::int64_t left = count * kStep;
  for (; left >= kVectorBytes; left -= kAdvance, from += kAdvance, to += kAdvance) {
    hn::StoreU(look_up(hn::LoadU(kU8, from)), kU8, to);
  }
  store_first(look_up(load_first(from, left)), kU8, to, left);
}

template <int kChannels, int kStep>
void look_up(const Pixels& from, const Tables& tables, const MutablePixels& to,
             const Context& context) {
  const auto run = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    permute_run<kChannels, kStep>(count, in, tables, out);
  };
  for_each_run(context, 0.04 * kStep, run, from, to);
}
#else
// Narrower vectors look up no faster than this: a byte shuffle reaches a sixteenth of a table.
template <int kChannels, int kStep>
void look_up(const Pixels& from, const Tables& tables, const MutablePixels& to,
             const Context& context) {
  // Each entry is in its place in a word, so four bytes take one store.
  std::uint32_t words[4][256];
  for (int place = 0; place < 4; ++place) {
    const Table& table = tables[place % kChannels];
    for (int value = 0; value < 256; ++value)
      words[place][value] = table[value] * (1U << 8 * place);
  }
  const auto run = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    constexpr int kPlaces = kStep == 1 ? 4 : kChannels;
    constexpr int kAdvance = kStep == 1 ? 4 : kStep;
    const auto* const entries = words;
    const std::int64_t bytes = count * kStep;
    std::int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 4 <= bytes; i += kAdvance) {
      std::uint32_t samples = 0;
      std::memcpy(&samples, in + i, 4);
      std::uint32_t word = 0;
      for (int place = 0; place < kPlaces; ++place)
        word |= entries[place][samples >> 8 * place & 0xFF];
      std::memcpy(out + i, &word, 4);
    }
    for (; i < bytes; ++i) out[i] = tables[i % kChannels][in[i]];
  };
  for_each_run(context, 0.2 * kChannels, run, from, to);
}
#endif

auto choose_look_up(int channels, int step) {
  if (step == 1) return look_up<1, 1>;
  if (step == 3) return look_up<3, 3>;
  return channels == 3 ? look_up<3, 4> : look_up<4, 4>;
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {
namespace {

Table identity_table() {
  Table table;
  std::iota(table.begin(), table.end(), 0);
  return table;
}

Table stretching_table(int least, int most) {
  if (most <= least) return identity_table();
  const double scale = 255.0 / (most - least);
  const double offset = -least * scale;
  Table table;
  for (int value = 0; value < 256; ++value) {
    table[value] = std::clamp(static_cast<int>(value * scale + offset), 0, 255);
  }
  return table;
}

Table equalizing_table(const Histogram& counts) {
  const auto highest = std::find_if(counts.rbegin(), counts.rend(), [](auto n) { return n > 0; });
  const std::int64_t step = std::accumulate(highest + 1, counts.rend(), std::int64_t{0}) / 255;
  if (step == 0) return identity_table();
  Table table;
  std::int64_t below = step / 2;
  for (int value = 0; value < 256; ++value) {
    table[value] = std::min<std::int64_t>(below / step, 255);
    below += counts[value];
  }
  return table;
}

}  // namespace

void apply_tables(const Pixels& from, const Tables& tables, const MutablePixels& to,
                  const Context& context) {
  // Many tables are those of invert_and_mask, which is faster.
  const Table& first = tables[0];
  int threshold = 0;
  const auto mask = static_cast<std::uint8_t>(first[0] | first[255] | first[127] | first[128]);
  while (threshold < 256 && first[threshold] == (threshold & mask)) ++threshold;
  bool is_simple = std::all_of(tables.begin() + 1, tables.begin() + from.channels,
                               [&](const Table& table) { return table == first; });
  for (int value = threshold; is_simple && value < 256; ++value) {
    is_simple = first[value] == (~value & mask);
  }
  if (is_simple) return invert_and_mask(from, threshold, mask, to, context);

  FOVEAL_DISPATCH_AVX512(choose_look_up)(from.channels, from.step)(from, tables, to, context);
}

void invert_and_mask(const Pixels& from, int threshold, std::uint8_t mask, const MutablePixels& to,
                     const Context& context) {
  const Pixel kept = {mask, mask, mask, from.has_spare_byte() ? std::uint8_t{0} : mask};
  const auto run = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    FOVEAL_DISPATCH_AVX512(invert_and_mask_bytes)(in, threshold, kept, out, count * from.step);
  };
  for_each_run(context, 0.03 * from.step, run, from, to);
}

void autocontrast(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto [least, most] = extrema(from, context);
  Tables tables{};
  for (int c = 0; c < from.channels; ++c) tables[c] = stretching_table(least[c], most[c]);
  apply_tables(from, tables, to, context);
}

void equalize(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto counts = histograms(from, context);
  Tables tables{};
  for (int c = 0; c < from.channels; ++c) tables[c] = equalizing_table(counts[c]);
  apply_tables(from, tables, to, context);
}

}  // namespace foveal::image
#endif
