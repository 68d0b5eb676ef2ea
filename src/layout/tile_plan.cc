#include "layout/tile_plan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "core/arithmetic.h"
#include "core/host_memory.h"
#include "layout/kernels/line_shuffle.h"
#include "layout/shuffle_plan.h"
#include "layout/sides.h"

namespace foveal::layout {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;
constexpr std::int64_t kLine = kCacheLineBytes;

constexpr std::int64_t kMaxChannels = 4;

// An inner axis shorter than this does not pay for a loop of its own.
constexpr std::int64_t kMinLoopCells = 12;
// Less than this is copied before a table has been worked out.
constexpr std::int64_t kMinTabulatedBytes = 256;

// A smaller tile costs more to reach than to copy.
constexpr std::int64_t kMinTileBytes = 256;
// Tiles that share out work, that must stay in the first-level cache, and in the second.
constexpr std::int64_t kTaskBytes = 64 * kKiB;
constexpr std::int64_t kDirectTileBytes = 16 * kKiB;
constexpr std::int64_t kStagedTileBytes = 128 * kKiB;
// The length of the rows that such a stage writes, if they are whole lines.
constexpr std::int64_t kStagedRowBytes = 512;

// The runs that a woven tile reads. It is small, so that the next one is fetched while it is being
// written; with runs of a page, a transpose takes half as long again.
constexpr std::int64_t kWovenSourceBytes = 512;
// More rows than this would not let its stage stay in the first-level cache.
constexpr std::int64_t kMaxWovenRows = 256;
// The runs in which pixels go to their planes with non-temporal stores. Longer ones leave the reads
// idle for too long, and shorter ones have more partial lines.
constexpr std::int64_t kNonTemporalPlaneBytes = kKiB;

// A target of this size does not stay in the caches, so non-temporal stores cost a reader nothing.
// The scattered writes of a transpose gain from it sooner.
constexpr std::int64_t kMinNonTemporalBytes = 16 * kMiB;
constexpr std::int64_t kMinNonTemporalStagedBytes = 8 * kMiB;

bool is_lane(std::int64_t bytes, std::int64_t widest) {
  return bytes <= widest && std::has_single_bit(static_cast<std::uint64_t>(bytes));
}

// Each try_ method either leaves the plan as it was or completes it.
class Planner {
 public:
  Planner(const CanonicalCopy& copy, TilePlan& plan)
      : plan_(plan), axes_(plan.outer), group_(plan.pattern.group), cell_(copy.element_bytes) {
    plan.whole = {copy.to, copy.from, {}, {}};
    total_bytes_ = cell_;
    for (const CopyAxis& axis : axes_) total_bytes_ *= axis.size;
    if (!axes_.empty() && axes_.back().to_stride == cell_ && axes_.back().from_stride == cell_) {
      cell_ *= take_innermost().size;
    }
    group_.cell_bytes = cell_;
    flatten(0);
  }

  void choose() {
    if (try_rows() || try_interleave() || try_deinterleave() || try_permute(true) ||
        try_transpose() || try_fill() || try_shuffle() || try_permute(false) || try_gather()) {
      return;
    }
    use("cells", cells_kernel(cell_));
    tile_innermost();
  }

 private:
  bool try_rows() {
    if (cell_ < kLine && !axes_.empty()) return false;
    plan_.non_temporal = total_bytes_ >= kMinNonTemporalBytes && cell_ >= kKiB;
    use("rows", rows_kernel(plan_.non_temporal));
    group_.cell_bytes = 1;
    plan_.whole.columns = {cell_, 1, 1};
    if (cell_ <= kTaskBytes) plan_.whole.rows = take_innermost();
    size_tiles_in_order();
    return true;
  }

  bool try_interleave() {
    if (axes_.size() < 2 || !is_lane(cell_, 8)) return false;
    const CopyAxis channels = axes_.back();
    const CopyAxis pixels = axes_[axes_.size() - 2];
    if (channels.size > kMaxChannels || channels.to_stride != cell_ ||
        pixels.from_stride != cell_ || pixels.to_stride != channels.size * cell_ ||
        pixels.size * cell_ < 2 * kBlockBytes) {
      return false;
    }
    plan_.non_temporal = total_bytes_ >= kMinNonTemporalBytes;
    use("interleave", interleave_kernel(cell_, channels.size, plan_.non_temporal));
    plan_.whole.rows = take_innermost();
    plan_.whole.columns = take_innermost();
    size_tiles_of_pixels();
    return true;
  }

