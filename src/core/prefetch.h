#pragma once

#include <cstddef>
#include <cstdint>

namespace foveal {

inline constexpr int kFirstLevelCache = 3;
// For memory that is needed too far ahead to stay in the first.
inline constexpr int kSecondLevelCache = 2;

// A prefetch never faults, so its address may lie outside any array.
inline const void* address_past(const void* base, std::ptrdiff_t bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) +
                                       static_cast<std::uintptr_t>(bytes));
}

template <int kCache = kFirstLevelCache>
[[gnu::always_inline]] inline void prefetch(const void* base, std::int64_t offset) {
  __builtin_prefetch(address_past(base, offset), 0, kCache);
  asm volatile("");  // Without an effect, GCC deletes any function that only prefetches.
}

}  // namespace foveal
