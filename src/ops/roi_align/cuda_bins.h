#pragma once

#include <algorithm>
#include <cstdint>

#include "core/real.h"
#include "cuda/kernel.h"
#include "ops/roi_align/plan.h"
#include "roi/geometry.h"

// What roi_align's forward and backward CUDA kernels share. A block has a tile of one RoI's result,
// kTileChannels by kTileBins, in shared memory, so that it moves to or from the result in long
// runs.
namespace foveal::cuda {

inline constexpr int kRoiThreads = 256;
inline constexpr int kTileBins = 64;
inline constexpr int kTileChannels = 64;
// A thread works out a sample's weights once for this many channels.
inline constexpr int kChannelsPerThread = 8;
inline constexpr int kLanesPerBin = kTileChannels / kChannelsPerThread;
// The samples along one side of a RoI that a block locates beforehand, one to a thread.
inline constexpr int kListedSamples = 64;

// One axis of the maps, and of the result.
struct MapAxis {
  std::int32_t pixels;
  std::int32_t bins;
  std::int64_t stride;  // Between pixels, in elements.
};

// The two pixels that a sample reads along one axis, as offsets in the maps.
template <class Real>
struct alignas(8) SampleOffsets {
  std::int64_t low, high;
  Real high_weight;
  bool is_visible;
};

// The samples along one side of a RoI. Locating one takes a division, which would otherwise be
// repeated by every bin in its row or column and by each of that bin's lanes.
template <class Real>
struct RoiSide {
  roi::AlignAxis<Real> axis;
  bool is_listed;  // Else there are too many.
  SampleOffsets<Real> list[kListedSamples];

  FOVEAL_DEVICE static SampleOffsets<Real> locate(const roi::AlignAxis<Real>& axis,
                                                  const MapAxis& map, int bin, int sample) {
    const Real position = axis.position(bin, sample);
    if (!roi::is_visible(position, map.pixels)) return {};
    const roi::SampleTaps<Real> taps = roi::sample_taps(position, map.pixels);
    return {taps.low * map.stride, taps.high * map.stride, taps.high_weight, true};
  }

  // One thread's part in setting all this up, for `index` below kListedSamples.
  FOVEAL_DEVICE void fill(const roi::AlignAxis<Real>& given, const MapAxis& map, int index) {
    const std::int64_t count = std::int64_t{map.bins} * given.samples;
    if (index == 0) {
      axis = given;
      is_listed = count <= kListedSamples;
    }
    if (index < count && count <= kListedSamples) {
      list[index] = locate(given, map, index / given.samples, index % given.samples);
    }
  }

  // A function from the number of one of the bin's samples to its offsets.
  FOVEAL_DEVICE auto samples_of(int bin, const MapAxis& map) const {
    const int first = is_listed ? bin * axis.samples : -1;
    return [this, &map, bin, first](int sample) {
      return first >= 0 ? list[first + sample] : locate(axis, map, bin, sample);
    };
  }
};

template <class Real>
struct RoiTile {
  static constexpr int kPitch = kTileBins + 1;  // The odd length spreads a column over the banks.

  Real values[kTileChannels * kPitch];
  std::int64_t image;      // The offset of the RoI's image in the maps.
  RoiSide<Real> sides[2];  // x, y

  FOVEAL_DEVICE static int index(int channel, int bin) { return channel * kPitch + bin; }
};

struct TilePlace {
  std::uint32_t roi;
  int first_channel, channels;
  int first_bin, bins;
};

// The sizes of a call, the maps' strides in elements, and the RoIs as dense rows of Real.
template <class Real>
struct RoiGrid {
  const Real* rows;
  Real scale;
  ops::RoiAlignSampling sampling;
  std::int64_t batch, batch_stride, channel_stride;
  int channels;
  MapAxis axes[2];  // x, y
  Divisor bin_tiles, rois, bin_columns;

  FOVEAL_DEVICE int bins() const { return axes[0].bins * axes[1].bins; }

  // The channels change slowest, so that the planes in use stay in the cache.
  FOVEAL_DEVICE TilePlace place(std::uint32_t block) const {
    const int first_bin = static_cast<int>(bin_tiles.peel(block)) * kTileBins;
    const std::uint32_t roi = rois.peel(block);
    const int first_channel = static_cast<int>(block) * kTileChannels;
    return {roi, first_channel, std::min(channels - first_channel, int{kTileChannels}), first_bin,
            std::min(bins() - first_bin, int{kTileBins})};
  }

