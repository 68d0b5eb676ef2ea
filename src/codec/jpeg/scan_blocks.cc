#include "codec/jpeg/scan_blocks.h"

#include <algorithm>
#include <cstdlib>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/scan_blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Scalar code. It is compiled for each target for the sake of BMI2's shifts.
HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

using State = ScanReader::State;
using Table = ScanReader::Table;

// More than a block's symbols and correction bits can take, and a word that is read ahead.
constexpr int kMaxBlockBytes = 320;
static_assert(kMaxBlockBytes <= ScanBytes::kPadding);

struct Symbol {
  int run;
  int size;
  // Ends with the bits that always follow the code.
  std::uint64_t bits;

  HWY_INLINE int take(int count) const { return static_cast<int>(bits & ((1U << count) - 1)); }

  // Figure F.12.
  HWY_INLINE int value() const {
    const int mask = (1 << size) - 1;
    const int raw = take(size);
    return raw - (mask & (2 * raw - mask) >> 31);
  }
};

// A scan's bits, in registers.
class BitReader {
 public:
  HWY_INLINE explicit BitReader(State& state) : state_(state) { load(); }
  BitReader(const BitReader&) = delete;
  BitReader& operator=(const BitReader&) = delete;

  HWY_INLINE void save() const {
    state_.position =
        static_cast<int>(8 * (next_ - state_.bytes.data())) - static_cast<int>(count_);
  }

  HWY_INLINE void before_block() {
    if (HWY_LIKELY(next_ <= limit_)) return;
    save();
    state_.slide();
    load();
  }

  // Afterwards it has at least 56 bits.
  HWY_INLINE void refill() {
    bits_ |= big_endian_64(next_) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }

  // It refills, and leaves at least 25 bits.
  HWY_INLINE Symbol symbol(const Table& table) {
    refill();
    unsigned entry = table.entries[bits_ >> (64 - Table::kIndexBits)];
    if (HWY_UNLIKELY(entry == 0)) entry = long_entry(table, bits_ >> 48);
    const std::uint64_t bits = bits_ >> (-entry & 63);
    bits_ <<= entry & 63;
    count_ -= entry & 0xFF;
    return {static_cast<int>(entry >> 12), static_cast<int>(entry >> 8 & 15), bits};
  }

  // Shifts `count` of the bits that it has, or none, into the bottom of `word`.
  HWY_INLINE void append(std::uint64_t& word, unsigned count) {
    word = word << count | bits_ >> 1 >> (63 - count);
    bits_ <<= count;
    count_ -= count;
  }

  // The same for up to 63, straight after a symbol.
  HWY_INLINE void append_many(std::uint64_t& word, unsigned count) {
    if (HWY_UNLIKELY(count > count_)) {
      count -= 24;
      append(word, 24);
      refill();
    }
    append(word, count);
  }

 private:
  [[gnu::cold]] HWY_NOINLINE static unsigned long_entry(const Table& table, std::uint16_t bits) {
    const HuffmanCode::Word word = table.code->decode(bits);
    if (word.length == 0) throw Irregular{};
    return table.entry_for(word);
  }

  HWY_INLINE void load() {
    const ScanBytes& bytes = state_.bytes;
    next_ = bytes.data() + state_.position / 8;
    limit_ = bytes.data() + bytes.size() + (bytes.has_end() ? 8 : -kMaxBlockBytes);
    bits_ = count_ = 0;
    refill();
    bits_ <<= state_.position % 8;
    count_ -= state_.position % 8;
  }

  State& state_;
  const std::uint8_t* next_;
  const std::uint8_t* limit_;
  std::uint64_t bits_;
  unsigned count_;
};

// What a scan of AC coefficients keeps in registers.
struct Band {
  int first;
  int last;
  int low_bit;
  std::ptrdiff_t row_length;
};

// G.1.2.1. A block outside the window is null.
HWY_INLINE void read_dc(BitReader& reader, const Table& table, int low_bit, int& prediction,
                        std::int16_t* block) {
  prediction += reader.symbol(table).value();
  // libjpeg-turbo fails if the sum overflows.
  if (std::abs(prediction) > 1 << 16) throw Irregular{};
  if (block != nullptr) *block = static_cast<std::int16_t>(prediction << low_bit);
}

