#include "codec/jpeg/token_values.h"

#include <algorithm>
#include <cstring>

#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/token_values.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "codec/jpeg/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

static_assert(kLanes <= TokenBuffer::kSize - kStreams * TokenBuffer::kCapacity);

HWY_INLINE Words look_up(const std::uint8_t (&table)[16], Words indices) {
  return hn::BitCast(
      kWords, hn::TableLookupBytes(hn::LoadDup128(kBytes, table), hn::BitCast(kBytes, indices)));
}

#if HWY_TARGET == HWY_AVX3

// Figure F.12, for the `size` bits from bit `start` on, counted from the top. Both are below
// kLimit.
template <int kLimit>
HWY_INLINE Words extend(Words windows, Words start, Words size) {
  const __m512i bits = _mm512_sllv_epi16(windows.raw, start.raw);
  // A value that starts with a zero is its bits with ones before them, plus one.
  const Words sign = hn::BroadcastSignBit(hn::Not(Words{bits}));
  const Words value{_mm512_shldv_epi16(sign.raw, bits, size.raw)};
  return hn::Sub(value, sign);
}

#else

// Before AVX-512, x86 cannot shift each word by a count of its own, but it can multiply.
template <int kLimit>
HWY_INLINE Words power_of_two(Words exponents) {
  alignas(16) static constexpr std::uint8_t kPowers[16] = {1, 2, 4, 8, 16, 32, 64, 128};
  if constexpr (kLimit > 8) exponents = hn::Or(exponents, hn::ShiftLeft<8>(exponents));
  return look_up(kPowers, hn::Xor(exponents, splat(8 << 8)));
}

template <int kLimit>
HWY_INLINE Words extend(Words windows, Words start, Words size) {
  const Words bits = hn::Mul(windows, power_of_two<kLimit>(start));
  const Words range = power_of_two<kLimit>(size);
  const Words magnitude =
      hn::BitCast(kWords, hn::MulHigh(hn::BitCast(kUnsigned, bits), hn::BitCast(kUnsigned, range)));
  return hn::Sub(magnitude, hn::AndNot(hn::BroadcastSignBit(bits), hn::Sub(range, splat(1))));
}

#endif

// Each lane's sum with all those before it.
HWY_INLINE Words running_sums(Words words) {
  words = hn::Add(words, hn::ShiftLeftLanes<1>(kWords, words));
  words = hn::Add(words, hn::ShiftLeftLanes<2>(kWords, words));
  words = hn::Add(words, hn::ShiftLeftLanes<4>(kWords, words));
  [[maybe_unused]] const Words last_lane = splat(0x0F0E);
#if HWY_TARGET == HWY_AVX3
  __m512i totals = hn::TableLookupBytes(words, last_lane).raw;
  words = hn::Add(words, Words{_mm512_maskz_alignr_epi64(0xFC, totals, totals, 6)});
  totals = hn::TableLookupBytes(words, last_lane).raw;
  words = hn::Add(words, Words{_mm512_maskz_alignr_epi64(0xF0, totals, totals, 4)});
#elif HWY_TARGET == HWY_AVX2
  const Words totals = hn::TableLookupBytes(words, last_lane);
  words = hn::Add(words, hn::ConcatLowerLower(kWords, totals, hn::Zero(kWords)));
#endif
  return words;
}

// Coefficients that vectors have worked out, and that scalars then store.
class Batch {
 public:
  // It drops the zeros where that is cheap.
  HWY_INLINE void add(Words places, Words values, int& count) {
#if HWY_TARGET == HWY_AVX3
    const auto is_kept = hn::Ne(values, splat(0));
    places.raw = _mm512_mask_compress_epi16(places.raw, is_kept.raw, places.raw);
    values.raw = _mm512_mask_compress_epi16(values.raw, is_kept.raw, values.raw);
    const auto added = static_cast<int>(hn::CountTrue(kWords, is_kept));
#else
    const int added = kLanes;
#endif
    hn::StoreU(places, kWords, places_ + count);
    hn::StoreU(values, kWords, values_ + count);
    count += added;
  }

  // `nowhere` is the place for values that are not wanted.
  HWY_INLINE void store(int count, std::int16_t* HWY_RESTRICT group, Words nowhere) {
    hn::StoreU(nowhere, kWords, places_ + count);
    for (int i = 0; i < count; i += 16) {
#pragma GCC unroll 16
      for (int j = 0; j < 16; ++j) {
        group[static_cast<std::uint16_t>(places_[i + j])] = values_[i + j];
      }
    }
  }

