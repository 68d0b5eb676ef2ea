#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/sort.h"
#include "foveal/context.h"

// A candidate's rank is its score's key and its index, so the smaller of two ranks is the better.
namespace foveal::boxes {

// Writes the indices of the values above `threshold`, as ranks with no key yet, and returns them.
// `room` has a place for each value.
template <class T>
std::span<KeyedIndex> find_above(std::span<const T> values, T threshold, KeyedIndex* room);

// Which scores take part.
struct ScoreFilter {
  std::optional<double> threshold;
  bool keeps_nan = true;  // Without a threshold.
};

// The ranks of the scores that pass, by index. `room` has a place for each score.
template <class T>
std::span<KeyedIndex> rank_scores(std::span<const T> scores, ScoreFilter filter, KeyedIndex* room,
                                  const Context& context);

// A rank that about `count` of the ranks, and at least one, are no worse than. `count` is at most
// half of them.
KeyedIndex estimate_cutoff(std::span<const KeyedIndex> ranks, std::int64_t count);

// std::copy_if without a branch. `to` has room for all of `from`, and may be its start.
template <class Predicate>
std::span<KeyedIndex> filter_ranks(std::span<const KeyedIndex> from, KeyedIndex* to,
                                   const Predicate& passes) {
  std::size_t count = 0;
  for (const KeyedIndex rank : from) {
    to[count] = rank;
    count += passes(rank) ? 1 : 0;
  }
  return {to, count};
}

}  // namespace foveal::boxes