  bool try_deinterleave() {
    const int across = dense_source_axis();
    if (across < 0 || !is_lane(cell_, 8)) return false;
    const std::int64_t channels = axes_[across].size;
    const CopyAxis pixels = axes_.back();
    if (channels > kMaxChannels || pixels.from_stride != channels * cell_ ||
        pixels.size * cell_ < 2 * kBlockBytes) {
      return false;
    }
    use("deinterleave", deinterleave_kernel(cell_, channels));
    take_crossing_axes(across);
    size_tiles_of_pixels();
    if (total_bytes_ >= kMinNonTemporalBytes) {
      plan_.route = Route::kStaged;
      plan_.non_temporal = true;
      plan_.tile_columns = std::min(plan_.tile_columns, kNonTemporalPlaneBytes / cell_);
    }
    return true;
  }

  bool try_transpose() {
    const int across = dense_source_axis();
    if (across < 0 || !fits_patch(axes_[across].size, axes_.back().size)) return false;
    // Up to 7 channels, a shuffle for each does less than patches that overlap.
    const bool few_channels =
        axes_[across].size * cell_ < kBlockBytes && axes_[across].size < kMaxSegments;
    if (few_channels && try_shuffle()) return true;
    use("transpose", transpose_kernel(cell_));
    take_crossing_axes(across);
    size_crossing_tiles();
    if (!plan_.non_temporal || cell_ == 3) return true;
    if (has_rows_of_whole_lines()) {
      plan_.route = Route::kWoven;
      plan_.tile_rows = std::min({plan_.whole.rows.size, kWovenSourceBytes / cell_, kMaxWovenRows});
      plan_.tile_columns = std::min(plan_.whole.columns.size, kMaxWovenRunBytes / cell_);
    } else if (plan_.tile_columns < plan_.whole.columns.size) {
      plan_.overlapping_columns = kLine / cell_;
    }
    return true;
  }

  bool has_rows_of_whole_lines() const {
    const Tile& whole = plan_.whole;
    std::int64_t offsets = whole.rows.to_stride | whole.columns.size * cell_ |
                           reinterpret_cast<std::intptr_t>(whole.to);
    for (const CopyAxis& axis : axes_) offsets |= axis.to_stride;
    return offsets % kLine == 0;
  }

  // A transpose whose sides are shorter than a cache line, unless each takes in further axes. For
  // vectors they must stay dense.
  bool try_permute(bool in_vectors) {
    const int across = in_vectors ? dense_source_axis() : finest_source_axis();
    if (across < 0 || total_bytes_ < kMinTabulatedBytes) return false;
    const Sides sides = grow_sides(axes_, across, cell_, in_vectors);
    if (sides.rows.size() + sides.columns.size() == 2) return false;
    if (in_vectors && !fits_patch(cell_count(sides.rows), cell_count(sides.columns))) return false;
    use("permute", in_vectors ? permute_kernel(cell_) : permute_cells_kernel(cell_));
    axes_ = sides.rest;
    Tile& whole = plan_.whole;
    whole.to += sides.to_offset;
    whole.from += sides.from_offset;
    whole.rows = sides.rows.back();
    whole.columns = sides.columns.back();
    plan_.tile_rows = tabulate(sides.rows, plan_.pattern.row_group);
    plan_.tile_columns = tabulate(sides.columns, group_);
    return true;
  }

  // Makes a group of all but the last axis, and returns how much of that one a tile takes.
  std::int64_t tabulate(const Axes<CopyAxis>& side, Group& group) const {
    group.reset();
    for (int i = 0; i + 1 < side.size(); ++i) group.add_outer(side[i]);
    CopyAxis part = side.back();
    const std::int64_t tiles = divide_up(part.size, kMaxGroupCells / group.cells);
    part.size = divide_up(part.size, tiles);
    group.repeat_along(part);
    return part.size;
  }

  bool fits_patch(std::int64_t rows, std::int64_t columns) const {
    return (cell_ == 3 || is_lane(cell_, 8)) && std::min(rows, columns) >= (cell_ == 1 ? 8 : 4);
  }

