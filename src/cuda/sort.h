#pragma once

#include <cstdint>

#include "cuda/runtime.h"

namespace foveal::cuda {

template <class Key>
struct KeyedIndices {
  Key* keys;
  std::uint32_t* indices;
};

// A stable sort by ascending key, for std::uint32_t and std::uint64_t keys.
template <class Key>
void sort_by_key(const Stream& stream, KeyedIndices<Key> to, KeyedIndices<Key> from, int count,
                 const Context& context);

}  // namespace foveal::cuda
