#pragma once

#include <cstdint>
#include <span>

#include "foveal/context.h"

namespace foveal {

// A 32-bit key over a 31-bit index, so that these sort by key and then by index. The top bit is
// free.
using KeyedIndex = std::uint64_t;

inline constexpr int kIndexBits = 31;

constexpr KeyedIndex keyed_index(std::uint32_t key, std::uint64_t index) {
  return KeyedIndex{key} << kIndexBits | index;
}
constexpr std::uint32_t key_of(KeyedIndex item) {
  return static_cast<std::uint32_t>(item >> kIndexBits);
}
constexpr std::uint32_t index_of(KeyedIndex item) {
  return static_cast<std::uint32_t>(item & ((KeyedIndex{1} << kIndexBits) - 1));
}

// Sorts items among which those with one key are already in order.
void sort_by_key(std::span<KeyedIndex> items, const Context& context);

}  // namespace foveal
