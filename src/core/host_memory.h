#pragma once

#include <cstddef>
#include <memory>

namespace foveal {

inline constexpr std::size_t kCacheLineBytes = 64;

// Both are aligned to a cache line, and throw kOutOfMemory on failure. Large blocks are kept for
// the next call, which then pays no page faults.
std::shared_ptr<void> allocate_host(std::size_t bytes);
std::shared_ptr<void> allocate_host_scratch(std::size_t bytes);

}  // namespace foveal