  // This thread's part in setting up the tile's image and sides. An invalid RoI has no samples.
  FOVEAL_DEVICE void locate_samples(const TilePlace& place, int thread, RoiTile<Real>& tile) const {
    const int side = thread / kListedSamples;
    if (side >= 2) return;
    const Real* row = rows + std::int64_t{place.roi} * roi::kRoiColumns;
    const bool is_valid = roi::is_valid_roi(row, scale, batch);
    const boxes::Box<Real> box = roi::scaled_box(row, scale);
    roi::AlignAxis<Real> axis{};
    if (is_valid) {
      axis = {side == 0 ? box.x1 : box.y1, side == 0 ? box.x2 : box.y2, axes[side].bins,
              sampling.sampling_ratio, sampling.aligned};
    }
    tile.sides[side].fill(axis, axes[side], thread % kListedSamples);
    if (thread == 0) tile.image = is_valid ? static_cast<std::int64_t>(row[0]) * batch_stride : 0;
  }

  // Calls body(bin, lane) for this thread's share of the tile. A warp's threads lie along whichever
  // of the two is consecutive in the maps.
  template <class Body>
  FOVEAL_DEVICE void for_own_bins(const TilePlace& place, int thread, const Body& body) const {
    constexpr int kBinsAtOnce = kRoiThreads / kLanesPerBin;
    const bool channels_last = channel_stride == 1;
    const int lane = channels_last ? thread % kLanesPerBin : thread / kBinsAtOnce;
    FOVEAL_NO_UNROLL
    for (int bin = channels_last ? thread / kLanesPerBin : thread % kBinsAtOnce; bin < place.bins;
         bin += kBinsAtOnce) {
      body(bin, lane);
    }
  }

  // Calls body(pixels, weights) for each visible sample of a bin, with its four pixels and their
  // shares of the bin's mean. The pixels count from `plane`, which is a pointer or an offset.
  template <class Plane, class Body>
  FOVEAL_DEVICE void for_each_sample(const TilePlace& place, int bin, const RoiTile<Real>& tile,
                                     Plane plane, const Body& body) const {
    const RoiSide<Real>& across = tile.sides[0];
    const RoiSide<Real>& down = tile.sides[1];
    std::uint32_t bin_y = place.first_bin + bin;
    const std::uint32_t bin_x = bin_columns.peel(bin_y);
    const roi::IndexRange ys = down.axis.samples_to_visit(bin_y, axes[1].pixels);
    const roi::IndexRange xs = across.axis.samples_to_visit(bin_x, axes[0].pixels);
    const Real share =
        1 / (static_cast<Real>(down.axis.samples) * static_cast<Real>(across.axis.samples));
    const auto sample_y = down.samples_of(bin_y, axes[1]);
    const auto sample_x = across.samples_of(bin_x, axes[0]);
    FOVEAL_NO_UNROLL
    for (int i = ys.begin; i < ys.end; ++i) {
      const SampleOffsets<Real> v = sample_y(i);
      if (!v.is_visible) continue;
      const Plane top = plane + v.low;
      const Plane bottom = plane + v.high;
      const Real top_weight = (1 - v.high_weight) * share;
      const Real bottom_weight = v.high_weight * share;
      FOVEAL_NO_UNROLL
      for (int j = xs.begin; j < xs.end; ++j) {
        const SampleOffsets<Real> u = sample_x(j);
        if (!u.is_visible) continue;
        const Plane pixels[] = {top + u.low, top + u.high, bottom + u.low, bottom + u.high};
        const Real weights[] = {top_weight * (1 - u.high_weight), top_weight * u.high_weight,
                                bottom_weight * (1 - u.high_weight), bottom_weight * u.high_weight};
        body(pixels, weights);
      }
    }
  }

  // Calls body(the tile's value, the same element of the dense `result`) for this thread's share of
  // the tile. A warp's threads lie along whichever axis is consecutive in the result.
  template <class T, class Body>
  FOVEAL_DEVICE void for_own_elements(const TilePlace& place, int thread, RoiTile<Real>& tile,
                                      T* result, bool channels_last, const Body& body) const {
    static_assert(kTileBins == kTileChannels);
    constexpr int kRunsAtOnce = kRoiThreads / kTileBins;
    const int along = thread % kTileBins;
    const int first = thread / kTileBins;
    if (along >= (channels_last ? place.channels : place.bins)) return;
    const int runs = channels_last ? place.bins : place.channels;
    const std::int64_t run_stride = channels_last ? channels : bins();
    const int channel = channels_last ? along : first;
    const int bin = channels_last ? first : along;
    result += std::int64_t{place.roi} * bins() * channels +
              (place.first_channel + channel) * (channels_last ? 1 : run_stride) +
              (place.first_bin + bin) * (channels_last ? run_stride : 1);
    int at = tile.index(channel, bin);
    const int step = channels_last ? tile.index(0, kRunsAtOnce) : tile.index(kRunsAtOnce, 0);
    for (int run = first; run < runs; run += kRunsAtOnce) {
      body(tile.values[at], result);
      at += step;
      result += kRunsAtOnce * run_stride;
    }
  }
};

}  // namespace foveal::cuda
