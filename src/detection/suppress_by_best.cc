#include <algorithm>

#include "detection/suppress.h"

namespace foveal {
namespace {

// A pass over the boxes costs about this fraction of a grid, so it must settle as many of them.
constexpr std::size_t kPassesPerGrid = 8;
constexpr int kMostWastedPasses = 4;
constexpr std::size_t kProbes = 4;
constexpr std::size_t kSamples = 32;

// Whether, by a sample, the typical box overlaps enough of the others to pay for a pass.
template <class T>
bool is_one_crowd(const Box<T>* boxes, std::span<const Rank> ranks, T limit) {
  const std::size_t step = ranks.size() / (kProbes * kSamples + 1);
  std::size_t hits = 0;
  for (std::size_t i = 0; i < kProbes * kSamples; ++i) {
    const Box<T>& probe = boxes[index_of(ranks[i % kProbes * kSamples * step])];
    hits += overlaps(probe, boxes[index_of(ranks[(i + 1) * step])], limit) ? 1 : 0;
  }
  return hits * kPassesPerGrid > kProbes * kSamples;
}

}  // namespace

template <class T>
std::span<const Rank> suppress_by_best(const Box<T>* boxes, std::span<const Rank> ranks, T limit,
                                       bool* suppressed, Scratch<Rank>& room,
                                       const Context& context) {
  for (int wasted = 0; wasted < kMostWastedPasses && ranks.size() > kProbes * kSamples &&
                       is_one_crowd(boxes, ranks, limit);) {
    if (room.size() == 0) room = Scratch<Rank>(context, std::ssize(ranks));
    const Rank best = std::ranges::min(ranks);
    const Box<T> kept = boxes[index_of(best)];
    const std::size_t before = ranks.size();
    ranks = filter_ranks(ranks, room.data(), [=](Rank rank) {
      suppressed[index_of(rank)] = rank != best;  // An open box gets its answer later.
      return rank != best && !overlaps(kept, boxes[index_of(rank)], limit);
    });
    if (before - ranks.size() < before / kPassesPerGrid) ++wasted;
  }
  return ranks;
}

template std::span<const Rank> suppress_by_best(const Box<float>*, std::span<const Rank>, float,
                                                bool*, Scratch<Rank>&, const Context&);
template std::span<const Rank> suppress_by_best(const Box<double>*, std::span<const Rank>, double,
                                                bool*, Scratch<Rank>&, const Context&);

}  // namespace foveal
