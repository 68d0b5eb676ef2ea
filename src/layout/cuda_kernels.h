#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/half.h"
#include "cuda/kernel.h"
#include "layout/canonical.h"

// The CUDA copy kernels. Each moves words of 1 to 16 bytes, to which all addresses are
// aligned.
namespace foveal::cuda {

struct Addresses {
  std::byte* to;
  const std::byte* from;
};

// Turns a flat index below 2^31 into the two addresses.
class AxisWalk {
 public:
  explicit AxisWalk(const layout::CanonicalCopy& copy) : start_{copy.to, copy.from} {}

  // The axis that is added first runs fastest.
  void add(const layout::CopyAxis& axis) {
    if (axis.size > 1) steps_[rank_++] = {Divisor(axis.size), axis.to_stride, axis.from_stride};
    count_ *= axis.size;
  }

  std::int64_t count() const { return count_; }

  FOVEAL_DEVICE Addresses at(std::uint32_t index) const {
    Addresses addresses = start_;
    FOVEAL_NO_UNROLL
    for (int axis = 0; axis < rank_; ++axis) {
      const std::int64_t position = steps_[axis].size.peel(index);
      addresses.to += position * steps_[axis].to_stride;
      addresses.from += position * steps_[axis].from_stride;
    }
    return addresses;
  }

 private:
  struct Step {
    Divisor size;
    std::int64_t to_stride;
    std::int64_t from_stride;
  };

  Addresses start_;
  Step steps_[kMaxRank] = {};
  int rank_ = 0;
  std::int64_t count_ = 1;
};

// Serves any copy. An item is kLanes words, loaded one by one and stored as one.
template <class Word, int kLanes>
struct GatherWords {
  static constexpr int kThreads = 256;
  static constexpr int kItemsPerThread = sizeof(Word) * kLanes == 16 ? 2 : 4;
  static constexpr int kItems = kThreads * kItemsPerThread;
  using Item = Pack<Word, kLanes>;

  AxisWalk items;
  std::uint32_t count;
  std::int64_t lane_stride;

  FOVEAL_DEVICE void operator()(const Block& block) const {
    block.each_thread([&](int thread) {
      const std::uint32_t first = block.index * kItems + thread;
      Item values[kItemsPerThread] = {};
      std::byte* targets[kItemsPerThread] = {};
      FOVEAL_UNROLL
      for (int i = 0; i < kItemsPerThread; ++i) {
        if (first + i * kThreads >= count) continue;
        const Addresses at = items.at(first + i * kThreads);
        targets[i] = at.to;
        FOVEAL_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          values[i][lane] = load(reinterpret_cast<const Word*>(at.from + lane * lane_stride));
        }
      }
      FOVEAL_UNROLL
      for (int i = 0; i < kItemsPerThread; ++i) {
        if (targets[i] != nullptr) store(reinterpret_cast<Item*>(targets[i]), values[i]);
      }
    });
  }
};

// For long rows that cannot be stored in wide words. A thread finds its row once, and moves kWords
// words that are spread evenly along it, so that a warp's words are neighbours.
template <class Word>
struct GatherRows {
  static constexpr int kThreads = 256;
  static constexpr int kWords = 8;

  AxisWalk rows;
  Divisor threads_per_row;
  std::uint32_t threads;
  std::uint32_t spacing;  // Between a thread's words, which is the number of threads in a row.
  std::uint32_t length;
  std::int64_t to_stride;
  std::int64_t from_stride;

  FOVEAL_DEVICE void operator()(const Block& block) const {
    block.each_thread([&](int thread) {
      std::uint32_t index = block.index * kThreads + thread;
      if (index >= threads) return;
      const std::uint32_t first = threads_per_row.peel(index);
      const Addresses row = rows.at(index);
      const auto has = [&](int i) { return first + i * spacing < length; };
      const std::byte* from = row.from + first * from_stride;
      Word words[kWords];
      FOVEAL_UNROLL
      for (int i = 0; i < kWords; ++i, from += spacing * from_stride)
        words[i] = load_if(has(i), reinterpret_cast<const Word*>(from));
      std::byte* to = row.to + first * to_stride;
      FOVEAL_UNROLL
      for (int i = 0; i < kWords; ++i, to += spacing * to_stride) {
        if (has(i)) store(reinterpret_cast<Word*>(to), words[i]);
      }
    });
  }
};

