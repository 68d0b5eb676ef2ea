// cuda/sort.h over host memory.

#include <algorithm>
#include <numeric>
#include <vector>

#include "cuda/sort.h"

namespace foveal::cuda {

template <class Key>
void sort_by_key(const Stream& /*stream*/, KeyedIndices<Key> to, KeyedIndices<Key> from, int count,
                 const Context& /*context*/) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return from.keys[a] < from.keys[b]; });
  for (int i = 0; i < count; ++i) {
    to.keys[i] = from.keys[order[i]];
    to.indices[i] = from.indices[order[i]];
  }
}

template void sort_by_key(const Stream&, KeyedIndices<std::uint32_t>, KeyedIndices<std::uint32_t>,
                          int, const Context&);
template void sort_by_key(const Stream&, KeyedIndices<std::uint64_t>, KeyedIndices<std::uint64_t>,
                          int, const Context&);

}  // namespace foveal::cuda