  static constexpr int kSize = HWY_TARGET == HWY_AVX3 ? 1024 : 256;

 private:
  HWY_ALIGN std::int16_t places_[kSize + 3 * kLanes];
  HWY_ALIGN std::int16_t values_[kSize + 3 * kLanes];
};

// A vector of tokens.
class Tokens {
 public:
  HWY_INLINE Tokens(const TokenBuffer& buffer, int first)
      : windows_(hn::BitCast(kWords, hn::LoadU(kUnsigned, buffer.windows + first))) {
    const hn::ScalableTag<std::uint32_t> d;
    const Words front = hn::BitCast(kWords, hn::LoadU(d, buffer.tokens + first));
    const Words back = hn::BitCast(kWords, hn::LoadU(d, buffer.tokens + first + kLanes / 2));
    low_ = hn::ConcatEven(kWords, back, front);
    high_ = hn::ConcatOdd(kWords, back, front);
  }

  template <token::Field kField>
  HWY_INLINE Words get() const {
    constexpr int kShift = kField.shift % 16;
    const Words shifted = shift_right_unsigned<kShift>(kField.shift < 16 ? low_ : high_);
    return kShift + kField.width == 16 ? shifted : hn::And(shifted, splat((1 << kField.width) - 1));
  }

  HWY_INLINE Words first_value() const {
    return extend<8>(windows_, get<token::kFirstCodeLength>(), get<token::kFirstSize>());
  }

  // Where the second value starts in the window. It is any number if there is none.
  HWY_INLINE Words second_start() const {
    const Words end = hn::Min(get<token::kLength>(), splat(token::kWindowBits));
    return hn::And(hn::Sub(end, get<token::kSecondSize>()), splat(15));
  }

  HWY_INLINE Words value_at(Words start, Words size) const {
    return extend<16>(windows_, start, size);
  }

 private:
  Words windows_;
  Words low_;
  Words high_;
};

// The last state in which an MCU has not ended.
int last_open_state(const Frame& frame) {
  return (frame.mcu_blocks() - 1) * token::kBlockStates + kBlockSize - 1;
}

// Each token's number of MCUs that have ended before it, given -1 for each token that ends one.
HWY_INLINE Words mcus_before(Words ends) { return hn::Sub(ends, running_sums(ends)); }

// Takes the tokens of one last vector, and returns which they are. `mcu` becomes the one that the
// next token belongs to.
HWY_INLINE hn::Mask<decltype(kWords)> take_last(TokenRange& range, Words mcus, Words ends,
                                                int end_mcu, int& mcu) {
  const auto taken = hn::And(hn::Lt(mcus, splat(end_mcu)),
                             hn::FirstN(kWords, std::min(range.end - range.begin, kLanes)));
  range.begin += static_cast<int>(hn::CountTrue(kWords, taken));
  mcu += static_cast<int>(hn::CountTrue(kWords, hn::And(taken, hn::MaskFromVec(ends))));
  return taken;
}

int store(const Frame& frame, TokenRange& tokens_left, int mcus, int first_mcu,
          std::int16_t* HWY_RESTRICT group) {
  alignas(16) std::uint8_t first_lanes[16] = {};
  for (int block = 0; block < frame.mcu_blocks(); ++block) {
    first_lanes[block] = frame.lane_of(block, 0);
  }
  const Words last_open = splat(last_open_state(frame));
  const Words wide_blocks = splat(frame.horizontal == 2 ? frame.luma_blocks() : 0);
  const Words row_length = splat(frame.group_lanes());
  const int end_mcu = first_mcu + mcus;

  const Words nowhere = splat(frame.group_size());
  Batch batch;
  TokenRange range = tokens_left;
  int mcu = first_mcu;
  for (bool is_done = false; !is_done;) {
    int count = 0;
    while (count < Batch::kSize && !is_done) {
      const Tokens tokens(*range.buffer, range.begin);
      const Words state = tokens.get<token::kState>();
      const auto ends_mcu = hn::Gt(state, last_open);
      const Words ends = hn::VecFromMask(kWords, ends_mcu);
      const Words mcu_of = hn::Add(splat(mcu), mcus_before(ends));
      const Words block = hn::ShiftRight<7>(state);
      static_assert(token::kBlockStates == 1 << 7);
      const Words lane = hn::Add(hn::Add(look_up(first_lanes, block), mcu_of),
                                 hn::IfThenElseZero(hn::Lt(block, wide_blocks), mcu_of));

      // The end of a block stores a zero as its last coefficient. A run that passes that one stores
      // its value there, as in libjpeg-turbo.
      const Words second = hn::Sub(hn::And(state, splat(token::kBlockStates - 1)), splat(1));
      const Words first = hn::Sub(second, tokens.get<token::kSecondAdvance>());
      Words first_place = hn::Add(hn::Mul(hn::Min(first, splat(63)), row_length), lane);
      Words second_place = hn::Add(hn::Mul(hn::Min(second, splat(63)), row_length), lane);

      const int next_mcu = mcu + static_cast<int>(hn::CountTrue(kWords, ends_mcu));
      if (HWY_LIKELY(next_mcu < end_mcu && range.end - range.begin > kLanes)) {
        mcu = next_mcu;
        range.begin += kLanes;
      } else {
        const auto taken = take_last(range, mcu_of, ends, end_mcu, mcu);
        first_place = hn::IfThenElse(taken, first_place, nowhere);
        second_place = hn::IfThenElse(taken, second_place, nowhere);
        is_done = true;
      }
      // A sole symbol's first value is a zero at the second's place.
      batch.add(first_place, tokens.first_value(), count);
      batch.add(second_place,
                tokens.value_at(tokens.second_start(), tokens.get<token::kSecondSize>()), count);
    }
    batch.store(count, group, nowhere);
  }
  tokens_left = range;
  return mcu - first_mcu;
}

