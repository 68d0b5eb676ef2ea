#pragma once

#include <algorithm>
#include <cstdint>

#include "core/real.h"
#include "cuda/kernel.h"
#include "detection/roi_geometry.h"
#include "ops/roi_align/plan.h"

// What roi_align's forward and backward CUDA kernels share. A block has a tile of one RoI's result,
// kTileChannels by kTileBins, in shared memory, so that it moves to or from the result in long
// runs.
namespace foveal::cuda {

inline constexpr int kRoiThreads = 256;
inline constexpr int kTileBins = 64;
inline constexpr int kTileChannels = 64;
// A thread works out a bin's taps once for this many channels.
inline constexpr int kChannelsPerThread = 8;
inline constexpr int kLanesPerBin = kTileChannels / kChannelsPerThread;

// [N, C, H, W] strides in elements.
struct MapStrides {
  std::int64_t batch, channel, row, column;

  explicit MapStrides(const TensorView& maps)
      : batch(maps.stride(0)),
        channel(maps.stride(1)),
        row(maps.stride(2)),
        column(maps.stride(3)) {}
};

template <class Real>
struct RoiTile {
  Real values[kTileChannels][kTileBins + 1];  // The odd length spreads a column over the banks.
};

struct TilePlace {
  std::uint32_t roi;
  int first_channel, channels;
  int first_bin, bins;
};

// The sizes of a call, and the RoIs as dense rows of Real.
template <class Real>
struct RoiGrid {
  const Real* rows;
  Real scale;
  RoiAlignSampling sampling;
  std::int64_t batch;
  int channels, height, width;
  int bins_down, bins_across;
  Divisor bin_tiles, rois, bin_columns;

  // The channels change slowest, so that the planes in use stay in the cache.
  FOVEAL_DEVICE TilePlace place(std::uint32_t block) const {
    const int first_bin = static_cast<int>(bin_tiles.peel(block)) * kTileBins;
    const std::uint32_t roi = rois.peel(block);
    const int first_channel = static_cast<int>(block) * kTileChannels;
    return {roi, first_channel, std::min(channels - first_channel, int{kTileChannels}), first_bin,
            std::min(bins_down * bins_across - first_bin, int{kTileBins})};
  }

  // Calls body(bin, lane) for this thread's share of the tile. A warp's threads lie along whichever
  // of the two is consecutive in the maps.
  template <class Body>
  FOVEAL_DEVICE static void for_own_bins(const TilePlace& place, int thread, bool channels_last,
                                         const Body& body) {
    constexpr int kBinsAtOnce = kRoiThreads / kLanesPerBin;
    const int lane = channels_last ? thread % kLanesPerBin : thread / kBinsAtOnce;
    FOVEAL_NO_UNROLL
    for (int bin = channels_last ? thread / kLanesPerBin : thread % kBinsAtOnce; bin < place.bins;
         bin += kBinsAtOnce) {
      body(bin, lane);
    }
  }

  // Calls body(offsets, weights) for each visible sample of a bin, with its four pixels in channel
  // 0 and their shares of the bin's mean. An invalid RoI has no samples.
  template <class Body>
  FOVEAL_DEVICE void for_each_sample(const TilePlace& place, int bin, const MapStrides& maps,
                                     const Body& body) const {
    const Real* row = rows + std::int64_t{place.roi} * kRoiColumns;
    if (!is_valid_roi(row, scale, batch)) return;
    const Box<Real> box = scaled_box(row, scale);
    const AlignAxis<Real> down(box.y1, box.y2, bins_down, sampling.sampling_ratio,
                               sampling.aligned);
    const AlignAxis<Real> across(box.x1, box.x2, bins_across, sampling.sampling_ratio,
                                 sampling.aligned);
    std::uint32_t bin_y = place.first_bin + bin;
    const std::uint32_t bin_x = bin_columns.peel(bin_y);
    const IndexRange ys = down.samples_to_visit(bin_y, height);
    const IndexRange xs = across.samples_to_visit(bin_x, width);
    const Real share = 1 / (static_cast<Real>(down.samples) * static_cast<Real>(across.samples));
    const std::int64_t image = static_cast<std::int64_t>(row[0]) * maps.batch;
    FOVEAL_NO_UNROLL
    for (int i = ys.begin; i < ys.end; ++i) {
      const Real y = down.position(bin_y, i);
      if (!is_visible(y, height)) continue;
      const SampleTaps<Real> v = sample_taps(y, height);
      const std::int64_t top = image + v.low * maps.row;
      const std::int64_t bottom = image + v.high * maps.row;
      const Real top_weight = (1 - v.high_weight) * share;
      const Real bottom_weight = v.high_weight * share;
      FOVEAL_NO_UNROLL
      for (int j = xs.begin; j < xs.end; ++j) {
        const Real x = across.position(bin_x, j);
        if (!is_visible(x, width)) continue;
        const SampleTaps<Real> u = sample_taps(x, width);
        const std::int64_t left = u.low * maps.column;
        const std::int64_t right = u.high * maps.column;
        const std::int64_t offsets[] = {top + left, top + right, bottom + left, bottom + right};
        const Real weights[] = {top_weight * (1 - u.high_weight), top_weight * u.high_weight,
                                bottom_weight * (1 - u.high_weight), bottom_weight * u.high_weight};
        body(offsets, weights);
      }
    }
  }

  // Calls body(channel, bin, offset) for this thread's share of the tile's elements in a dense
  // result, in the order of their offsets.
  template <class Body>
  FOVEAL_DEVICE void for_own_elements(const TilePlace& place, int thread, bool channels_last,
                                      const Body& body) const {
    const std::int64_t bins = bins_down * bins_across;
    const std::int64_t channel_stride = channels_last ? 1 : bins;
    const std::int64_t bin_stride = channels_last ? channels : 1;
    const std::int64_t origin = place.roi * bins * channels + place.first_channel * channel_stride +
                                place.first_bin * bin_stride;
    const int run = channels_last ? place.channels : place.bins;
    int outer = thread / run;
    int inner = thread % run;
    for (int i = thread; i < place.channels * place.bins; i += kRoiThreads) {
      const int channel = channels_last ? inner : outer;
      const int bin = channels_last ? outer : inner;
      body(channel, bin, origin + channel * channel_stride + bin * bin_stride);
      outer += kRoiThreads / run;
      inner += kRoiThreads % run;
      if (inner >= run) {
        inner -= run;
        ++outer;
      }
    }
  }
};

}  // namespace foveal::cuda
