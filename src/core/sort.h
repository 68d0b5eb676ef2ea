#pragma once

#include <cstdint>
#include <span>

#include "foveal/context.h"

namespace foveal {

// A 32-bit key over a 31-bit index, so that these sort by key and then by index. The top bit is
// free.
using Rank = std::uint64_t;

inline constexpr int kRankIndexBits = 31;

constexpr Rank make_rank(std::uint32_t key, std::uint64_t index) {
  return Rank{key} << kRankIndexBits | index;
}
constexpr std::uint32_t key_of(Rank rank) {
  return static_cast<std::uint32_t>(rank >> kRankIndexBits);
}
constexpr std::uint32_t index_of(Rank rank) {
  return static_cast<std::uint32_t>(rank & ((Rank{1} << kRankIndexBits) - 1));
}

// Sorts ranks among which those with one key are already in order.
void sort_ranks(std::span<Rank> ranks, const Context& context);

}  // namespace foveal
