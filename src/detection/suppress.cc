// Greedy NMS without sorting. A box stays exactly when no better box that overlaps it stays, and
// that can be settled in any order: from any open box, climb to its best open neighbour until there
// is no better one. That box stays, and its neighbours go.
//
// So boxes are taken in the order of the grid, which the caches like, and only those that stay are
// ever sorted. Every mark is a fact about the final answer, so threads need not agree on anything:
// one that misses another's mark only repeats its work.

#include "detection/suppress.h"

#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <vector>

#include "core/parallel.h"
#include "detection/box_grid.h"
#include "simd/dispatch.h"

#ifndef FOVEAL_DETECTION_SUPPRESS_ONCE
#define FOVEAL_DETECTION_SUPPRESS_ONCE
namespace foveal {
namespace {

constexpr std::size_t kMostLanes = 8;
// Set in a rank, it makes it worse than every open one.
constexpr Rank kSuppressed = Rank{1} << 63;
constexpr std::int64_t kSlotsPerTask = 512;

// The boxes by slot, one array for each coordinate, with NaN for a vector's length past the end.
template <class T>
struct Field {
  const T* x1;
  const T* y1;
  const T* x2;
  const T* y2;
  const T* area;
  Rank* ranks;  // Atomic.
  bool* stays;  // Atomic. Its neighbours have been suppressed.
  std::uint32_t size;
  T limit;
  const BoxGrid<T>* grid;  // Without one, every box is a neighbour.
};

// For each mask, the numbers of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<std::uint8_t, kMostLanes>, 1U << kMostLanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    std::size_t count = 0;
    for (std::uint8_t bit = 0; bit < kMostLanes; ++bit) {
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
}  // namespace foveal
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detection/suppress.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// The slots whose boxes overlap that in `slot`, perhaps itself, and perhaps some twice. This is
// `overlaps` on vectors. It tests past the end of a run, since any true overlap may be reported.
template <class T>
HWY_INLINE std::span<const std::uint32_t> find_overlaps(const Field<T>& field, std::uint32_t slot,
                                                        std::vector<std::uint32_t>& room) {
  const hn::CappedTag<T, kMostLanes> d;
  const hn::Rebind<std::uint32_t, decltype(d)> d_slots;
  const hn::Rebind<std::uint8_t, decltype(d)> d_bytes;
  const Box<T> box{field.x1[slot], field.y1[slot], field.x2[slot], field.y2[slot]};
  const auto x1 = hn::Set(d, box.x1);
  const auto y1 = hn::Set(d, box.y1);
  const auto x2 = hn::Set(d, box.x2);
  const auto y2 = hn::Set(d, box.y2);
  const auto area = hn::Set(d, field.area[slot]);
  const auto limit = hn::Set(d, field.limit);

  std::size_t count = 0;
  const auto search = [&](std::uint32_t begin, std::uint32_t end) HWY_ATTR {
    const std::size_t most = count + (end - begin) + kMostLanes;
    if (HWY_UNLIKELY(room.size() < most)) room.resize(most);
    std::uint32_t* next = room.data() + count;
    std::size_t i = begin;
    do {
      const auto width =
          hn::Sub(hn::Min(x2, hn::LoadU(d, field.x2 + i)), hn::Max(x1, hn::LoadU(d, field.x1 + i)));
      const auto height =
          hn::Sub(hn::Min(y2, hn::LoadU(d, field.y2 + i)), hn::Max(y1, hn::LoadU(d, field.y1 + i)));
      const auto common = hn::Mul(hn::Max(width, hn::Zero(d)), hn::Max(height, hn::Zero(d)));
      const auto total = hn::Sub(hn::Add(area, hn::LoadU(d, field.area + i)), common);
      std::uint8_t mask[8];
      hn::StoreMaskBits(d, hn::Gt(hn::Div(common, total), limit), mask);
      const auto lanes = hn::PromoteTo(d_slots, hn::LoadU(d_bytes, kSetBits[mask[0]].data()));
      hn::StoreU(hn::Add(lanes, hn::Set(d_slots, static_cast<std::uint32_t>(i))), d_slots, next);
      next += std::popcount(mask[0]);
      i += hn::Lanes(d);
    } while (i < end);
    count = static_cast<std::size_t>(next - room.data());
  };
  if (field.grid != nullptr) {
    field.grid->visit_neighbors(box, search);
  } else {
    search(0, field.size);
  }
  return {room.data(), count};
}

// Returns the best open neighbour if that is better than the box in `slot`. If not, the box stays.
template <class T>
HWY_INLINE std::optional<std::uint32_t> keep_unless_beaten(const Field<T>& field,
                                                           std::uint32_t slot, Rank rank,
                                                           std::vector<std::uint32_t>& room) {
  const std::span<const std::uint32_t> neighbors = find_overlaps(field, slot, room);
  std::uint32_t best = slot;
  for (const std::uint32_t other : neighbors) {
    const Rank other_rank = read(field.ranks[other]);
    best = other_rank < rank ? other : best;
    rank = std::min(rank, other_rank);
  }
  if (best != slot) return best;
  for (const std::uint32_t other : neighbors) {
    write(field.ranks[other], read(field.ranks[other]) | (other != slot ? kSuppressed : 0));
  }
  write(field.stays[slot], true);
  return std::nullopt;
}

template <class T>
void settle_slots(std::string_view op, const Field<T>& shared_field, TaskQueue& queue,
                  const Context& context) {
  const Field<T> field = shared_field;  // A copy that no store can alias.
  std::vector<std::uint32_t> room;
  std::vector<std::uint32_t> waiting;  // Each is beaten by the next, and the last by `slot`.
  while (const auto task = queue.next()) {
    if (*task > 0) check_interrupted(op, context);
    const std::int64_t end = std::min<std::int64_t>((*task + 1) * kSlotsPerTask, field.size);
    for (auto first = static_cast<std::uint32_t>(*task * kSlotsPerTask); first < end; ++first) {
      for (std::uint32_t slot = first;;) {
        const Rank rank = read(field.ranks[slot]);
        if (rank < kSuppressed && !read(field.stays[slot])) {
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
}  // namespace foveal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal {
namespace {

// Up to here, testing every pair is quicker than building a grid.
constexpr std::size_t kMostWithoutGrid = 256;
constexpr double kNanosecondsPerSlot = 10;

// Sets kSuppressed in `slots`.
template <class T>
void settle(std::string_view op, const Box<T>* boxes, std::span<Rank> slots, T limit,
            const BoxGrid<T>* grid, const Context& context) {
  const std::int64_t size = std::ssize(slots);
  const std::int64_t pitch = round_up(size + std::int64_t{kMostLanes}, kMostLanes);
  const Scratch<T> table(context, 5 * pitch);
  T* const column[] = {&table[0], &table[pitch], &table[2 * pitch], &table[3 * pitch],
                       &table[4 * pitch]};
  for (std::int64_t slot = 0; slot < size; ++slot) {
    const Box<T> box = boxes[index_of(slots[slot])];
    column[0][slot] = box.x1;
    column[1][slot] = box.y1;
    column[2][slot] = box.x2;
    column[3][slot] = box.y2;
    column[4][slot] = box.area();
  }
  for (T* values : column)
    std::fill_n(values + size, kMostLanes, std::numeric_limits<T>::quiet_NaN());
  const Scratch<bool> stays(context, size);
  std::fill(stays.begin(), stays.end(), false);

  const Field<T> field{column[0], column[1],    column[2],    column[3],
                       column[4], slots.data(), stays.data(), static_cast<std::uint32_t>(size),
                       limit,     grid};
  parallel_tasks(context, divide_up(size, kSlotsPerTask), kSlotsPerTask * kNanosecondsPerSlot,
                 [&](TaskQueue& queue) {
                   FOVEAL_DISPATCH(settle_slots<T>)(op, field, queue, context);
                 });
}

}  // namespace

template <class T>
void mark_suppressed(std::string_view op, const Box<T>* boxes, std::span<const Rank> ranks, T limit,
                     bool* suppressed, const Context& context) {
  for (const Rank rank : ranks) suppressed[index_of(rank)] = false;
  if (ranks.size() < 2 || limit >= 1) return;
  const auto run = [&](std::span<Rank> slots, const BoxGrid<T>* grid) {
    settle(op, boxes, slots, limit, grid, context);
    for (const Rank rank : slots) suppressed[index_of(rank)] = rank >= kSuppressed;
  };
  // Below 0 even distant boxes overlap.
  if (ranks.size() <= kMostWithoutGrid || limit < 0) {
    std::vector<Rank> slots(ranks.begin(), ranks.end());
    return run(slots, nullptr);
  }
  const BoxGrid<T> grid(boxes, ranks, limit, context);
  run(grid.slots(), &grid);
}

template void mark_suppressed(std::string_view, const Box<float>*, std::span<const Rank>, float,
                              bool*, const Context&);
template void mark_suppressed(std::string_view, const Box<double>*, std::span<const Rank>, double,
                              bool*, const Context&);

}  // namespace foveal
#endif