  bool try_fill() {
    const CopyAxis inner = axes_.back();
    if (inner.from_stride != 0 || inner.to_stride != cell_ || !is_lane(cell_, kBlockBytes) ||
        inner.size * cell_ < kBlockBytes) {
      return false;
    }
    use("fill", fill_kernel(cell_));
    tile_innermost();
    return true;
  }

  bool try_shuffle() {
    if (total_bytes_ < kMinTabulatedBytes) return false;
    // The dense inner axes that can be the columns, with those inside them as the group.
    int candidates = 0;
    for (std::int64_t bytes = cell_; candidates < axes_.size() && bytes <= kBlockBytes;) {
      const CopyAxis& axis = axes_[axes_.size() - 1 - candidates];
      if (axis.to_stride != bytes) break;
      bytes *= axis.size;
      ++candidates;
    }
    Shuffle& shuffle = plan_.pattern.shuffle;
    for (int grouped = candidates - 1; grouped >= 0; --grouped) {
      const CopyAxis& columns = axes_[axes_.size() - 1 - grouped];
      if (columns.size * columns.to_stride < kBlockBytes) break;
      flatten(grouped);
      if (plan_shuffle(group_, columns.from_stride, shuffle) &&
          columns.size >= shuffle.columns + shuffle.margin) {
        const bool is_large = total_bytes_ >= kMinNonTemporalBytes;
        const TileKernel in_lines = line_shuffle_kernel(group_, columns, is_large);
        use("shuffle", shuffle_kernel(shuffle.segment_count));
        tile_innermost(grouped);
        // Crossing tiles have short rows, and may be written to a stage.
        if (in_lines != nullptr && !crosses_) {
          use("shuffle", in_lines);
          plan_.non_temporal = is_large;
        }
        return true;
      }
    }
    flatten(0);
    return false;
  }

  bool try_gather() {
    int grouped = 0;
    for (std::int64_t cells = 1; grouped + 1 < axes_.size(); ++grouped) {
      const std::int64_t size = axes_[axes_.size() - 1 - grouped].size;
      if (size >= kMinLoopCells || cells * size > kMaxGroupCells) break;
      cells *= size;
    }
    if (grouped == 0) return false;
    flatten(grouped);
    use("gather", gather_kernel(cell_));
    tile_innermost(grouped);
    return true;
  }

  void use(std::string_view name, TileKernel kernel) {
    plan_.kernel_name = name;
    plan_.kernel = kernel;
  }

  // Makes the group of the innermost `count` axes.
  void flatten(int count) {
    group_.reset();
    for (int i = 1; i <= count; ++i) group_.add_outer(axes_[axes_.size() - i]);
  }

  CopyAxis take_innermost() {
    return axes_.empty() ? CopyAxis() : take_axis(axes_, axes_.size() - 1);
  }

  // The axis that takes shorter steps through the source than the innermost does, or -1.
  int finest_source_axis() const {
    int finest = axes_.size() - 1;
    for (int i = finest - 1; i >= 0; --i) {
      const std::int64_t stride = std::abs(axes_[i].from_stride);
      if (stride != 0 && stride < std::abs(axes_[finest].from_stride)) finest = i;
    }
    return finest < axes_.size() - 1 ? finest : -1;
  }

  // That axis if it is dense in the source while the innermost is in the target, or -1.
  int dense_source_axis() const {
    const int across = finest_source_axis();
    const bool dense = across >= 0 && std::abs(axes_[across].from_stride) == cell_ &&
                       axes_.back().to_stride == cell_;
    return dense ? across : -1;
  }

  // Whether, in the target's order, one step of this axis pushes out the lines that the next reads.
  bool evicts_between_steps(int across) const {
    std::int64_t lines = group_.cells;
    bool aliased = false;
    for (int i = across + 1; i < axes_.size(); ++i) {
      const std::int64_t stride = std::abs(axes_[i].from_stride);
      lines *= stride >= kLine ? axes_[i].size : axes_[i].size * stride / kLine + 1;
      aliased |= crowds_cache_sets(stride);
    }
    return lines > (aliased ? kCacheWays : kDirectTileBytes / kLine);
  }

  // The rows go forwards through the source.
  void take_crossing_axes(int across) {
    Tile& whole = plan_.whole;
    crosses_ = true;
    whole.columns = take_innermost();
    whole.rows = take_axis(axes_, across);
    if (whole.rows.from_stride < 0) whole.rows = reverse_axis(whole.rows, whole.to, whole.from);
  }

