// Greedy NMS without sorting. A box is kept exactly when no better box that overlaps it is kept,
// and that can be decided in any order: from any open box, climb to its best open neighbour until
// there is no better one. That box is kept, and its neighbours are suppressed.
//
// So boxes are taken in the order of the grid, which the caches like, and only the kept ones are
// ever sorted. Every mark is a fact about the final answer, so threads need not agree on anything:
// one that misses another's mark only repeats its work.
//
// In a crowd a few of the best boxes suppress nearly all the others. There only those are decided
// at first, and the boxes that are still open get a new and much smaller grid.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "boxes/box_columns.h"
#include "boxes/box_grid.h"
#include "boxes/suppress.h"
#include "core/parallel.h"
#include "simd/dispatch.h"

#ifndef FOVEAL_BOXES_SUPPRESS_BY_GRID_ONCE
#define FOVEAL_BOXES_SUPPRESS_BY_GRID_ONCE
namespace foveal::boxes {
namespace {

// Set in a rank, it makes it worse than every open one.
constexpr KeyedIndex kSuppressed = KeyedIndex{1} << 63;
constexpr std::int64_t kSlotsPerTask = 512;

// What the workers share, by slot.
template <class T>
struct Field {
  const BoxGrid<T>* grid;
  BoxColumns<T> boxes;
  KeyedIndex* ranks;  // Atomic.
  bool* kept;         // Atomic. Its neighbours have been suppressed.
  std::int64_t size;
  T limit;
};

// For each mask, the numbers of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<std::uint8_t, kMostBoxLanes>, 1U << kMostBoxLanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    std::size_t count = 0;
    for (std::uint8_t bit = 0; bit < kMostBoxLanes; ++bit) {
      if ((mask >> bit & 1U) != 0) table[mask][count++] = bit;
    }
  }
  return table;
}();

template <class T>
T read(T& shared) {
  return std::atomic_ref(shared).load(std::memory_order_relaxed);
}

