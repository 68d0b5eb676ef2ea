// Loads for the kernels whose lanes are pixels.
//
// A gather here is one broadcast load for each lane, merged by blends. That is as fast as the
// hardware's gathers where those are good and twice as fast elsewhere, and by loading 64 bits at a
// time it fetches neighbouring taps together.

#if defined(FOVEAL_SAMPLING_GATHER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_GATHER_INL_H_
#undef FOVEAL_SAMPLING_GATHER_INL_H_
#else
#define FOVEAL_SAMPLING_GATHER_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <utility>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// The Word at byte `kByte` past `address`, in every lane of Lane.
template <class Lane, class Word, int kByte = 0>
HWY_INLINE Vec<Lane> broadcast(const void* address) {
  Word word;
  std::memcpy(&word, static_cast<const char*>(address) + kByte, sizeof(word));
  return hn::BitCast(Tag<Lane>(), hn::Set(Tag<Word>(), word));
}

// 64-bit lane j is that lane of get(j).
template <class Get>
HWY_INLINE Vec<double> merge_doubles(const Get& get) {
  const Vec<double> lower = hn::OddEven(get(1), get(0));
  if constexpr (kLanes<double> == 2) {
    return lower;
  } else {
    return hn::ConcatUpperLower(Tag<double>(), hn::OddEven(get(3), get(2)), lower);
  }
}

// 32-bit lane j starts with the Word at byte kByte past base[offsets[j]].
template <class Word, int kByte, class T, class Offset>
HWY_INLINE Vec<float> gather_words(const T* base, const Offset* offsets) {
  return hn::BitCast(Tag<float>(), merge_doubles([&](int j) FOVEAL_LAMBDA {
                       const auto even = broadcast<float, Word, kByte>(base + offsets[2 * j]);
                       const auto odd = broadcast<float, Word, kByte>(base + offsets[2 * j + 1]);
                       return hn::BitCast(Tag<double>(), hn::OddEven(odd, even));
                     }));
}

// gather_words of two neighbouring 32-bit words, with half the loads.
template <int kByte, class T, class Offset>
HWY_INLINE void gather_word_pairs(const T* base, const Offset* offsets, Vec<float>* words) {
  // Each 16-byte block of the two vectors has two pixels of the four that its results will have.
  const auto two_of_four = [&](int first) FOVEAL_LAMBDA {
    return hn::BitCast(
        Tag<float>(), merge_doubles([&](int j) FOVEAL_LAMBDA {
          return broadcast<double, double, kByte>(base + offsets[first + j / 2 * 4 + j % 2]);
        }));
  };
  const auto parted = part_words(two_of_four(0), two_of_four(2));
  words[0] = parted[0];
  words[1] = parted[1];
}

// The T at byte kByte of each lane.
template <class T, int kByte>
HWY_INLINE Vec<float> element_of(Vec<float> words) {
  const Tag<float> d;
  const Tag<std::int32_t> di;
  const Tag<std::uint32_t> du;
  constexpr int kBits = 8 * sizeof(T);
  if constexpr (kBits == 32) {
    return words;
  } else if constexpr (kBits == 8 && (kByte == 1 || kByte == 2)) {
    constexpr std::uint32_t kOnly = 0x80808000U + kByte;
    alignas(16) static constexpr std::uint32_t kPick[] = {kOnly, kOnly + 4, kOnly + 8, kOnly + 12};
    const auto bytes = hn::TableLookupBytesOr0(hn::BitCast(du, words), hn::LoadDup128(du, kPick));
    return hn::ConvertTo(d, hn::BitCast(di, bytes));
  } else if constexpr (std::is_same_v<T, std::int16_t>) {
    const auto high = hn::ShiftLeft<16 - 8 * kByte>(hn::BitCast(di, words));
    return hn::ConvertTo(d, hn::ShiftRight<16>(high));
  } else {
    auto bits = hn::BitCast(du, words);
    if constexpr (kByte > 0) bits = hn::ShiftRight<8 * kByte>(bits);
    if constexpr (8 * kByte + kBits < 32) bits = bits & hn::Set(du, (1U << kBits) - 1);
    if constexpr (std::is_same_v<T, BFloat16>) return hn::BitCast(d, hn::ShiftLeft<16>(bits));
    if constexpr (std::is_same_v<T, Float16>) return from_float16_bits(d, hn::BitCast(di, bits));
    return hn::ConvertTo(d, hn::BitCast(di, bits));
  }
}

template <int kWords, int kFirst = 0, class T, class Offset>
HWY_INLINE void gather_span_words(const T* base, const Offset* offsets, Vec<float>* words) {
  if constexpr (kWords - kFirst == 1) {
    words[kFirst] = gather_words<float, 4 * kFirst>(base, offsets);
  } else if constexpr (kWords - kFirst > 1) {
    gather_word_pairs<4 * kFirst>(base, offsets, words + kFirst);
    gather_span_words<kWords, kFirst + 2>(base, offsets, words);
  }
}

template <class T, std::size_t... kIndex>
HWY_INLINE auto elements_of(const Vec<float>* words, std::index_sequence<kIndex...> /*indices*/) {
  return std::array{element_of<T, kIndex * sizeof(T) % 4>(words[kIndex * sizeof(T) / 4])...};
}

