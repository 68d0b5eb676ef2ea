#pragma once

#include <array>
#include <cstdint>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/token.h"

namespace foveal::codec::jpeg {

// The state machine that turns a sequential scan's bits into tokens, without a branch:
//
//   token = tables.base[state] + tables.entries[state][the next kIndexBits bits]
//
// An entry is 0 where the code is longer than the index, or the token longer than its window.
struct TokenTables {
  static constexpr int kIndexBits = 10;
  using Table = std::array<std::uint32_t, 1 << kIndexBits>;

  explicit TokenTables(const Coding& coding);
  TokenTables(const TokenTables&) = delete;
  TokenTables& operator=(const TokenTables&) = delete;

  // The entry for the one symbol at the top of `bits`, however long, or 0 if there is none.
  std::uint32_t long_entry(std::uint32_t state, std::uint16_t bits) const;

  // A token of nothing but the state, which is moved on to the next block if its own has ended.
  std::array<std::uint32_t, token::kStates> base;
  std::array<const std::uint32_t*, token::kStates> entries;

 private:
  struct ComponentTables {
    Table dc_pairs;
    Table ac_pairs;
    // Near a block's end, where the symbol after a coefficient may be the next block's.
    Table ac_singles;
  };

  alignas(64) std::array<ComponentTables, kMaxComponents> tables_;
  // For each block of an MCU, the DC and the AC code.
  std::array<std::array<const HuffmanCode*, 2>, kMaxMcuBlocks> codes_{};
};

// Figure F.13. Like libjpeg-turbo, it takes the undefined symbols of size 0 for the end of a block.
inline int advance_of(HuffmanCode::Word word, bool is_ac) {
  // From any AC coefficient, this passes the block's last.
  constexpr int kEndOfBlock = kBlockSize - 1;
  return !is_ac || word.size() != 0 || word.run() == 15 ? word.run() + 1 : kEndOfBlock;
}

inline std::uint32_t sole_entry(HuffmanCode::Word word, bool is_ac) {
  return token::kLength.with(word.length + word.size()) + token::kSecondSize.with(word.size()) +
         token::kState.with(advance_of(word, is_ac));
}

inline std::uint32_t TokenTables::long_entry(std::uint32_t state, std::uint16_t bits) const {
  const std::uint32_t place = token::kState.of(base[state]);
  const bool is_ac = place % token::kBlockStates != 0;
  const auto word = codes_[place / token::kBlockStates][is_ac ? 1 : 0]->decode(bits);
  return word.length != 0 ? sole_entry(word, is_ac) : 0;
}

}  // namespace foveal::codec::jpeg
