#include <algorithm>
#include <utility>

#include "core/arithmetic.h"
#include "core/host_memory.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "layout/canonical.h"
#include "layout/tile_plan.h"

namespace foveal::layout {
namespace {

constexpr double kNanosecondsPerByte = 0.08;

// Counts through the tiles like an odometer: outer axes, columns of tiles, rows, the inner axis.
class TileCursor {
 public:
  explicit TileCursor(const TilePlan& plan) : plan_(plan) {
    const Tile& whole = plan.whole;
    for (const CopyAxis& axis : plan.outer) wheels_[count_++] = {axis, 1, 0};
    wheels_[count_++] = {whole.columns, plan.tile_columns, 0};
    wheels_[count_++] = {whole.rows, plan.tile_rows, 0};
    wheels_[count_++] = {plan.inner, 1, 0};
  }

  std::int64_t tile_count() const {
    std::int64_t tiles = 1;
    for (int i = 0; i < count_; ++i) tiles *= wheels_[i].positions();
    return tiles;
  }

  void seek(std::int64_t tile) {
    for (int i = count_ - 1; i >= 0 && tile > 0; --i) {
      Wheel& wheel = wheels_[i];
      move(wheel, tile % wheel.positions() * wheel.step);
      tile /= wheel.positions();
    }
  }

  // After the last tile comes the first.
  void advance() {
    for (int i = count_ - 1; i >= 0; --i) {
      Wheel& wheel = wheels_[i];
      if (wheel.index + wheel.step < wheel.axis.size) return move(wheel, wheel.step);
      move(wheel, -wheel.index);
    }
  }

  Tile tile() const {
    return {to_, from_, wheels_[count_ - 2].current(), wheels_[count_ - 3].current()};
  }

  std::int64_t first_column() const { return wheels_[count_ - 3].index; }

  // The tile with up to so many of the columns before it.
  Tile tile_with(std::int64_t earlier) const {
    Tile wider = tile();
    earlier = std::min(earlier, first_column());
    wider.to -= earlier * wider.columns.to_stride;
    wider.from -= earlier * wider.columns.from_stride;
    wider.columns.size += earlier;
    return wider;
  }

 private:
  struct Wheel {
    std::int64_t positions() const { return divide_up(axis.size, step); }
    CopyAxis current() const {
      return {std::min(step, axis.size - index), axis.to_stride, axis.from_stride};
    }

    CopyAxis axis;
    std::int64_t step;
    std::int64_t index;
  };

  void move(Wheel& wheel, std::int64_t distance) {
    wheel.index += distance;
    to_ += distance * wheel.axis.to_stride;
    from_ += distance * wheel.axis.from_stride;
  }

  const TilePlan& plan_;
  std::byte* to_ = plan_.whole.to;
  const std::byte* from_ = plan_.whole.from;
  Wheel wheels_[kMaxRank + 3];
  int count_ = 0;
};

void copy_tiles(const TilePlan& plan, TileCursor& cursor, std::int64_t count) {
  for (; count > 0; --count, cursor.advance()) plan.kernel(cursor.tile(), plan.pattern);
}

// With strides that are large powers of two, the lines that a tile writes compete for a few cache
// sets. Those of the stage do not, and the target's are then each written once and in full.
void copy_staged_tiles(const TilePlan& plan, TileCursor& cursor, std::int64_t count,
                       const Context& context) {
  constexpr std::int64_t kLine = kCacheLineBytes;
  const std::int64_t cell = plan.pattern.group.cell_bytes;
  const std::int64_t overlap = plan.overlapping_columns;
  const std::int64_t row_bytes = (overlap + plan.tile_columns) * cell;
  const std::int64_t pitch = row_bytes % (2 * kLine) == 0 ? row_bytes + kLine : row_bytes;
  const Scratch<std::byte> stage(context, plan.tile_rows * pitch);
  for (; count > 0; --count) {
    const Tile own = cursor.tile();
    Tile tile = cursor.tile_with(overlap);
    Tile flushed{own.to,
                 stage.data() + (own.to - tile.to),
                 {own.rows.size, own.rows.to_stride, pitch},
                 {own.columns.size * cell, 1, 1}};
    if (own.rows.to_stride == pitch && flushed.columns.size == pitch) {
      flushed.columns.size *= std::exchange(flushed.rows.size, 1);
    }
    const bool is_last = cursor.first_column() + own.columns.size == plan.whole.columns.size;
    const AlignedEnds aligned{.first = tile.to != own.to, .last = overlap > 0 && !is_last};
    tile.to = stage.data();
    tile.rows.to_stride = pitch;
    plan.kernel(tile, plan.pattern);
    cursor.advance();
    flush_tile(flushed, cursor.tile_with(overlap), plan.non_temporal, aligned);
  }
}

void copy_woven_tiles(const TilePlan& plan, TileCursor& cursor, std::int64_t count,
                      const Context& context) {
  const std::int64_t cell = plan.pattern.group.cell_bytes;
  const WeaveKernel weave = weave_kernel(cell);
  const Scratch<std::byte> stage(context,
                                 weave_stage_bytes(plan.tile_rows, plan.tile_columns, cell));
  for (; count > 0; --count) {
    const Tile tile = cursor.tile();
    cursor.advance();
    if (tile.rows.size * cell >= std::int64_t{kCacheLineBytes}) {
      weave(tile, cursor.tile(), stage.data());
    } else {
      plan.kernel(tile, plan.pattern);
    }
  }
}

}  // namespace

void copy_cpu(const CanonicalCopy& copy, const Context& context) {
  const TilePlan plan(copy);
  const std::int64_t tiles = TileCursor(plan).tile_count();
  const std::int64_t tile_bytes = plan.tile_rows * plan.pattern.row_group.cells *
                                  plan.tile_columns * plan.pattern.group.bytes();
  const double nanoseconds = static_cast<double>(tile_bytes) * kNanosecondsPerByte;
  parallel_for(context, tiles, nanoseconds, [&](std::int64_t begin, std::int64_t end) {
    TileCursor cursor(plan);
    cursor.seek(begin);
    switch (plan.route) {
      case Route::kDirect:
        copy_tiles(plan, cursor, end - begin);
        break;
      case Route::kStaged:
        copy_staged_tiles(plan, cursor, end - begin, context);
        break;
      case Route::kWoven:
        copy_woven_tiles(plan, cursor, end - begin, context);
    }
    if (plan.non_temporal) fence_non_temporal_stores();
  });
}

}  // namespace foveal::layout
