#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "image/pixels.h"

namespace foveal::image {

// Lets a window of up to 4x4 pixels be read without a branch, anywhere from two pixels before an
// image on, with the edges repeated. Each of its rows is one load of a block, and one shuffle that
// gives each pixel four bytes.
class WindowSource {
 public:
  static constexpr int kMaxTaps = 4;
  static constexpr int kBlockBytes = kMaxTaps * kMaxPixelBytes;
  static constexpr int kReach = 2;

  WindowSource(const Pixels& image, const Context& context);

  const Pixels& image() const { return image_; }
  // For any window that starts from -kReach up to the last row.
  const std::uint8_t* const* rows() const { return rows_.data() + kReach; }

  // A block starts at its window's first column, but no later than this byte.
  std::int32_t last_start() const { return last_start_; }
  // Windows from column 0 to this one have shuffle 0. It is 1 more for each column further on, and
  // 1 less for each before.
  std::int32_t last_plain_column() const { return last_start_ / image_.step; }
  const std::uint8_t* shuffles() const { return shuffles_[kReach]; }

 private:
  Pixels image_;
  std::int32_t last_start_;
  Scratch<const std::uint8_t*> rows_;
  Scratch<std::uint8_t> padded_;  // Rows that are shorter than a block.
  alignas(kBlockBytes) std::uint8_t shuffles_[kReach + kBlockBytes][kBlockBytes];
};

}  // namespace foveal::image
