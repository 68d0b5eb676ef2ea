#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "foveal/context.h"

namespace foveal {

// A candidate's place in the order of NMS: a 32-bit score key over a 31-bit index, so the smaller
// of two ranks is the better. The top bit is free.
using Rank = std::uint64_t;

inline constexpr int kRankIndexBits = 31;

constexpr Rank make_rank(std::uint32_t key, std::uint64_t index) {
  return Rank{key} << kRankIndexBits | index;
}
constexpr std::uint32_t key_of(Rank rank) {
  return static_cast<std::uint32_t>(rank >> kRankIndexBits);
}
constexpr std::uint32_t index_of(Rank rank) {
  return static_cast<std::uint32_t>(rank & ((Rank{1} << kRankIndexBits) - 1));
}

// Writes the indices of the values above `threshold`, as ranks with no key yet, and returns them.
// `room` has a place for each value.
template <class T>
std::span<Rank> find_above(std::span<const T> values, T threshold, Rank* room);

// Which scores take part.
struct ScoreFilter {
  std::optional<double> threshold;
  bool keeps_nan = true;  // Without a threshold.
};

// The ranks of the scores that pass, by index. `room` has a place for each score.
template <class T>
std::span<Rank> rank_scores(std::span<const T> scores, ScoreFilter filter, Rank* room,
                            const Context& context);

// A rank that about `count` of the ranks, and at least one, are no worse than. `count` is at most
// half of them.
Rank estimate_cutoff(std::span<const Rank> ranks, std::int64_t count);

// std::copy_if without a branch. `to` has room for all of `from`, and may be its start.
template <class Predicate>
std::span<Rank> filter_ranks(std::span<const Rank> from, Rank* to, const Predicate& passes) {
  std::size_t count = 0;
  for (const Rank rank : from) {
    to[count] = rank;
    count += passes(rank) ? 1 : 0;
  }
  return {to, count};
}

// Sorts ranks among which those with one key are already in order.
void sort_ranks(std::span<Rank> ranks, const Context& context);

}  // namespace foveal
