#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "like_torch/ordered_resize.h"

// The kernels of resize_in_order. They have torch's bits on the targets that fuse a multiply-add.
namespace foveal::like_torch {

// The rows of a strip are turned on their side in tiles of this many samples.
inline constexpr std::int64_t kTileSamples = 4;

// The horizontal pass. A row of its result is `sides` times `planes` runs of samples.
struct RowPass {
  // The column, in a chunk's memory, that a sample of the rows becomes.
  struct Tile {
    std::int64_t sample;
    std::int64_t column;
  };
  // Consecutive outputs, and the tiles that they read.
  struct Chunk {
    resample::TapSpan outputs;
    resample::TapSpan tiles;
  };

  OrderedTaps taps;       // With chunks, each span starts at a column, not at an input.
  std::int64_t channels;  // Interleaved in the input.
  std::int64_t planes;    // 1, or `channels` to take them apart.
  std::int64_t sides;     // 1, or 2 to copy the samples of the two terms instead of adding them.
  std::vector<Tile> tiles = {};
  std::vector<Chunk> chunks = {};
  std::int64_t most_columns = 0;  // Of any chunk's inputs and outputs together.

  bool copies_pixels() const { return sides == 2 && planes < channels && channels <= kTileSamples; }
  bool keeps_rows(std::int64_t width) const {
    return taps.stride == 1 && taps.outputs() == width && planes == 1;
  }
  std::int64_t run_length() const { return taps.outputs() * channels / planes; }
};

// One run of a row of the result.
struct ColumnSum {
  std::span<const OrderedTaps::Term> terms;
  const float* const* rows;
  std::int64_t start;  // Within the rows, from where a whole vector may be read.
  std::int64_t length;
  // For a sum of corners: the horizontal weight of each sample of the first side, then those of
  // the second. The second side is `side_step` further on, both there and in the rows.
  const float* side_weights;
  std::int64_t side_step;
};

struct OrderedKernels {
  // Takes at most kStripRows rows, and aligned memory for that many times `most_columns`.
  void (*along_rows)(const RowPass& pass, std::span<const float* const> rows, float* memory,
                     float* out, std::int64_t stride);
  // The same for two sides and one plane of two to four channels, with no need of chunks or memory.
  void (*copy_sides)(const RowPass& pass, std::span<const float* const> rows, std::int64_t width,
                     float* out, std::int64_t stride);
  void (*down_columns)(const ColumnSum& sum, void* out);
};

// `dtype` is the result's.
OrderedKernels ordered_kernels(DType dtype);

}  // namespace foveal::like_torch
