#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/sort.h"

namespace foveal {

// A stable counting sort of items into `buckets` numbered buckets, on threads. Returns where in
// `to` each bucket starts, and where the last ends.
template <class BucketOf>
std::vector<std::uint32_t> counting_sort(std::span<const KeyedIndex> from, KeyedIndex* to,
                                         std::int64_t buckets, const BucketOf& bucket_of,
                                         const Context& context) {
  constexpr double kNanosecondsPerItem = 3;
  // A part has counters of its own, so it must be much longer than they are.
  const std::int64_t count = std::ssize(from);
  const std::int64_t parts =
      std::clamp<std::int64_t>(count / (8 * buckets), 1, context.executor->concurrency());
  std::vector<std::uint32_t> places(parts * buckets);
  const auto for_each_item = [&](const auto& visit) {
    parallel_for(
        context, parts, kNanosecondsPerItem * static_cast<double>(count) / parts,
        [&](std::int64_t first, std::int64_t last) {
          const BucketOf bucket = bucket_of;  // A copy that no store can alias.
          for (std::int64_t part = first; part < last; ++part) {
            std::uint32_t* const own = &places[part * buckets];
            const std::int64_t begin = count * part / parts;
            for (const KeyedIndex item : from.subspan(begin, count * (part + 1) / parts - begin)) {
              visit(item, own[bucket(item)]);
            }
          }
        });
  };

  for_each_item([](KeyedIndex /*item*/, std::uint32_t& size) { ++size; });
  std::vector<std::uint32_t> starts(buckets + 1);
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    std::uint32_t next = starts[bucket];
    for (std::int64_t part = 0; part < parts; ++part) {
      next += std::exchange(places[part * buckets + bucket], next);
    }
    starts[bucket + 1] = next;
  }
  for_each_item([to](KeyedIndex item, std::uint32_t& place) { to[place++] = item; });
  return starts;
}

}  // namespace foveal
