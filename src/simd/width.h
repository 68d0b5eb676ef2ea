#pragma once

// What buffers and plans, which are shared by all targets, may assume of a vector. Vector code
// asserts beside each such buffer that its own target fits, so a wider one fails to compile there.
namespace foveal::simd {

// The widest of all, in files that include simd/avx512.h.
inline constexpr int kMaxVectorBytes = 64;
// The widest in the others.
inline constexpr int kDefaultVectorBytes = 32;

template <class T>
inline constexpr int kMaxLanes = kMaxVectorBytes / static_cast<int>(sizeof(T));
template <class T>
inline constexpr int kDefaultLanes = kDefaultVectorBytes / static_cast<int>(sizeof(T));

}  // namespace foveal::simd
