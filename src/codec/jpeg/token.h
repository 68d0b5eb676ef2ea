#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"

// A sequential scan is first cut into tokens, each of one or two symbols with their values' bits
// (F.2.2). A token is 32 bits of the fields below, and a window: the 16 bits that it starts with
// or, if it is longer, ends with. A sole symbol counts as the second.
//
// A state says where in an MCU a stream is: kBlockStates * block + the index of the next
// coefficient. An index of 64 or more means that the block has ended.
namespace foveal::codec::jpeg::token {

struct Field {
  int shift;
  int width;

  constexpr std::uint32_t of(std::uint32_t token) const {
    return token >> shift & ((1U << width) - 1);
  }
  constexpr std::uint32_t with(int value) const {
    return static_cast<std::uint32_t>(value) << shift;
  }
};

// It comes first, so that the token itself can be a shift's count.
inline constexpr Field kLength{0, 6};
inline constexpr Field kSecondSize{6, 4};
inline constexpr Field kFirstCodeLength{10, 3};
inline constexpr Field kFirstSize{13, 3};
// How many coefficients the second symbol passes, if there is a first.
inline constexpr Field kSecondAdvance{16, 6};
// The state after the token. In a look-up table, what the token adds to the state.
inline constexpr Field kState{22, 10};

inline constexpr int kWindowBits = 16;
inline constexpr int kBlockStates = 2 * kBlockSize;
inline constexpr int kStates = kMaxMcuBlocks * kBlockStates;

}  // namespace foveal::codec::jpeg::token