// Lane j of vector e is base[offsets[j] + e], for kCount values of e. A span of more than two bytes
// is read up to the next multiple of four.
template <int kCount, class T, class Offset>
HWY_INLINE std::array<Vec<RealOf<T>>, kCount> gather_span(const T* base, const Offset* offsets) {
  if constexpr (std::is_same_v<T, double>) {
    std::array<Vec<double>, kCount> elements;
    for (int e = 0; e < kCount; ++e) {
      elements[e] = merge_doubles(
          [&](int j) FOVEAL_LAMBDA { return hn::Set(Tag<double>(), (base + e)[offsets[j]]); });
    }
    return elements;
  } else {
    constexpr int kBytes = kCount * sizeof(T);
    Vec<float> words[(kBytes + 3) / 4];
    if constexpr (kBytes <= 2) {
      words[0] = gather_words<hwy::UnsignedFromSize<kBytes>, 0>(base, offsets);
    } else {
      gather_span_words<(kBytes + 3) / 4>(base, offsets, words);
    }
    return elements_of<T>(words, std::make_index_sequence<kCount>());
  }
}

// The offsets of a vector of interior windows, to be kept in registers over several channels.
template <class W>
struct LaneOffsets {
  std::ptrdiff_t of[kLanes<W>];

  HWY_INLINE explicit LaneOffsets(const std::int32_t* offsets) {
#pragma GCC unroll 8
    for (int j = 0; j < kLanes<W>; ++j) of[j] = offsets[j];
  }

  // One lane would leave out many of the cache lines that a steep flow crosses.
  template <class T>
  HWY_INLINE void prefetch_past(const T* base, std::ptrdiff_t bytes) const {
    const T* later = opaque(static_cast<const T*>(address_past(base, bytes)));
    prefetch(later, of[0] * std::ptrdiff_t{sizeof(T)});
    prefetch(later, of[kLanes<W> / 2] * std::ptrdiff_t{sizeof(T)});
  }
};

// kCount elements of each window, `stride` apart, which is 1 if kDense.
template <int kCount, bool kDense, class T, class W>
HWY_INLINE std::array<Vec<W>, kCount> gather_row(const T* base, const LaneOffsets<W>& offsets,
                                                 std::ptrdiff_t stride) {
  if constexpr (kDense) return gather_span<kCount>(opaque(base), offsets.of);
  std::array<Vec<W>, kCount> row;
  for (int e = 0; e < kCount; ++e)
    row[e] = gather_span<1>(opaque(base + e * stride), offsets.of)[0];
  return row;
}

// The offset of the first of a vector's windows, when each of the others is one element further.
template <class W>
struct AdjacentOffsets {
  std::ptrdiff_t of[1];

  template <class T>
  HWY_INLINE void prefetch_past(const T* base, std::ptrdiff_t bytes) const {
    prefetch<kSecondLevelCache>(base + of[0], bytes);
  }
};

template <int kCount, bool kDense, class T, class W>
HWY_INLINE std::array<Vec<W>, kCount> gather_row(const T* base, const AdjacentOffsets<W>& offsets,
                                                 std::ptrdiff_t /*stride*/) {
  std::array<Vec<W>, kCount> row;
  for (int e = 0; e < kCount; ++e) row[e] = load_converted(Tag<W>(), base + offsets.of[0] + e);
  return row;
}

// Shares out the interior vectors, unless a look at three of them finds none that is adjacent.
template <class W>
bool part_adjacent(const Windows<W>& windows, VectorList& adjacent, VectorList& apart) {
  const IndexTag<W> d;
  const auto is_adjacent = [&](std::ptrdiff_t i) FOVEAL_LAMBDA {
    const std::int32_t* offsets = windows.offset + i;
    return hn::AllTrue(d, hn::Load(d, offsets) - hn::Iota(d, 0) == hn::Set(d, offsets[0]));
  };
  const std::int16_t* all = windows.interior.begin();
  const int last = windows.interior.size() - 1;
  if (last < 0 || !(is_adjacent(all[0]) || is_adjacent(all[last / 2]) || is_adjacent(all[last])))
    return false;
  VectorList::Appender to_adjacent(adjacent);
  VectorList::Appender to_apart(apart);
  for (const std::ptrdiff_t i : windows.interior) {
    const bool is_so = is_adjacent(i);
    to_adjacent.add_if(is_so, i);
    to_apart.add_if(!is_so, i);
  }
  return true;
}

// Calls body(pixel, offsets) for each interior vector. Under a smooth flow most have adjacent
// windows, which need no gather; kFindsAdjacent looks for them, and needs a lattice with dense
// rows.
template <bool kFindsAdjacent, class W, class Body>
HWY_INLINE void for_each_interior(const Windows<W>& windows, const Body& body,
                                  bool is_worth_it = true) {
  const VectorList* apart = &windows.interior;
  [[maybe_unused]] VectorList lists[2];
  if constexpr (kFindsAdjacent) {
    if (is_worth_it && part_adjacent(windows, lists[0], lists[1])) {
      for (const std::ptrdiff_t i : lists[0]) body(i, AdjacentOffsets<W>{windows.offset[i]});
      apart = &lists[1];
    }
  }
  for (const std::ptrdiff_t i : *apart) body(i, LaneOffsets<W>(windows.offset + i));
}

template <class T, class W>
HWY_INLINE std::array<Vec<W>, 2> gather_pair(const T* base, const LaneOffsets<W>& offsets,
                                             std::ptrdiff_t stride) {
  if (stride == 1) return gather_row<2, true>(base, offsets, 1);
  return gather_row<2, false>(base, offsets, stride);
}

// The planes that a vector reads in turn. Planes a power of two apart share the same few cache
// sets.
inline constexpr std::int64_t kPlanesPerVector = 4;

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