template <class T>
void write(T& shared, T value) {
  std::atomic_ref(shared).store(value, std::memory_order_relaxed);
}

}  // namespace
}  // namespace foveal::boxes
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "boxes/suppress_by_grid.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "boxes/overlaps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {
namespace {

// The slots whose boxes overlap that in `slot`, perhaps itself, and perhaps some twice. It tests
// past the end of a run, since any true overlap may be reported.
template <class T>
HWY_INLINE std::span<const std::uint32_t> find_overlaps(const Field<T>& field, std::uint32_t slot,
                                                        std::vector<std::uint32_t>& room) {
  const BoxTag<T> d;
  const hn::Rebind<std::uint32_t, BoxTag<T>> d_slots;
  const hn::Rebind<std::uint8_t, BoxTag<T>> d_bytes;
  constexpr std::uint32_t kLanes = hn::MaxLanes(d);
  const OverlapTest<T> test(field.boxes, slot, field.limit);
  std::size_t count = 0;
  field.grid->visit_neighbors(
      field.boxes[slot], [&](std::uint32_t begin, std::uint32_t end) HWY_ATTR {
        const std::size_t most = count + (end - begin) + kLanes;
        if (HWY_UNLIKELY(room.size() < most)) room.resize(most);
        std::uint32_t* next = room.data() + count;
        auto first = hn::Set(d_slots, begin);
        std::size_t i = begin;
        do {
          std::uint8_t mask[8];
          hn::StoreMaskBits(d, test.from(i), mask);
          const auto lanes = hn::PromoteTo(d_slots, hn::LoadU(d_bytes, kSetBits[mask[0]].data()));
          hn::StoreU(first + lanes, d_slots, next);
          next += std::popcount(mask[0]);
          first += hn::Set(d_slots, kLanes);
          i += kLanes;
        } while (i < end);
        count = static_cast<std::size_t>(next - room.data());
      });
  return {room.data(), count};
}

// Returns the best open neighbour if that is better than the box in `slot`. If not, the box is
// kept.
template <class T>
HWY_INLINE std::optional<std::uint32_t> keep_unless_beaten(const Field<T>& field,
                                                           std::uint32_t slot, KeyedIndex rank,
                                                           std::vector<std::uint32_t>& room) {
  const std::span<const std::uint32_t> neighbors = find_overlaps(field, slot, room);
  std::uint32_t best = slot;
  for (const std::uint32_t other : neighbors) {
    const KeyedIndex other_rank = read(field.ranks[other]);
    best = other_rank < rank ? other : best;
    rank = std::min(rank, other_rank);
  }
  if (best != slot) return best;
  for (const std::uint32_t other : neighbors) {
    write(field.ranks[other], read(field.ranks[other]) | (other != slot ? kSuppressed : 0));
  }
  write(field.kept[slot], true);
  return std::nullopt;
}

// How many boxes a typical one overlaps: the median of a few.
template <class T>
std::size_t estimate_crowding(const Field<T>& field) {
  std::array<std::size_t, 9> counts;
  std::vector<std::uint32_t> room;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto slot = static_cast<std::uint32_t>((2 * i + 1) * field.size / (2 * counts.size()));
    counts[i] = find_overlaps(field, slot, room).size();
  }
  std::sort(counts.begin(), counts.end());
  return counts[counts.size() / 2];
}

// Decides the boxes whose ranks are at most `cutoff`.
template <class T>
void decide_slots(std::string_view op, const Field<T>& shared_field, KeyedIndex cutoff,
                  TaskQueue& queue, const Context& context) {
  const Field<T> field = shared_field;  // A copy that no store can alias.
  std::vector<std::uint32_t> room;
  std::vector<std::uint32_t> waiting;  // Each is beaten by the next, and the last by `slot`.
  while (const auto task = queue.next()) {
    if (*task > 0) check_interrupted(op, context);
    const std::int64_t end = std::min<std::int64_t>((*task + 1) * kSlotsPerTask, field.size);
    for (auto first = static_cast<std::uint32_t>(*task * kSlotsPerTask); first < end; ++first) {
      for (std::uint32_t slot = first;;) {
        const KeyedIndex rank = read(field.ranks[slot]);
        if (rank <= cutoff && !read(field.kept[slot])) {
          if (const auto better = keep_unless_beaten(field, slot, rank, room)) {
            waiting.push_back(std::exchange(slot, *better));
            continue;
          }
        }
        if (waiting.empty()) break;
        slot = waiting.back();
        waiting.pop_back();
      }
    }
  }
}

}  // namespace
}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::boxes {

namespace {

constexpr double kNanosecondsPerGather = 4;
constexpr double kNanosecondsPerSlot = 25;
// In a crowd, the first round decides about this many of each box's neighbours.
constexpr std::size_t kBestPerCrowd = 2;
constexpr std::size_t kLeastCrowd = 16;
constexpr std::int64_t kLeastBoxesForRounds = 1024;

// The ranks that are neither suppressed nor kept, unless that is more than half of them.
template <class T>
Scratch<KeyedIndex> few_open_ranks(const Field<T>& field, const Context& context) {
  const auto is_open = [&](std::int64_t slot) {
    return static_cast<int>(field.ranks[slot] < kSuppressed) & static_cast<int>(!field.kept[slot]);
  };
  std::int64_t count = 0;
  for (std::int64_t slot = 0; slot < field.size; ++slot) count += is_open(slot);
  if (count > field.size / 2) return {};
  Scratch<KeyedIndex> open(context, count);
  for (std::int64_t slot = 0, found = 0; found < count; found += is_open(slot++)) {
    open[found] = field.ranks[slot];
  }
  return open;
}

// Decides the boxes, and returns those that deserve a grid of their own instead.
template <class T>
Scratch<KeyedIndex> decide_round(std::string_view op, const Box<T>* boxes,
                                 std::span<const KeyedIndex> ranks, T limit, bool* suppressed,
                                 const Context& context) {
  const BoxGrid<T> grid(boxes, ranks, limit, context);
  const std::span<KeyedIndex> slots = grid.slots();
  const Scratch<T> room(context, 5 * BoxColumns<T>::pitch(slots.size()));
  const BoxColumns<T> columns(slots.size(), room.data());
  parallel_for(context, std::ssize(slots), kNanosecondsPerGather,
               [&](std::int64_t begin, std::int64_t end) {
                 columns.gather(boxes, slots.data(), begin, end);
               });
  const Scratch<bool> kept(context, std::ssize(slots));
  std::fill(kept.begin(), kept.end(), false);
  const Field<T> field{&grid, columns, slots.data(), kept.data(), kept.size(), limit};
  const auto decide = [&](KeyedIndex cutoff) {
    parallel_tasks(context, divide_up(field.size, kSlotsPerTask),
                   kSlotsPerTask * kNanosecondsPerSlot, [&](TaskQueue& queue) {
                     FOVEAL_DISPATCH(decide_slots<T>)(op, field, cutoff, queue, context);
                   });
  };

  Scratch<KeyedIndex> open;
  const std::size_t crowd =
      field.size >= kLeastBoxesForRounds ? FOVEAL_DISPATCH(estimate_crowding<T>)(field) : 0;
  if (crowd >= kLeastCrowd) {
    decide(estimate_cutoff(slots, static_cast<std::int64_t>(slots.size() * kBestPerCrowd / crowd)));
    open = few_open_ranks(field, context);
  }
  if (open.size() == 0) decide(kSuppressed - 1);

  if (slots.size() < ranks.size()) {
    for (const KeyedIndex rank : ranks) suppressed[index_of(rank)] = false;
  }
  for (const KeyedIndex rank : slots) suppressed[index_of(rank)] = rank >= kSuppressed;
  return open;
}

}  // namespace

template <class T>
void suppress_by_grid(std::string_view op, const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                      T limit, bool* suppressed, const Context& context) {
  Scratch<KeyedIndex> open = decide_round(op, boxes, ranks, limit, suppressed, context);
  while (open.size() > 0)
    open = decide_round<T>(op, boxes, open.span(), limit, suppressed, context);
}

template void suppress_by_grid(std::string_view, const Box<float>*, std::span<const KeyedIndex>,
                               float, bool*, const Context&);
template void suppress_by_grid(std::string_view, const Box<double>*, std::span<const KeyedIndex>,
                               double, bool*, const Context&);

}  // namespace foveal::boxes
#endif
