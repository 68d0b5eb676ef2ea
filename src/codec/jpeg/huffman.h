#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace foveal::codec::jpeg {

// One table of Huffman codes (annex C). Codes are written at the top of 16 bits, where they rise
// with their length.
class HuffmanCode {
 public:
  static constexpr int kMaxLength = 16;

  struct Word {
    int length;  // 0 if the bits are no code.
    int symbol;

    // Figure F.1: the zeros before a coefficient, and the bits of its value.
    int run() const { return symbol >> 4; }
    int size() const { return symbol & 15; }
  };

  // From BITS and HUFFVAL. Nothing if there are too many codes, or one is all ones.
  static std::optional<HuffmanCode> from_counts(std::span<const std::uint8_t, kMaxLength> counts,
                                                std::span<const std::uint8_t> symbols);

  std::span<const std::uint8_t> symbols() const { return {symbols_.data(), first_[kMaxLength]}; }

  // The code at the top of `bits`. It is for those that are too rare for a look-up table.
  Word decode(std::uint16_t bits) const {
    std::uint16_t shorter = 0;
    for (int i = 1; i <= kMaxLength; ++i) shorter += bits >= start_[i] ? 1 : 0;
    if (shorter == kMaxLength) return {0, 0};
    const int length = shorter + 1;
    return {length,
            symbols_[first_[shorter] + ((bits - start_[shorter]) >> (kMaxLength - length))]};
  }

  // Calls visit(word, first, count) for each code of at most `bits` bits, with the entries that it
  // has in a table indexed by so many. Returns where the other codes' entries start.
  template <class Visit>
  int for_each_word(int bits, const Visit& visit) const {
    int first = 0;
    for (int length = 1; length <= bits; ++length) {
      const int count = 1 << (bits - length);
      for (int i = first_[length - 1]; i < first_[length]; ++i, first += count) {
        visit(Word{length, symbols_[i]}, first, count);
      }
    }
    return first;
  }

 private:
  // Element i is about the first code that is longer than i bits.
  std::array<std::uint16_t, kMaxLength + 1> start_{};
  std::array<std::uint16_t, kMaxLength + 1> first_{};
  std::array<std::uint8_t, 256> symbols_{};
};

}  // namespace foveal::codec::jpeg
