#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "boxes/box.h"
#include "boxes/ranking.h"
#include "core/scratch.h"

namespace foveal::boxes {

// Numbers boxes with slots, so that all that can overlap a given box lie in a few runs of slots.
//
// An IoU above t implies the same of the boxes' extents along each axis. So their widths w and v
// are within a factor of t, their centres are less than (w + v) / 2 * (1 - t) / (1 + t) apart, and
// the same goes for heights. Boxes are therefore split into levels by width and by height, and each
// level has a grid, with cells to suit its boxes, that holds them by their centres.
//
// A grid has no bounds. Its rows wind round a ring with about as many cells as the level has boxes,
// so empty space costs nothing, and a row's neighbouring cells are one run. Boxes that share a cell
// by accident cost only a test.
template <class T>
class BoxGrid {
 public:
  // For a limit from 0 up to 1. Boxes without a positive, finite area overlap nothing at such a
  // limit, and get no slot.
  BoxGrid(const Box<T>* boxes, std::span<const KeyedIndex> ranks, T limit, const Context& context);

  // The rank in each slot. The grid itself no longer reads them.
  std::span<KeyedIndex> slots() const { return slots_.span(); }

  // Calls visit(begin, end) on runs that cover every slot whose box overlaps `box`, which has a
  // slot itself. The runs may overlap each other.
  template <class Visit>
  [[gnu::always_inline]] void visit_neighbors(const Box<T>& box, const Visit& visit) const {
    const Extent x = Extent::between(box.x1, box.x2);
    const Extent y = Extent::between(box.y1, box.y2);
    if (levels_.size() == 1) return visit_level(levels_[0], x, y, visit);
    const std::uint32_t narrowest = widths_.level_near(x.size * least_ratio_);
    const std::uint32_t widest = widths_.level_near(x.size * most_ratio_);
    const std::uint32_t tallest = heights_.level_near(y.size * most_ratio_);
    for (std::uint32_t i = heights_.level_near(y.size * least_ratio_); i <= tallest; ++i) {
      for (std::uint32_t j = narrowest; j <= widest; ++j) {
        const Level& level = levels_[i * widths_.count + j];
        if (level.box_count > 0) visit_level(level, x, y, visit);
      }
    }
  }

 private:
  // A box along one axis.
  struct Extent {
    T center;
    T size;

    static Extent between(T low, T high) { return {low / 2 + high / 2, high - low}; }
  };

  // Splits a range of sizes into levels of equal ratio.
  struct SizeLevels {
    std::uint32_t least = 0;  // As codes.
    std::uint32_t most = 0;
    std::uint32_t count = 1;
    std::uint64_t scale = 0;

    // A float's bits rise about as its logarithm does.
    static std::uint32_t code(T size) { return bits_as<std::uint32_t>(static_cast<float>(size)); }
    std::uint32_t level_near(T size) const {
      return static_cast<std::uint32_t>((std::clamp(code(size), least, most) - least) * scale >>
                                        32);
    }
  };

  // A level's grid along one axis.
  struct Axis {
    T largest = 0;  // Of its boxes' sizes.
    T cells_per_unit = 0;

    // It never decreases as the position grows, which is all that exactness needs of it.
    std::int32_t cell(T position) const {
      constexpr T kFar = 1 << 29;
      return static_cast<std::int32_t>(std::min(std::max(position * cells_per_unit, -kFar), kFar));
    }
  };

  struct Level {
    Axis x;
    Axis y;
    std::uint32_t box_count = 0;
    std::uint32_t first_cell = 0;
    std::uint32_t ring_size = 0;  // A power of 2.
    std::uint32_t row_step = 0;

    std::uint32_t ring_cell(std::int32_t row, std::int32_t column) const {
      return (static_cast<std::uint32_t>(row) * row_step + static_cast<std::uint32_t>(column)) &
             (ring_size - 1);
    }
  };

  // Inclusive.
  struct Cells {
    std::int32_t first;
    std::int32_t last;

    std::uint64_t count() const { return static_cast<std::uint32_t>(last - first + 1); }
  };

  struct Survey;

  Cells cells_in_reach(const Axis& axis, Extent extent) const {
    using Limits = std::numeric_limits<T>;
    // Both centres have been rounded.
    const T error = std::abs(extent.center) * (4 * Limits::epsilon()) + 4 * Limits::min();
    const T other = std::min(axis.largest, extent.size * most_ratio_);
    const T radius = (extent.size + other) * half_reach_ + error;
    return {axis.cell(extent.center - radius), axis.cell(extent.center + radius)};
  }

  template <class Visit>
  [[gnu::always_inline]] void visit_level(const Level& level, Extent x, Extent y,
                                          const Visit& visit) const {
    const std::uint32_t* starts = cell_starts_.data() + level.first_cell;
    const Cells columns = cells_in_reach(level.x, x);
    const Cells rows = cells_in_reach(level.y, y);
    // Starting on a row costs about as much as testing this many boxes.
    constexpr std::uint64_t kRowCost = 16;
    if (rows.count() * (columns.count() + kRowCost) >= level.ring_size) {
      return visit(starts[0], starts[level.ring_size]);
    }
    for (std::int32_t row = rows.first; row <= rows.last; ++row) {
      const std::uint32_t begin = level.ring_cell(row, columns.first);
      std::uint64_t end = begin + columns.count();
      if (end > level.ring_size) [[unlikely]] {
        visit(starts[0], starts[end - level.ring_size]);
        end = level.ring_size;
      }
      visit(starts[begin], starts[end]);
    }
  }

  void choose_levels(const Survey& survey);
  void assign_levels(const Box<T>* boxes, std::span<const KeyedIndex> ranks, std::uint32_t* places,
                     const Context& context);
  // Returns the number of cells.
  std::uint32_t choose_cells(const Survey& survey);
  void assign_cells(const Box<T>* boxes, std::span<const KeyedIndex> ranks, std::uint32_t* places,
                    const Context& context) const;

  // Bounds on the ratio of two overlapping boxes' sizes along an axis, and on their distance over
  // the sum of those sizes.
  T least_ratio_;
  T most_ratio_;
  T half_reach_;
  SizeLevels widths_;
  SizeLevels heights_;
  std::vector<Level> levels_;
  Scratch<std::uint32_t> cell_starts_;
  Scratch<KeyedIndex> slots_;
};

}  // namespace foveal::boxes