// Transposes square tiles in shared memory, so that both sides move runs of kLanes words. The
// source's rows are the target's columns.
template <class Word, int kLanes>
struct TransposeTiles {
  static constexpr int kThreads = 256;
  static constexpr int kSide = sizeof(Word) > 4 ? 32 : sizeof(Word) * 16 == kLanes ? 128 : 64;
  static constexpr int kRunsPerRow = kSide / kLanes;
  static constexpr int kRunsPerThread = kSide * kRunsPerRow / kThreads;
  // The tile is made of cells of kColumns words. Runs of bytes pass through it four bytes at a
  // time, and are taken apart in registers.
  static constexpr int kColumns = kLanes == 16 ? 4 : 1;
  using Cell = std::conditional_t<kColumns == 4, std::uint32_t, Word>;
  // Left to itself, the compiler saves registers by waiting for one load before it starts the next.
  static constexpr int kResidentBlocks = kColumns == 4 ? 4 : 0;
  static constexpr int kCellsPerRow = kSide / kColumns;
  static constexpr int kCellsPerRun = kLanes / kColumns;
  // Every kLanes rows the tile shifts by this many cells, so that the columns that a warp reads
  // meet no bank twice.
  static constexpr int kSkew = sizeof(Cell) >= 4 ? kColumns : 4 / sizeof(Cell);
  using Cells = Pack<Cell, kCellsPerRun>;
  using Run = Pack<Word, kLanes>;

  struct Shared {
    alignas(16) Cell cells[kSide * kCellsPerRow + kRunsPerRow * kSkew];

    FOVEAL_DEVICE Cell& at(int row, int column) {
      return cells[row * kCellsPerRow + row / kLanes * kSkew + column / kColumns];
    }
  };

  AxisWalk matrices;
  Divisor tiles_down;
  Divisor tiles_across;
  std::uint32_t rows;
  std::uint32_t columns;
  std::int64_t from_row_stride;
  std::int64_t to_column_stride;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& tile) const {
    std::uint32_t index = block.index;
    const std::uint32_t top = tiles_down.peel(index) * kSide;
    const std::uint32_t left = tiles_across.peel(index) * kSide;
    const Addresses matrix = matrices.at(index);

    block.each_thread([&](int thread) {
      const int column = thread % kRunsPerRow * kLanes;
      const auto row_of = [&](int i) { return (thread + i * kThreads) / kRunsPerRow; };
      Cells runs[kRunsPerThread] = {};
      FOVEAL_UNROLL
      for (int i = 0; i < kRunsPerThread; ++i) {
        if (top + row_of(i) >= rows || left + column >= columns) continue;
        const std::byte* row = matrix.from + (top + row_of(i)) * from_row_stride;
        runs[i] = load(reinterpret_cast<const Cells*>(row + (left + column) * sizeof(Word)));
      }
      FOVEAL_UNROLL
      for (int i = 0; i < kRunsPerThread; ++i) stash(runs[i], &tile.at(row_of(i), column));
    });
    block.barrier();
    block.each_thread([&](int thread) {
      const int row = thread % kRunsPerRow * kLanes;
      FOVEAL_UNROLL
      for (int i = 0; i < kRunsPerThread / kColumns; ++i) {
        const int column = (thread + i * kThreads) / kRunsPerRow * kColumns;
        if (top + row >= rows || left + column >= columns) continue;
        Run runs[kColumns];
        FOVEAL_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          const auto words =
              bits_as<Pack<Word, kColumns>>((&tile.at(row, column))[lane * kCellsPerRow]);
          FOVEAL_UNROLL
          for (int k = 0; k < kColumns; ++k) runs[k][lane] = words[k];
        }
        FOVEAL_UNROLL
        for (int k = 0; k < kColumns; ++k) {
          std::byte* target = matrix.to + (left + column + k) * to_column_stride;
          store(reinterpret_cast<Run*>(target + (top + row) * sizeof(Word)), runs[k]);
        }
      }
    });
  }

 private:
  // In the widest pieces that the skew leaves aligned.
  FOVEAL_DEVICE static void stash(const Cells& run, Cell* target) {
    constexpr int kPieceCells = kCellsPerRun < kSkew ? kCellsPerRun : kSkew;
    using Piece = Pack<Cell, kPieceCells>;
    const auto pieces = bits_as<Pack<Piece, kCellsPerRun / kPieceCells>>(run);
    FOVEAL_UNROLL
    for (int i = 0; i < kCellsPerRun / kPieceCells; ++i) {
      store(reinterpret_cast<Piece*>(target) + i, pieces[i]);
    }
  }
};

