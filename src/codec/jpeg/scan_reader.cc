#include "codec/jpeg/scan_reader.h"

#include <algorithm>

#include "codec/jpeg/scan_blocks.h"

namespace foveal::codec::jpeg {
namespace {

constexpr int kWindowBytes = 8192;

ScanReader::Table table_for(const HuffmanCode& code, bool has_eob_runs) {
  ScanReader::Table table{&code, has_eob_runs, {}};
  code.for_each_word(ScanReader::Table::kIndexBits,
                     [&](HuffmanCode::Word word, int first, int count) {
                       std::fill_n(&table.entries[first], count, table.entry_for(word));
                     });
  return table;
}

}  // namespace

ScanReader::ScanReader(const Coding& coding, const Scan& scan, const Context& context)
    : state_{coding.frame, scan, {scan.data, kWindowBytes, context}},
      until_restart_(scan.restart_interval) {
  state_.tables.reserve(scan.component_count * (coding.progressive ? 1 : 2));
  const auto add_table = [&](int code, bool has_eob_runs) -> const Table* {
    if (code < 0) return nullptr;
    return &state_.tables.emplace_back(table_for(coding.codes[code], has_eob_runs));
  };
  for (int i = 0; i < scan.component_count; ++i) {
    state_.dc_tables[i] = add_table(scan.components[i].dc_code, false);
    state_.ac_tables[i] = add_table(scan.components[i].ac_code, coding.progressive);
  }
  state_.slide();
}

void ScanReader::State::check_position() const {
  if (next_gap < bytes.gaps().size() && position > bytes.gaps()[next_gap]) throw Irregular{};
}

void ScanReader::State::slide() {
  check_position();
  if (bytes.has_end()) return;
  bytes.slide(position / 8, kWindowBytes);
  position %= 8;
  next_gap = 0;
}

// A.2.2: a scan of one component has no MCUs to fill, and so only the blocks that hold pixels.
void ScanReader::read_row(const McuRow& row) {
  const Frame& frame = state_.frame;
  if (state_.scan.component_count > 1 || state_.scan.components[0].index > 0) {
    read_units(row, 0, static_cast<int>(frame.mcu_columns()));
  } else {
    const std::int64_t lines = divide_up(frame.height, kBlockSide) - mcu_row_ * frame.vertical;
    for (int line = 0; line < std::min<std::int64_t>(frame.vertical, lines); ++line) {
      read_units(row, line, static_cast<int>(divide_up(frame.width, kBlockSide)));
    }
  }
  state_.check_position();
  ++mcu_row_;
}

void ScanReader::read_units(const McuRow& row, int line, int count) {
  if (state_.scan.restart_interval == 0) return read_blocks(state_, row, line, 0, count);
  for (int begin = 0; begin < count;) {
    if (until_restart_ == 0) restart();
    const int units = std::min(count - begin, until_restart_);
    read_blocks(state_, row, line, begin, begin + units);
    begin += units;
    until_restart_ -= units;
  }
}

// E.2.4.
void ScanReader::restart() {
  const std::vector<int>& gaps = state_.bytes.gaps();
  if (state_.next_gap == gaps.size()) state_.slide();
  const std::size_t restarts = gaps.size() - (state_.bytes.has_end() ? 1 : 0);
  if (state_.next_gap >= restarts || gaps[state_.next_gap] != round_up(state_.position, 8)) {
    throw Irregular{};
  }
  state_.position = gaps[state_.next_gap++] + ScanBytes::kGapBits;
  state_.predictions = {};
  state_.eob_run = 0;
  until_restart_ = state_.scan.restart_interval;
}

}  // namespace foveal::codec::jpeg
