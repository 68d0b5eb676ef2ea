#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/parallel.h"
#include "roi/channel_blocks.h"

namespace foveal::roi {

// How a forward pass gets each RoI's pixels, block by block. It takes the cheapest of three ways:
// where they are, which for planes means one channel at a time; repacked for each RoI; or repacked
// once for all the RoIs of an image, in a sweep from top to bottom.
class ReadSchedule {
 public:
  // It sorts the footprints. They and the input must outlive it.
  ReadSchedule(std::string_view op, const Planes& input, const Planes& output,
               std::span<Footprint> footprints, const Context& context);

  // Of the blocks that a BlockReader gives.
  DType dtype() const { return dtype_; }
  int block_width() const { return block_width_; }
  int lanes() const { return lanes_; }
  // Whether a worker comes back to a RoI for each block, instead of finishing it at once.
  bool revisits_rois() const {
    return channels_per_piece_ < std::min(kChannelsPerRoiPiece, input_.channels());
  }

  // Each worker reads its share through a BlockReader.
  void run(FunctionRef<void(TaskQueue&)> worker) const;

 private:
  friend class BlockReader;

  static constexpr std::int64_t kChannelsPerRoiPiece = 256;

  // RoIs of one image that share repacked rows.
  struct Sweep {
    std::span<const Footprint> footprints;
    IndexRange columns;
    std::int32_t tallest;
    double pixels;  // To repack.
  };

  void consider_repacking(double taps);
  Sweep sweep_over(std::span<const Footprint> footprints) const;
  std::vector<Sweep> sweeps_by_image(std::int64_t longest) const;
  Sweep sweep(std::int64_t index) const;

  std::string_view op_;
  const Context& context_;
  const Planes& input_;
  std::span<const Footprint> footprints_;
  std::vector<Sweep> shared_sweeps_;     // If there are none, each footprint is a sweep.
  layout::MatrixCopy repack_ = nullptr;  // Null for reading in place.
  DType dtype_;
  int block_width_;
  int lanes_;
  std::int64_t channels_per_piece_ = kChannelsPerRoiPiece;
  double cycles_;
  // A piece is some channels of one sweep, and a task is some pieces.
  std::int64_t pieces_per_sweep_;
  std::int64_t pieces_;
  std::int64_t pieces_per_task_;
};

class BlockReader {
 public:
  struct Block {
    std::int32_t roi;
    Channels channels;
    BlockView pixels;           // It holds the RoI's footprint until the next call.
    const std::byte* upcoming;  // Some of the input that will be read soon.
  };

  BlockReader(const ReadSchedule& schedule, TaskQueue& queue)
      : schedule_(schedule), queue_(queue) {}

  std::optional<Block> next();

 private:
  bool start_piece();
  void repack_rows(const Footprint& footprint, Channels channels);

  const ReadSchedule& schedule_;
  TaskQueue& queue_;
  std::int64_t next_piece_ = 0;
  std::int64_t end_piece_ = 0;
  std::span<const Footprint> footprints_;
  std::size_t next_footprint_ = 0;
  std::int64_t channel_ = 0;
  std::int64_t end_channel_ = 0;
  std::optional<RingShape> ring_;
  Scratch<std::byte> ring_memory_;
  std::int32_t next_row_ = 0;  // The first that has not been repacked.
};

}  // namespace foveal::roi
