#include "layout/sides.h"

#include <algorithm>
#include <cstdlib>

#include "core/host_memory.h"

namespace foveal::layout {
namespace {

constexpr std::int64_t kLine = kCacheLineBytes;

void add_row(Sides& sides, int index) {
  const CopyAxis axis = take_axis(sides.rest, index);
  sides.rows.push_back(axis.from_stride < 0 ? reverse_axis(axis, sides.to_offset, sides.from_offset)
                                            : axis);
}

bool grow_rows(Sides& sides, std::int64_t cell_bytes, bool dense) {
  const std::int64_t bytes = cell_count(sides.rows) * cell_bytes;
  int finest = -1;
  std::int64_t least = kLine;
  for (int i = 0; i < sides.rest.size() && bytes < kLine; ++i) {
    const std::int64_t stride = std::abs(sides.rest[i].from_stride);
    if (stride == 0 || stride >= least || (dense && stride != bytes)) continue;
    finest = i;
    least = stride;
  }
  if (finest >= 0) add_row(sides, finest);
  return finest >= 0;
}

bool grow_columns(Sides& sides, std::int64_t cell_bytes, bool dense) {
  const std::int64_t bytes = cell_count(sides.columns) * cell_bytes;
  if (sides.rest.empty() || bytes >= kLine) return false;
  const std::int64_t stride = sides.rest.back().to_stride;
  if (dense ? stride != bytes : stride >= kLine) return false;
  sides.columns.push_back(take_axis(sides.rest, sides.rest.size() - 1));
  return true;
}

}  // namespace

Sides grow_sides(const Axes<CopyAxis>& axes, int across, std::int64_t cell_bytes, bool dense) {
  Sides sides{.rest = axes};
  sides.columns.push_back(take_axis(sides.rest, axes.size() - 1));
  add_row(sides, across);
  // An axis may suit both, so the shorter side chooses first.
  for (bool grew = true; grew;) {
    const bool rows_first = cell_count(sides.rows) < cell_count(sides.columns);
    grew = (rows_first && grow_rows(sides, cell_bytes, dense)) ||
           grow_columns(sides, cell_bytes, dense) || grow_rows(sides, cell_bytes, dense);
  }
  return sides;
}

std::int64_t cell_count(const Axes<CopyAxis>& axes) {
  std::int64_t count = 1;
  for (const CopyAxis& axis : axes) count *= axis.size;
  return count;
}

CopyAxis take_axis(Axes<CopyAxis>& axes, int index) {
  const CopyAxis axis = axes[index];
  std::copy(axes.begin() + index + 1, axes.end(), axes.begin() + index);
  axes.pop_back();
  return axis;
}

}  // namespace foveal::layout
