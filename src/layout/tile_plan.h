#pragma once

#include <string_view>

#include "layout/kernels/kernels.h"

namespace foveal::layout {

// How a tile reaches the target.
enum class Route {
  kDirect,
  // It is built in scratch memory and then written out row by row, in whole cache lines.
  kStaged,
  // weave_kernel copies it, if it is tall enough.
  kWoven,
};

// How the CPU does a copy: a kernel covers two of the axes tile by tile, for each index of the
// rest.
struct TilePlan {
  explicit TilePlan(const CanonicalCopy& copy);

  std::string_view kernel_name;
  TileKernel kernel = nullptr;
  Pattern pattern;

  Axes<CopyAxis> outer;
  Tile whole;
  std::int64_t tile_rows = 1;
  std::int64_t tile_columns = 1;
  // A short axis along which each tile is repeated before the next one.
  CopyAxis inner;

  Route route = Route::kDirect;
  // A line that two tiles share would have to be read. So with non-temporal stores a staged tile
  // may make so many columns before its own again, and write that line alone.
  std::int64_t overlapping_columns = 0;
  // The target is too large to stay in the caches, so it is written past them.
  bool non_temporal = false;
};

}  // namespace foveal::layout
