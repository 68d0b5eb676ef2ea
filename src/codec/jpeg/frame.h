#pragma once

#include <array>
#include <cstdint>

#include "core/arithmetic.h"

// What the stages of our own decoder share. Sections, figures and tables are those of ITU-T T.81.
namespace foveal::codec::jpeg {

// Thrown by any stage that meets something on which libjpeg-turbo could warn, fail, give other
// pixels or be faster. The rows that came before are right, and libjpeg-turbo takes over from
// there.
struct Irregular {};

inline constexpr int kMaxComponents = 3;
inline constexpr int kMaxMcuBlocks = 6;
inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = kBlockSide * kBlockSide;

// Coefficients are held for a group of this many MCUs at a time, with a block in each lane: a row
// of the group has the same coefficient of all its blocks, and the rows are in zig-zag order. The
// IDCT then needs no transpose between its passes, and nothing is ever put into natural order.
inline constexpr int kGroupMcus = 32;

// Grey, or YCbCr whose chroma has one block for each MCU (A.2.3).
struct Frame {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int components = 1;
  // The luma blocks across and down an MCU: 1x1, 2x1 or 2x2.
  int horizontal = 1;
  int vertical = 1;

  int mcu_height() const { return kBlockSide * vertical; }
  int mcu_width() const { return kBlockSide * horizontal; }
  std::int64_t mcu_rows() const { return divide_up(height, mcu_height()); }
  std::int64_t mcu_columns() const { return divide_up(width, mcu_width()); }
  std::int64_t mcu_count() const { return mcu_rows() * mcu_columns(); }

  int luma_blocks() const { return horizontal * vertical; }
  int mcu_blocks() const { return luma_blocks() + components - 1; }
  int component_of(int block) const {
    return block < luma_blocks() ? 0 : block - luma_blocks() + 1;
  }

  // A group's lanes hold each row of luma blocks from left to right, then Cb's, then Cr's.
  int group_lanes() const { return kGroupMcus * mcu_blocks(); }
  int group_size() const { return kBlockSize * group_lanes(); }
  int lane_of(int block, int mcu) const {
    if (block >= luma_blocks()) return block * kGroupMcus + mcu;
    const int across = block & (horizontal - 1);
    return (block - across) * kGroupMcus + mcu * horizontal + across;
  }
};

// A rectangle of MCUs.
struct McuWindow {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t bottom = 0;
  std::int64_t right = 0;

  std::int64_t width() const { return right - left; }
};

// Gives the quantised coefficients of a window's MCUs, from left to right and from the top down.
class CoefficientSource {
 public:
  struct Group {
    std::int16_t* coefficients;
    int mcus;  // At least one. The other lanes are zero.
  };

  virtual ~CoefficientSource() = default;

  // The caller sets the group back to zero before it asks for the next.
  virtual Group next_group() = 0;
};

}  // namespace foveal::codec::jpeg
