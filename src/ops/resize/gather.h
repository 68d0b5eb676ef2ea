#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "foveal/tensor.h"

namespace foveal::ops {

// Copies chosen pixels of a row next to each other, whatever the strides.
class RowGather {
 public:
  // `image` is [..., W, C], and `columns` index its W.
  RowGather(const TensorView& image, std::span<const std::int64_t> columns);

  // Takes the address of each row's first element, and writes the results one after another.
  void operator()(std::span<const std::byte* const> rows, std::byte* out) const;

 private:
  template <std::size_t kBytes>
  void copy_runs(std::span<const std::byte* const> rows, std::byte* out) const;

  // Bytes that are consecutive in both rows. The next run's `to` is where they end.
  struct Run {
    std::int64_t from;
    std::int64_t to;
  };

  std::vector<Run> runs_;
  // Most runs are copied with one move of this size, whose excess the next run overwrites.
  std::int64_t move_bytes_ = 0;
  // The runs whose move stays inside both rows. They are the first ones.
  std::size_t moved_runs_ = 0;
};

}  // namespace foveal::ops
