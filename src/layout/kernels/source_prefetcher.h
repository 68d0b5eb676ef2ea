#pragma once

#include <utility>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "layout/kernels/kernels.h"

namespace foveal::layout {

// Asks for one more line of a tile's source at each call, column by column. Its rows go forwards.
class SourcePrefetcher {
 public:
  explicit SourcePrefetcher(const Tile& tile)
      : from_(tile.from),
        run_bytes_(tile.rows.from_stride * tile.rows.size),
        stride_(tile.columns.from_stride),
        runs_left_(tile.columns.size) {
    if (stride_ == run_bytes_ && runs_left_ > 0) run_bytes_ *= std::exchange(runs_left_, 1);
  }

  [[gnu::always_inline]] void advance() {
    if (runs_left_ == 0) return;
    prefetch<kSecondLevelCache>(from_, run_ + done_);
    done_ += kCacheLineBytes;
    if (done_ < run_bytes_) return;
    prefetch<kSecondLevelCache>(from_, run_ + run_bytes_ - 1);  // An unaligned run has one more.
    done_ = 0;
    run_ += stride_;
    --runs_left_;
  }

 private:
  const std::byte* from_;
  std::int64_t run_bytes_;
  std::int64_t stride_;
  std::int64_t runs_left_;
  std::int64_t run_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace foveal::layout