HWY_INLINE void refine_dc(BitReader& reader, int low_bit, std::int16_t* block) {
  std::uint64_t bit = 0;
  reader.refill();
  reader.append(bit, 1);
  if (block != nullptr) *block = static_cast<std::int16_t>(*block | bit << low_bit);
}

// G.1.2.2. Returns how many of the next blocks end at once.
template <bool kStores>
HWY_INLINE int read_ac(BitReader& reader, const Table& table, const Band& band,
                       std::uint64_t& nonzero, std::int16_t* block) {
  std::uint64_t found = 0;
  int eob_run = 0;
  for (int k = band.first; k <= band.last; ++k) {
    const Symbol symbol = reader.symbol(table);
    k += symbol.run;
    if (symbol.size == 0) {
      if (HWY_UNLIKELY(symbol.run == 15)) continue;
      eob_run = (1 << symbol.run) - 1 + symbol.take(symbol.run);
      break;
    }
    if (HWY_UNLIKELY(k > band.last || symbol.size + band.low_bit > 15)) throw Irregular{};
    found |= std::uint64_t{1} << k;
    if constexpr (kStores) {
      block[k * band.row_length] = static_cast<std::int16_t>(symbol.value() << band.low_bit);
    }
  }
  nonzero |= found;
  return eob_run;
}

// Most runs are short, and take no branch.
HWY_INLINE std::uint64_t without_lowest(std::uint64_t bits, int count) {
  for (; HWY_UNLIKELY(count > 3); --count) bits &= bits - 1;
  std::uint64_t choices[4] = {bits};
  for (int i = 1; i < 4; ++i) choices[i] = choices[i - 1] & (choices[i - 1] - 1);
  return choices[count];
}

// Each coefficient in `known`, from the last down, takes a bit from the bottom of `corrections`.
HWY_INLINE void correct(const Band& band, std::uint64_t known, std::uint64_t corrections,
                        std::int16_t* block) {
  for (; corrections != 0; corrections >>= 1) {
    const int k = 63 ^ __builtin_clzll(known);
    known ^= std::uint64_t{1} << k;
    std::int16_t& coefficient = block[k * band.row_length];
    const int step = static_cast<int>(corrections & 1) << band.low_bit;
    const int sign = coefficient >> 15;
    coefficient = static_cast<std::int16_t>(coefficient + ((step ^ sign) - sign));
  }
}

// G.1.2.3. A run counts only the coefficients that are still zero, and each of the others on the
// way has a correction bit. Masks find where a run ends, so that those bits are read all at once.
template <bool kStores>
HWY_INLINE void refine_ac(BitReader& reader, const Table& table, const Band& band,
                          std::uint64_t band_mask, int& eob_run, std::uint64_t& nonzero,
                          std::int16_t* block) {
  const std::uint64_t known = nonzero & band_mask;
  std::uint64_t corrections = 0;
  int k = band.first;
  if (eob_run > 0) {
    --eob_run;
    reader.refill();
  } else {
    std::uint64_t zeros = ~known & band_mask;
    std::uint64_t found = 0;
    do {
      const Symbol symbol = reader.symbol(table);
      if (symbol.size == 0 && symbol.run != 15) {
        eob_run = (1 << symbol.run) - 1 + symbol.take(symbol.run);
        break;
      }
      zeros = without_lowest(zeros, symbol.run);
      if (HWY_UNLIKELY(zeros == 0 || symbol.size > 1)) throw Irregular{};
      const int place = __builtin_ctzll(zeros);
      zeros &= zeros - 1;
      reader.append_many(corrections, place - k - symbol.run);
      k = place + 1;
      // A run of 16 zeros stores the last of them.
      found |= static_cast<std::uint64_t>(symbol.size) << place;
      if constexpr (kStores) {
        const int value = (2 * symbol.take(1) - 1) & -symbol.size;
        block[place * band.row_length] = static_cast<std::int16_t>(value << band.low_bit);
      }
    } while (k <= band.last);
    nonzero |= found;
  }
  reader.append_many(corrections, __builtin_popcountll(known >> (k - 1) >> 1));
  if constexpr (kStores) correct(band, known, corrections, block);
}

