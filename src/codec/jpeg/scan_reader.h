#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/scan_bytes.h"

namespace foveal::codec::jpeg {

// One row of a component's blocks, in a file of several scans.
struct BlockRow {
  // For each block, a bit for each AC coefficient that is not zero so far. Later scans cannot be
  // read without them, so they are kept for blocks outside the window too.
  std::uint64_t* nonzero;
  // The blocks that are in the window, which may be none.
  int window_begin;
  int window_end;
  // The first of them, in the first of their groups, each of which has 2^group_shift of them.
  std::int16_t* coefficients;
  int group_shift;
  int group_lanes;

  // Null outside the window.
  std::int16_t* block(int column) const {
    return column >= window_begin && column < window_end ? block_in_window(column) : nullptr;
  }
  std::int16_t* block_in_window(int column) const {
    const int index = column - window_begin;
    return coefficients + std::ptrdiff_t{index >> group_shift} * kBlockSize * group_lanes +
           (index & ((1 << group_shift) - 1));
  }
};

// Each component's rows of blocks in a row of MCUs.
using McuRow = std::array<std::array<BlockRow, 2>, kMaxComponents>;

// Decodes one scan of several, a row of MCUs at a time: a progressive one (G.2), or a sequential
// one that has only some of the components (F.2.2).
class ScanReader {
 public:
  // `coding` must outlive it.
  ScanReader(const Coding& coding, const Scan& scan, const Context& context);

  // Adds the scan's share to the next row's blocks, which have had all earlier scans'.
  void read_row(const McuRow& row);
  // After the last row.
  Remainder finish() {
    return state_.bytes.remainder_after(state_.bytes.start() + state_.position);
  }

  // A symbol in the high byte, and in the low one the bits of its code and of those that always
  // follow it. It is 0 for a code that is longer than the index.
  struct Table {
    static constexpr int kIndexBits = 10;

    const HuffmanCode* code;
    bool has_eob_runs;
    std::array<std::uint16_t, 1 << kIndexBits> entries;

    std::uint16_t entry_for(HuffmanCode::Word word) const {
      const bool is_eob_run = has_eob_runs && word.size() == 0 && word.run() < 15;
      const int bits = word.length + (is_eob_run ? word.run() : word.size());
      return static_cast<std::uint16_t>(word.symbol << 8 | bits);
    }
  };

  struct State {
    const Frame& frame;
    const Scan& scan;
    ScanBytes bytes;
    int position = 0;  // In bits.
    // The first gap that it has not passed.
    std::size_t next_gap = 0;
    std::vector<Table> tables;
    // For each of the scan's components.
    std::array<const Table*, kMaxComponents> dc_tables{};
    std::array<const Table*, kMaxComponents> ac_tables{};
    std::array<int, kMaxComponents> predictions{};
    int eob_run = 0;

    // Moves the window on. It and check_position throw if a gap has been taken for data.
    void slide();
    void check_position() const;
  };

 private:
  void read_units(const McuRow& row, int line, int count);
  void restart();

  State state_;
  std::int64_t mcu_row_ = 0;
  int until_restart_;
};

}  // namespace foveal::codec::jpeg
