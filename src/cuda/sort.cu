#include "cuda/sort.h"

#include <cub/device/device_radix_sort.cuh>

#include "core/scratch.h"

namespace foveal::cuda {

template <class Key>
void sort_by_key(const Stream& stream, KeyedIndices<Key> to, KeyedIndices<Key> from, int count,
                 const Context& context) {
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    stream.check(cub::DeviceRadixSort::SortPairs(workspace, bytes, from.keys, to.keys, from.indices,
                                                 to.indices, count, 0, 8 * sizeof(Key),
                                                 static_cast<cudaStream_t>(stream.handle())),
                 "sorting");
  };
  sort(nullptr);  // Only asks for the size.
  const Scratch<std::byte> workspace(context, static_cast<std::int64_t>(bytes), stream.device());
  sort(workspace.data());
}

template void sort_by_key(const Stream&, KeyedIndices<std::uint32_t>, KeyedIndices<std::uint32_t>,
                          int, const Context&);
template void sort_by_key(const Stream&, KeyedIndices<std::uint64_t>, KeyedIndices<std::uint64_t>,
                          int, const Context&);

}  // namespace foveal::cuda