  // The columns are the innermost axis outside the group.
  void tile_innermost(int grouped = 0) {
    for (; grouped > 0; --grouped) axes_.pop_back();
    const int across = finest_source_axis();
    if (across >= 0 && std::abs(axes_[across].from_stride) <= kLine &&
        evicts_between_steps(across)) {
      take_crossing_axes(across);
      return size_crossing_tiles();
    }
    plan_.whole.columns = take_innermost();
    CopyAxis& rows = plan_.whole.rows;
    rows = take_innermost();
    const std::int64_t bytes = rows.size * plan_.whole.columns.size * group_.bytes();
    if (bytes >= kMinTileBytes || axes_.empty() || axes_.back().size <= rows.size) {
      return size_tiles_in_order();
    }
    plan_.inner = std::exchange(rows, take_innermost());
    plan_.tile_columns = plan_.whole.columns.size;
    plan_.tile_rows = std::min(rows.size, kDirectTileBytes / bytes);
  }

  // Memory is read once in any case, so the tiles only share out the work.
  void size_tiles_in_order() {
    const std::int64_t groups = std::max<std::int64_t>(kTaskBytes / group_.bytes(), 1);
    plan_.tile_columns = std::min(plan_.whole.columns.size, groups);
    plan_.tile_rows = std::min(plan_.whole.rows.size, groups / plan_.tile_columns);
  }

  void size_tiles_of_pixels() {
    plan_.tile_rows = plan_.whole.rows.size;
    plan_.tile_columns = std::min(plan_.whole.columns.size, kDirectTileBytes / cell_);
  }

  // Neighbouring rows share lines of the source, which must stay in the cache until all have used
  // them. Tiles are near square, so that both sides are touched in long runs.
  void size_crossing_tiles() {
    const Tile& whole = plan_.whole;
    const std::int64_t bytes = group_.bytes();
    const bool staged = deserves_stage();
    plan_.route = staged ? Route::kStaged : Route::kDirect;
    plan_.non_temporal = staged && total_bytes_ >= kMinNonTemporalStagedBytes;
    const std::int64_t budget = staged ? kStagedTileBytes : kDirectTileBytes;
    const std::int64_t groups = std::max<std::int64_t>(budget / bytes, 1);
    const std::int64_t side = std::int64_t{1} << ((std::bit_width(std::uint64_t(groups)) - 1) / 2);
    const auto extent = [&](std::int64_t size, std::int64_t across) {
      const auto most = std::max<std::int64_t>(std::bit_floor(std::uint64_t(groups / across)), 1);
      return size <= most + most / 2 ? size : most;
    };
    plan_.tile_columns = extent(whole.columns.size, std::min(whole.rows.size, side));
    // Longer runs only pay by having fewer partial lines at their ends.
    if (staged && whole.rows.to_stride % kLine == 0 && kStagedRowBytes % bytes == 0) {
      plan_.tile_columns = std::min(plan_.tile_columns, kStagedRowBytes / bytes);
    }
    plan_.tile_rows = extent(whole.rows.size, plan_.tile_columns);
  }

  // A few rows, or planes that fit the cache, are written well enough without one.
  bool deserves_stage() const {
    const Tile& whole = plan_.whole;
    const std::int64_t row_bytes = whole.columns.size * cell_;
    const bool writes_long_runs = group_.cells == 1 && whole.columns.to_stride == cell_ &&
                                  (row_bytes >= 2 * kLine || row_bytes == whole.rows.to_stride);
    if (!writes_long_runs || whole.rows.size <= kCacheWays) return false;
    if (whole.rows.size * row_bytes < kDirectTileBytes) return false;
    if (crowds_cache_sets(whole.rows.to_stride)) return total_bytes_ >= 2 * kStagedTileBytes;
    // Patches of RGB pixels return to each line of the target most often.
    return total_bytes_ >= kMinNonTemporalStagedBytes / (cell_ == 3 ? 2 : 1);
  }

  TilePlan& plan_;
  Axes<CopyAxis>& axes_;
  Group& group_;
  std::int64_t cell_;
  std::int64_t total_bytes_;
  bool crosses_ = false;
};

}  // namespace

TilePlan::TilePlan(const CanonicalCopy& copy) : outer(copy.axes) { Planner(copy, *this).choose(); }

}  // namespace foveal::layout
