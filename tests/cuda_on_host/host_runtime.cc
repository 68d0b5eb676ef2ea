// cuda/runtime.h and cuda/sort.h over host memory.

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <vector>

#include "cuda/runtime.h"
#include "cuda/sort.h"
#include "cuda_on_host/host_primitives.h"

namespace foveal::cuda {

// Of the exact size, for AddressSanitizer, and full of NaN, so that no kernel can count on zeros.
std::shared_ptr<void> allocate(std::size_t bytes, Placement /*where*/) {
  constexpr std::align_val_t kAlignment{256};
  void* memory = std::memset(operator new(bytes, kAlignment), 0xFF, bytes);
  return {memory, [](void* block) { operator delete(block, kAlignment); }};
}

Stream::Stream(std::string_view op, Placement where) : op_(op), where_(where) {}
Stream::~Stream() = default;

void Stream::fill(void* memory, std::uint8_t value, std::size_t bytes) const {
  std::fill_n(static_cast<std::uint8_t*>(memory), bytes, value);
}
void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}
void Stream::upload(void* to, const void* host, std::size_t bytes) const { copy(to, host, bytes); }
void Stream::download(void* host, const void* from, std::size_t bytes) const {
  copy(host, from, bytes);
  synchronize();
}
void Stream::synchronize() const {
  if (is_capturing()) fail_kernel("a wait while a graph is captured");
}
bool Stream::is_capturing() const { return is_capturing_graph; }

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
