#pragma once

#include <string_view>

#include "layout/kernels/kernels.h"

namespace foveal::layout {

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

  // Each tile is built in scratch memory and then written out in whole cache lines.
  bool staged = false;
  // The target is too large to stay in the caches, so it is written past them.
  bool streaming = false;
};

}  // namespace foveal::layout
