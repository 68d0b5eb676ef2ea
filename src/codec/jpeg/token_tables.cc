#include "codec/jpeg/token_tables.h"

#include <algorithm>

namespace foveal::codec::jpeg {
namespace {

using Table = TokenTables::Table;
using Word = HuffmanCode::Word;

constexpr int kIndexBits = TokenTables::kIndexBits;
// The most coefficients that the first of two symbols may pass.
constexpr int kMaxFirstAdvance = 8;

std::uint32_t short_entry(Word word, bool is_ac) {
  return word.length + word.size() <= token::kWindowBits ? sole_entry(word, is_ac) : 0;
}

void fill_singles(const HuffmanCode& code, Table& table) {
  const int end = code.for_each_word(kIndexBits, [&](Word word, int first, int count) {
    std::fill_n(&table[first], count, short_entry(word, true));
  });
  std::fill(table.begin() + end, table.end(), 0);
}

// What an AC symbol adds to a token as its second, or 0 if it does not fit. The entries for the n
// bits of an index that the first symbol has left over start at element 2^n.
Table second_entries(const Table& singles) {
  Table seconds;
  seconds[0] = seconds[1] = 0;
  for (int left = 1; left < kIndexBits; ++left) {
    const std::uint32_t used = kIndexBits - left;
    for (int i = 0; i < 1 << left; ++i) {
      const std::uint32_t entry = singles[i << used];
      const std::uint32_t end = used + token::kLength.of(entry);
      const bool fits =
          end - token::kSecondSize.of(entry) <= kIndexBits && end <= token::kWindowBits;
      seconds[(1 << left) + i] =
          fits ? entry + token::kSecondAdvance.with(token::kState.of(entry)) : 0;
    }
  }
  return seconds;
}

void fill_pairs(const HuffmanCode& code, bool is_ac, const Table& seconds, Table& table) {
  const int end = code.for_each_word(kIndexBits, [&](Word word, int first, int count) {
    const std::uint32_t sole = short_entry(word, is_ac);
    const int length = word.length + word.size();
    const int advance = advance_of(word, is_ac);
    if (length >= kIndexBits || advance > kMaxFirstAdvance ||
        word.length >> token::kFirstCodeLength.width != 0 ||
        word.size() >> token::kFirstSize.width != 0) {
      std::fill_n(&table[first], count, sole);
      return;
    }
    const std::uint32_t leading = token::kLength.with(length) +
                                  token::kFirstCodeLength.with(word.length) +
                                  token::kFirstSize.with(word.size()) + token::kState.with(advance);
    const int span = 1 << (kIndexBits - length);
    std::uint32_t* const entries = &table[first];
    for (int i = 0; i < span; ++i) {
      entries[i] = seconds[span + i] != 0 ? leading + seconds[span + i] : sole;
    }
    // The same for each of its values.
    for (int done = span; done < count; done *= 2) std::copy_n(entries, done, entries + done);
  });
  std::fill(table.begin() + end, table.end(), 0);
}

}  // namespace

TokenTables::TokenTables(const Coding& coding) {
  const Frame& frame = coding.frame;
  const auto& components = coding.scans[0].components;
  // Components with the same codes share their tables, which leaves more of the cache.
  std::array<const ComponentTables*, kMaxComponents> tables_of{};
  for (int i = 0; i < frame.components; ++i) {
    const auto [index, dc, ac] = components[i];
    if (i > 0 && dc == components[i - 1].dc_code && ac == components[i - 1].ac_code) {
      tables_of[i] = tables_of[i - 1];
      continue;
    }
    ComponentTables& tables = tables_[i];
    fill_singles(coding.codes[ac], tables.ac_singles);
    const Table seconds = second_entries(tables.ac_singles);
    fill_pairs(coding.codes[dc], false, seconds, tables.dc_pairs);
    fill_pairs(coding.codes[ac], true, seconds, tables.ac_pairs);
    tables_of[i] = &tables;
  }

  for (int block = 0; block < frame.mcu_blocks(); ++block) {
    const int component = frame.component_of(block);
    const int next_block = (block + 1) % frame.mcu_blocks();
    const ComponentTables& tables = *tables_of[component];
    const int start = block * token::kBlockStates;
    codes_[block] = {&coding.codes[components[component].dc_code],
                     &coding.codes[components[component].ac_code]};

    for (int state = start; state < start + kBlockSize; ++state) {
      base[state] = token::kState.with(state);
    }
    entries[start] = tables.dc_pairs.data();
    std::fill_n(&entries[start + 1], kBlockSize - kMaxFirstAdvance - 1, tables.ac_pairs.data());
    std::fill_n(&entries[start + kBlockSize - kMaxFirstAdvance], kMaxFirstAdvance,
                tables.ac_singles.data());

    std::fill_n(&base[start + kBlockSize], kBlockSize,
                token::kState.with(next_block * token::kBlockStates));
    std::fill_n(&entries[start + kBlockSize], kBlockSize,
                tables_of[frame.component_of(next_block)]->dc_pairs.data());
  }
}

}  // namespace foveal::codec::jpeg
