#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "foveal/tensor.h"

namespace foveal::ops {

// A RowGather that moves several small pixels at once, where they lie close together.
class RowShuffle {
 public:
  static constexpr std::int64_t kBlockBytes = 16;

  // One load, shuffle and store, whose excess the next overwrites.
  struct Block {
    std::array<std::uint8_t, kBlockBytes> picks;
    std::int64_t from;
    std::int64_t to;
  };

  // Nothing, unless that is quicker. `image` is [N, P, H, W, C], and `columns` rise and index W.
  static std::optional<RowShuffle> plan(const TensorView& image,
                                        std::span<const std::int64_t> columns);

  // Takes the address of each row's first element, and writes the results one after another.
  void operator()(std::span<const std::byte* const> rows, std::byte* out) const;

 private:
  std::vector<Block> blocks_;
  std::int64_t row_bytes_ = 0;
};

}  // namespace foveal::ops
