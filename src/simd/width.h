#pragma once

// What buffers and plans, which are shared by all targets, may assume of a vector. Vector code
// asserts beside each such buffer that its own target fits, so a wider one fails to compile there.
namespace foveal::simd {

inline constexpr int kMaxVectorBytes = 32;

template <class T>
inline constexpr int kMaxLanes = kMaxVectorBytes / static_cast<int>(sizeof(T));

}  // namespace foveal::simd
