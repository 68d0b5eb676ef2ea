#include <algorithm>

#include "boxes/suppress.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "boxes/suppress_by_best.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "boxes/overlaps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {
namespace {

// Returns the ranks other than `best` whose boxes it does not overlap. They are in `rest`, which
// may be where `ranks` are.
template <class T>
std::span<const KeyedIndex> drop_overlapped(const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                                            KeyedIndex best, T limit, KeyedIndex* rest) {
  constexpr std::size_t kBlock = 512;
  constexpr std::size_t kLanes = hn::MaxLanes(BoxTag<T>());
  T room[5 * (kBlock + 2 * kMostBoxLanes)];
  KeyedIndex block[kBlock + 1] = {best};
  std::size_t open = 0;
  for (std::size_t begin = 0; begin < ranks.size(); begin += kBlock) {
    const std::size_t end = 1 + std::min(kBlock, ranks.size() - begin);
    std::copy_n(ranks.begin() + static_cast<std::ptrdiff_t>(begin), end - 1, block + 1);
    const BoxColumns<T> columns(end, room);
    columns.gather(boxes, block, 0, end);
    const OverlapTest<T> test(columns, 0, limit);
    for (std::size_t first = 1; first < end; first += kLanes) {
      std::uint8_t mask[8];
      hn::StoreMaskBits(BoxTag<T>(), test.from(first), mask);
      unsigned still_open = ~unsigned{mask[0]};
      for (std::size_t i = first; i < std::min(first + kLanes, end); ++i, still_open >>= 1) {
        rest[open] = block[i];
        open += still_open & static_cast<unsigned>(block[i] != best);
      }
    }
  }
  return {rest, open};
}

}  // namespace
}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::boxes {
namespace {

// A pass over the boxes costs about this fraction of a grid, so it must decide as many of them.
constexpr std::size_t kPassesPerGrid = 8;
constexpr int kMostWastedPasses = 4;
constexpr std::size_t kProbes = 4;
constexpr std::size_t kSamples = 32;

// Whether, by a sample, the typical box overlaps enough of the others to pay for a pass.
template <class T>
bool is_one_crowd(const Box<T>* boxes, std::span<const KeyedIndex> ranks, T limit) {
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
std::span<const KeyedIndex> suppress_by_best(const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                                             T limit, bool* suppressed, Scratch<KeyedIndex>& room,
                                             const Context& context) {
  for (int wasted = 0; wasted < kMostWastedPasses && ranks.size() > kProbes * kSamples &&
                       is_one_crowd(boxes, ranks, limit);) {
    if (room.size() == 0) {
      room = Scratch<KeyedIndex>(context, std::ssize(ranks));
      // An open box gets its answer later.
      for (const KeyedIndex rank : ranks) suppressed[index_of(rank)] = true;
    }
    const KeyedIndex best = std::ranges::min(ranks);
    suppressed[index_of(best)] = false;
    const std::size_t before = ranks.size();
    ranks = FOVEAL_DISPATCH(drop_overlapped<T>)(boxes, ranks, best, limit, room.data());
    if (before - ranks.size() < before / kPassesPerGrid) ++wasted;
  }
  return ranks;
}

template std::span<const KeyedIndex> suppress_by_best(const Box<float>*,
                                                      std::span<const KeyedIndex>, float, bool*,
                                                      Scratch<KeyedIndex>&, const Context&);
template std::span<const KeyedIndex> suppress_by_best(const Box<double>*,
                                                      std::span<const KeyedIndex>, double, bool*,
                                                      Scratch<KeyedIndex>&, const Context&);

}  // namespace foveal::boxes
#endif