int skip(const Frame& frame, TokenRange& tokens_left, int mcus, DcPredictions& predictions) {
  const Words last_open = splat(last_open_state(frame));
  // Component i and those after it have the states above firsts[i].
  const int blue = frame.luma_blocks() * token::kBlockStates;
  const Words firsts[kMaxComponents] = {splat(0), splat(blue), splat(blue + token::kBlockStates)};
  Words sums[kMaxComponents] = {splat(0), splat(0), splat(0)};

  TokenRange range = tokens_left;
  int mcu = 0;
  for (bool is_done = false; !is_done;) {
    const Tokens tokens(*range.buffer, range.begin);
    const Words state = tokens.get<token::kState>();
    const Words advance = tokens.get<token::kSecondAdvance>();
    const auto is_sole = hn::Eq(advance, splat(0));
    auto has_dc =
        hn::Eq(hn::And(hn::Sub(state, advance), splat(token::kBlockStates - 1)), splat(1));

    const auto ends_mcu = hn::Gt(state, last_open);
    const int next_mcu = mcu + static_cast<int>(hn::CountTrue(kWords, ends_mcu));
    if (HWY_LIKELY(next_mcu < mcus && range.end - range.begin > kLanes)) {
      mcu = next_mcu;
      range.begin += kLanes;
    } else {
      const Words ends = hn::VecFromMask(kWords, ends_mcu);
      has_dc = hn::And(has_dc,
                       take_last(range, hn::Add(splat(mcu), mcus_before(ends)), ends, mcus, mcu));
      is_done = true;
    }
    // A sole symbol's fields for the first are zero.
    const Words start = hn::Add(tokens.get<token::kFirstCodeLength>(),
                                hn::IfThenElseZero(is_sole, tokens.second_start()));
    const Words size = hn::Add(tokens.get<token::kFirstSize>(),
                               hn::IfThenElseZero(is_sole, tokens.get<token::kSecondSize>()));
    const Words difference = hn::IfThenElseZero(has_dc, tokens.value_at(start, size));
    sums[0] = hn::Add(sums[0], difference);
    for (int i = 1; i < kMaxComponents; ++i) {
      sums[i] = hn::Add(sums[i], hn::IfThenElseZero(hn::Gt(state, firsts[i]), difference));
    }
  }
  for (int i = 0; i < kMaxComponents; ++i) {
    const Words own = i + 1 < kMaxComponents ? hn::Sub(sums[i], sums[i + 1]) : sums[i];
    predictions[i] += hn::ExtractLane(running_sums(own), kLanes - 1);
  }
  tokens_left = range;
  return mcu;
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

int store_coefficients(const Frame& frame, TokenRange& range, int mcus, int first_mcu,
                       std::int16_t* group) {
  return FOVEAL_DISPATCH_AVX512(store)(frame, range, mcus, first_mcu, group);
}

int skip_coefficients(const Frame& frame, TokenRange& range, int mcus, DcPredictions& predictions) {
  return FOVEAL_DISPATCH_AVX512(skip)(frame, range, mcus, predictions);
}

}  // namespace foveal::codec::jpeg
#endif