template <bool kRefines, bool kStores>
HWY_NOINLINE void read_ac_blocks(State& state, const BlockRow row, int begin, int end) {
  if (begin >= end) return;
  const Scan& scan = state.scan;
  const Table& table = *state.ac_tables[0];
  const Band band{scan.first, scan.last, scan.low_bit, row.group_lanes};
  const std::uint64_t band_mask =
      (~std::uint64_t{0} << band.first) & (~std::uint64_t{0} >> (63 - band.last));
  BitReader reader(state);
  int eob_run = state.eob_run;
  for (int column = begin; column < end; ++column) {
    if (!kRefines && eob_run > 0) {
      const int skipped = std::min(eob_run, end - column);
      eob_run -= skipped;
      column += skipped - 1;
      continue;
    }
    reader.before_block();
    std::int16_t* const block = kStores ? row.block_in_window(column) : nullptr;
    if constexpr (kRefines) {
      refine_ac<kStores>(reader, table, band, band_mask, eob_run, row.nonzero[column], block);
    } else {
      eob_run = read_ac<kStores>(reader, table, band, row.nonzero[column], block);
    }
  }
  state.eob_run = eob_run;
  reader.save();
}

template <bool kRefines>
void read_ac_line(State& state, const BlockRow& row, int begin, int end) {
  const int first = std::clamp(row.window_begin, begin, end);
  const int last = std::clamp(row.window_end, begin, end);
  read_ac_blocks<kRefines, false>(state, row, begin, first);
  read_ac_blocks<kRefines, true>(state, row, first, last);
  read_ac_blocks<kRefines, false>(state, row, last, end);
}

// Calls read(reader, the component's place in the scan, its row, the block's column) for each
// block.
template <class Read>
HWY_INLINE void for_each_block(State& state, const McuRow& row, int line, int begin, int end,
                               const Read& read) {
  const Scan& scan = state.scan;
  const bool has_luma_mcus = scan.component_count > 1 && scan.components[0].index == 0;
  const int across = has_luma_mcus ? state.frame.horizontal : 1;
  const int down = has_luma_mcus ? state.frame.vertical : 1;
  BitReader reader(state);
  for (int unit = begin; unit < end; ++unit) {
    for (int y = 0; y < down; ++y) {
      for (int x = 0; x < across; ++x) {
        reader.before_block();
        read(reader, 0, row[scan.components[0].index][line + y], unit * across + x);
      }
    }
    for (int i = 1; i < scan.component_count; ++i) {
      reader.before_block();
      read(reader, i, row[scan.components[i].index][0], unit);
    }
  }
  reader.save();
}

void read(State& state, const McuRow& row, int line, int begin, int end) {
  const Scan& scan = state.scan;
  const int low_bit = scan.low_bit;
  if (scan.first > 0) {
    const BlockRow& blocks = row[scan.components[0].index][line];
    if (scan.refines) return read_ac_line<true>(state, blocks, begin, end);
    return read_ac_line<false>(state, blocks, begin, end);
  }
  if (scan.refines) {
    return for_each_block(state, row, line, begin, end,
                          [&](BitReader& reader, int, const BlockRow& blocks, int column)
                              HWY_ATTR { refine_dc(reader, low_bit, blocks.block(column)); });
  }
  const bool is_sequential = scan.last > 0;
  for_each_block(state, row, line, begin, end,
                 [&](BitReader& reader, int i, const BlockRow& blocks, int column) HWY_ATTR {
                   std::int16_t* const block = blocks.block(column);
                   read_dc(reader, *state.dc_tables[i], low_bit, state.predictions[i], block);
                   if (!is_sequential) return;
                   const Band band{1, kBlockSize - 1, 0, blocks.group_lanes};
                   const Table& table = *state.ac_tables[i];
                   std::uint64_t unused = 0;
                   block != nullptr ? read_ac<true>(reader, table, band, unused, block)
                                    : read_ac<false>(reader, table, band, unused, block);
                 });
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {

void read_blocks(ScanReader::State& state, const McuRow& row, int line, int begin, int end) {
  FOVEAL_DISPATCH(read)(state, row, line, begin, end);
}

}  // namespace foveal::codec::jpeg
#endif
