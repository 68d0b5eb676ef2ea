#pragma once

#include "layout/canonical.h"

namespace foveal::layout {

// The two sides of a transpose, each made of one or more axes, innermost first. The rows lie close
// together in the source, and go forwards through it. The columns do so in the target.
struct Sides {
  Axes<CopyAxis> rows;
  Axes<CopyAxis> columns;
  Axes<CopyAxis> rest;
  // How far reversing the rows has moved the start.
  std::int64_t to_offset = 0;
  std::int64_t from_offset = 0;
};

// Starts from axes[across] and the innermost axis, and adds more until each side covers a cache
// line. With `dense`, only axes that continue a side without a gap are added.
Sides grow_sides(const Axes<CopyAxis>& axes, int across, std::int64_t cell_bytes, bool dense);

std::int64_t cell_count(const Axes<CopyAxis>& axes);

// Removes the axis and returns it.
CopyAxis take_axis(Axes<CopyAxis>& axes, int index);

}  // namespace foveal::layout