// Between pixels of a few channels and planes. A thread rearranges 16 bytes of each plane in its
// registers. The pixels pass through shared memory so that a warp's accesses are consecutive.
template <class Word, int kChannels, bool kToPlanes>
struct Interleave {
  static constexpr int kThreads = 128;
  static constexpr int kLanes = 16 / sizeof(Word);
  using Run = Pack<Word, kLanes>;

  struct Shared {
    Run runs[kThreads * kChannels];
  };

  AxisWalk images;
  Divisor blocks_per_image;
  std::uint32_t runs_per_plane;
  std::int64_t plane_stride;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    std::uint32_t index = block.index;
    const std::uint32_t first = blocks_per_image.peel(index) * kThreads;
    const int count = static_cast<int>(std::min(runs_per_plane - first, std::uint32_t{kThreads}));
    const Addresses image = images.at(index);
    const std::int64_t in_pixels = std::int64_t{first} * kChannels * sizeof(Run);
    const std::int64_t in_planes = std::int64_t{first} * sizeof(Run);
    if constexpr (kToPlanes) {
      block.each_thread([&](int thread) {
        const auto* pixels = reinterpret_cast<const Run*>(image.from + in_pixels);
        for_own_runs(thread, count, [&](int i) { store(shared.runs + i, load(pixels + i)); });
      });
      block.barrier();
      block.each_thread([&](int thread) {
        if (thread >= count) return;
        split(shared.runs + thread * kChannels, image.to + in_planes + thread * sizeof(Run));
      });
    } else {
      block.each_thread([&](int thread) {
        if (thread >= count) return;
        join(image.from + in_planes + thread * sizeof(Run), shared.runs + thread * kChannels);
      });
      block.barrier();
      block.each_thread([&](int thread) {
        auto* pixels = reinterpret_cast<Run*>(image.to + in_pixels);
        for_own_runs(thread, count,
                     [&](int i) { store(pixels + i, load_shared(shared.runs + i)); });
      });
    }
  }

 private:
  template <class Body>
  FOVEAL_DEVICE static void for_own_runs(int thread, int count, const Body& body) {
    FOVEAL_UNROLL
    for (int i = 0; i < kChannels; ++i) {
      if (thread + i * kThreads < count * kChannels) body(thread + i * kThreads);
    }
  }

  FOVEAL_DEVICE void split(const Run* pixels, std::byte* planes) const {
    Run mixed[kChannels];
    FOVEAL_UNROLL
    for (int i = 0; i < kChannels; ++i) mixed[i] = load_shared(pixels + i);
    FOVEAL_UNROLL
    for (int channel = 0; channel < kChannels; ++channel) {
      Run run;
      FOVEAL_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int word = lane * kChannels + channel;
        run[lane] = mixed[word / kLanes][word % kLanes];
      }
      store(reinterpret_cast<Run*>(planes + channel * plane_stride), run);
    }
  }

  FOVEAL_DEVICE void join(const std::byte* planes, Run* pixels) const {
    Run apart[kChannels];
    FOVEAL_UNROLL
    for (int channel = 0; channel < kChannels; ++channel) {
      apart[channel] = load(reinterpret_cast<const Run*>(planes + channel * plane_stride));
    }
    FOVEAL_UNROLL
    for (int i = 0; i < kChannels; ++i) {
      Run run;
      FOVEAL_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int word = i * kLanes + lane;
        run[lane] = apart[word % kChannels][word / kChannels];
      }
      store(pixels + i, run);
    }
  }
};

}  // namespace foveal::cuda
