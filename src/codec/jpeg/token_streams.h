#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codec/jpeg/scan_bytes.h"
#include "codec/jpeg/token_tables.h"

namespace foveal::codec::jpeg {

// A look-up must wait for the one before it, so so many are in flight at a time.
inline constexpr int kStreams = 4;

struct TokenBuffer {
  // It is no multiple of a page, so that the streams do not meet in the cache's sets.
  static constexpr int kCapacity = 40'000;
  // Room for a vector that starts at the last token.
  static constexpr int kSize = kStreams * kCapacity + 32;

  std::uint32_t tokens[kSize];
  std::uint16_t windows[kSize];
};

// What a token may be other than symbols.
enum class Break : std::uint8_t {
  kNone,
  kRestart,  // A restart marker right after an MCU and its padding.
  kEnd,      // The end of the data, likewise.
  kInvalid,  // Either of them anywhere else, or bits that are no code.
};

// One reader of a window of ScanBytes. Stream i writes its tokens from i * kCapacity on.
struct TokenStream {
  struct Event {
    int token;
    Break kind;
  };

  int position = 0;  // In bits.
  std::uint32_t state = 0;
  int end = 0;  // The index of its next token.
  std::vector<Event> events;
};

// Streams take their steps, of a token each, in rounds.
inline constexpr int kStepsPerRound = 3;
// A gap and the padding before it are the longest token.
inline constexpr int kMaxRoundBytes = kStepsPerRound * (ScanBytes::kGapBits / 8 + 1);

struct StreamInput {
  const TokenTables& tables;
  const ScanBytes& bytes;
  TokenBuffer& buffer;
};

// The caller sees to it that there is room for the tokens, and that there are bytes to read.
// Streams that step together have written equally many tokens.
void step_together(const StreamInput& input, std::array<TokenStream, kStreams>& streams,
                   int rounds);
void step_alone(const StreamInput& input, TokenStream& stream, int rounds);

}  // namespace foveal::codec::jpeg
