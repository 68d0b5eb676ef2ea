#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "boxes/box_grid.h"
#include "boxes/rectangle_list.h"
#include "boxes/suppress.h"
#include "core/parallel.h"

namespace foveal::boxes {
namespace {

// Screening so many against each other takes less time than building a grid.
constexpr std::int64_t kMostWithoutGrid = 256;
// With more, a box's neighbours are seldom in the caches when its turn comes.
constexpr std::int64_t kMostInCache = 1 << 16;
constexpr double kNanosecondsPerRectangle = 40;
constexpr double kNanosecondsPerTest = 1;
// Indices, ranks and slots are three unrelated orders, so boxes are fetched this many steps ahead.
constexpr std::uint32_t kAhead = 8;

// It is widened by a share of its distance from the origin, so that rounding cannot collapse it.
Box<double> bounds_of(const Rectangle& r) {
  const double across = r.reach_x + 1e-11 * std::abs(r.x);
  const double down = r.reach_y + 1e-11 * std::abs(r.y);
  return {r.x - across, r.y - down, r.x + across, r.y + down};
}

// The limit at which a BoxGrid of the bounds finds every pair with an IoU above `limit`. A strip
// over a share u of a box's extent holds at most 1 - (1 - u)^2 of its area, as for a square on its
// corner, so the extents are within a factor of u. The grid's reach at u is more than that of the
// screen.
double limit_for_bounds(double limit) { return 0.99 * (1 - std::sqrt(1 - limit)); }

// Takes out the boxes that overlap no other, which are kept whatever their rank. So this goes in
// the order of the grid, which the caches like, and stops where it finds too few to pay.
void remove_lone_boxes(const BoxGrid<double>& grid, const RectangleList& open, double limit,
                       std::uint32_t* room, Poller& poller, bool* is_lone) {
  constexpr std::int64_t kTestsSavedPerBox = 128;
  const std::span<const KeyedIndex> slots = grid.slots();
  std::int64_t budget = 16 * kTestsSavedPerBox;
  for (std::uint32_t slot = 0; slot < slots.size() && budget > 0; ++slot) {
    const Rectangle box = open[slot];
    bool overlaps = false;
    grid.visit_neighbors(bounds_of(box), [&](std::int64_t begin, std::int64_t end) {
      if (overlaps) return;
      poller.before_work(kNanosecondsPerTest * static_cast<double>(end - begin));
      budget -= end - begin;
      overlaps = std::ranges::any_of(open.screen(box, limit, begin, end, room),
                                     [=](std::uint32_t other) { return other != slot; });
    });
    if (overlaps) {
      budget -= kTestsSavedPerBox;
      continue;
    }
    budget += kTestsSavedPerBox;
    open.remove(slot);
    is_lone[index_of(slots[slot])] = true;
  }
}

}  // namespace

template <class T>
void suppress_rotated(std::string_view op, const RotatedBox<T>* boxes,
                      std::span<const KeyedIndex> ranks, T limit, bool* suppressed,
                      const Context& context) {
  // No IoU is negative, so below 0 the best box suppresses all the others.
  for (const KeyedIndex rank : ranks) suppressed[index_of(rank)] = limit < 0 && rank != ranks[0];
  const std::int64_t count = std::ssize(ranks);
  if (limit < 0 || count == 1) return;

  // From here on a box is known by its place in `ranks`.
  const Scratch<Rectangle> rectangles(context, count);
  parallel_for(context, count, kNanosecondsPerRectangle, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if (i + kAhead < end) prefetch(boxes + index_of(ranks[i + kAhead]), 0);
      rectangles[i] = Rectangle::of(boxes[index_of(ranks[i])]);
    }
  });
  const Scratch<KeyedIndex> places(context, count);
  std::iota(places.begin(), places.end(), KeyedIndex{0});
  std::span<const KeyedIndex> slots = places.span();
  std::optional<BoxGrid<double>> grid;
  if (count > kMostWithoutGrid) {
    const Scratch<Box<double>> bounds(context, count);
    std::transform(rectangles.begin(), rectangles.end(), bounds.begin(), bounds_of);
    grid.emplace(bounds.data(), slots, limit_for_bounds(limit), context);
    const auto with_area =
        std::ranges::count_if(rectangles, [](const Rectangle& r) { return !r.is_empty(); });
    // It leaves out a box whose bounds overflow.
    if (std::ssize(grid->slots()) == with_area) {
      slots = grid->slots();
    } else {
      grid.reset();
    }
  }
  const RectangleList open(std::ssize(slots), context);
  const Scratch<std::uint32_t> slot_of(context, count);
  std::fill(slot_of.begin(), slot_of.end(), 0);
  for (std::uint32_t slot = 0; slot < slots.size(); ++slot) {
    if (slot + kAhead < slots.size()) prefetch(&rectangles[index_of(slots[slot + kAhead])], 0);
    open.set(slot, rectangles[index_of(slots[slot])]);
    slot_of[index_of(slots[slot])] = slot;
  }

  const Scratch<std::uint32_t> room(context, count);
  Poller poller(op, context);
  const Scratch<bool> is_lone(context, count);
  std::fill(is_lone.begin(), is_lone.end(), false);
  if (grid && count > kMostInCache)
    remove_lone_boxes(*grid, open, limit, room.data(), poller, is_lone.data());
  for (std::int64_t place = 0; place < count; ++place) {
    if (place + kAhead < count && !is_lone[place + kAhead])
      open.fetch_ahead(slot_of[place + kAhead]);
    const Rectangle& kept = rectangles[place];
    if (is_lone[place] || suppressed[index_of(ranks[place])] || kept.is_empty()) continue;
    open.remove(slot_of[place]);
    const auto suppress_among = [&](std::int64_t begin, std::int64_t end) {
      poller.before_work(kNanosecondsPerTest * static_cast<double>(end - begin));
      for (const std::uint32_t slot : open.screen(kept, limit, begin, end, room.data())) {
        if (static_cast<T>(rotated_iou(kept, open[slot])) > limit) {
          open.remove(slot);
          suppressed[index_of(ranks[slots[slot]])] = true;
        }
      }
    };
    if (grid) {
      grid->visit_neighbors(bounds_of(kept), suppress_among);
    } else {
      suppress_among(place + 1, count);
    }
  }
}

template void suppress_rotated(std::string_view, const RotatedBox<float>*,
                               std::span<const KeyedIndex>, float, bool*, const Context&);
template void suppress_rotated(std::string_view, const RotatedBox<double>*,
                               std::span<const KeyedIndex>, double, bool*, const Context&);

}  // namespace foveal::boxes
