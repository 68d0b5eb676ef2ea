#include "codec/jpeg/token_streams.h"

#include <algorithm>
#include <bit>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/token_streams.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Scalar code. It is compiled for each target for the sake of BMI2's shifts.
HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

constexpr int kWindowShift = 64 - token::kWindowBits;

// A stream's next bits stand at the top of a word, and a one below them. As they are shifted out,
// its trailing zeros count how far the stream is past `stream.position`, a multiple of 8.
HWY_INLINE std::uint64_t load_bits(const std::uint8_t* bytes, int position, TokenStream& stream) {
  stream.position = position & ~7;
  return (big_endian_64(bytes + static_cast<std::uint32_t>(position) / 8) | 1) << (position & 7);
}

HWY_INLINE int position_of(std::uint64_t bits, const TokenStream& stream) {
  return stream.position + __builtin_ctzll(bits);
}

static_assert(kStepsPerRound * token::kWindowBits <= 64 - 8);

// Bits that are no code. A stream that has run into a gap starts anew behind it.
HWY_NOINLINE std::uint32_t break_token(const StreamInput& input, TokenStream& stream, int index,
                                       int position, std::uint32_t state) {
  const std::vector<int>& gaps = input.bytes.gaps();
  const auto gap = std::ranges::upper_bound(gaps, position - ScanBytes::kGapBits);
  const int padding = gap != gaps.end() ? *gap - position : 8;
  const auto is_padding = [&] { return bits_at(input.bytes.data(), position) >> 56 == 0xFF; };
  if (padding >= 8 || !is_padding()) {
    stream.events.push_back({index, Break::kInvalid});
    return token::kLength.with(1);
  }
  const bool is_last = input.bytes.has_end() && gap + 1 == gaps.end();
  const bool follows_mcu = padding >= 0 && input.tables.base[state] == 0;
  stream.events.push_back({index, !follows_mcu ? Break::kInvalid
                                  : is_last    ? Break::kEnd
                                               : Break::kRestart});
  return token::kLength.with(padding + ScanBytes::kGapBits);
}

// A step for which the tables have no entry. Returns the bits after it.
HWY_NOINLINE std::uint64_t step_slowly(const StreamInput& input, TokenStream& stream, int index,
                                       std::uint64_t bits, std::uint32_t state) {
  const int position = position_of(bits, stream);
  bits = bits_at(input.bytes.data(), position);
  const std::uint32_t entry = input.tables.long_entry(state, bits >> kWindowShift);
  const std::uint32_t token = entry != 0 ? input.tables.base[state] + entry
                                         : break_token(input, stream, index, position, state);
  const int length = token::kLength.of(token);
  input.buffer.tokens[index] = token;
  input.buffer.windows[index] = bits >> (64 - std::max(length, token::kWindowBits));
  return load_bits(input.bytes.data(), position + length, stream);
}

template <int kCount>
void step(const StreamInput& input, TokenStream* streams, int rounds) {
  const TokenTables& tables = input.tables;
  TokenBuffer& buffer = input.buffer;
  std::uint64_t bits[kCount];
  std::size_t states[kCount];
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) {
    bits[i] = 1;
    states[i] = streams[i].state;
  }
  const std::ptrdiff_t end = streams[0].end + rounds * kStepsPerRound;
  for (std::ptrdiff_t first = streams[0].end; first < end; first += kStepsPerRound) {
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      bits[i] = load_bits(input.bytes.data(), position_of(bits[i], streams[i]), streams[i]);
    }
#pragma GCC unroll 32
    for (int turn = 0; turn < kStepsPerRound * kCount; ++turn) {
      const int i = turn % kCount;
      const std::ptrdiff_t index = first + turn / kCount + i * TokenBuffer::kCapacity;
      const std::uint64_t window = bits[i] >> kWindowShift;
      buffer.windows[index] = window;
      std::uint32_t token =
          tables.entries[states[i]][window >> (token::kWindowBits - TokenTables::kIndexBits)];
      if (HWY_LIKELY(token != 0)) {
        token += tables.base[states[i]];
        buffer.tokens[index] = token;
        bits[i] <<= token::kLength.of(token);
      } else {
        // Through memory, so that the call claims no registers from the loop around it.
        volatile std::uint64_t saved[2 * kCount];
#pragma GCC unroll 8
        for (int j = 0; j < kCount; ++j) {
          saved[j] = bits[j];
          saved[kCount + j] = states[j];
        }
        saved[i] = step_slowly(input, streams[i], index, bits[i], states[i]);
#pragma GCC unroll 8
        for (int j = 0; j < kCount; ++j) {
          bits[j] = saved[j];
          states[j] = saved[kCount + j];
        }
        token = buffer.tokens[index];
      }
      states[i] = token::kState.of(token);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) {
    streams[i].position = position_of(bits[i], streams[i]);
    streams[i].state = states[i];
    streams[i].end += rounds * kStepsPerRound;
  }
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

void step_together(const StreamInput& input, std::array<TokenStream, kStreams>& streams,
                   int rounds) {
  FOVEAL_DISPATCH(step<kStreams>)(input, streams.data(), rounds);
}

void step_alone(const StreamInput& input, TokenStream& stream, int rounds) {
  FOVEAL_DISPATCH(step<1>)(input, &stream, rounds);
}

}  // namespace foveal::codec::jpeg
#endif
