#include "codec/jpeg/huffman.h"

#include <algorithm>

namespace foveal::codec::jpeg {

std::optional<HuffmanCode> HuffmanCode::from_counts(
    std::span<const std::uint8_t, kMaxLength> counts, std::span<const std::uint8_t> symbols) {
  HuffmanCode code;
  if (symbols.size() > code.symbols_.size()) return std::nullopt;
  std::ranges::copy(symbols, code.symbols_.begin());
  for (int length = 1; length <= kMaxLength; ++length) {
    const int end = code.start_[length - 1] + (counts[length - 1] << (kMaxLength - length));
    if (end >= 1 << kMaxLength) return std::nullopt;
    code.start_[length] = static_cast<std::uint16_t>(end);
    code.first_[length] = code.first_[length - 1] + counts[length - 1];
  }
  if (code.first_[kMaxLength] != symbols.size()) return std::nullopt;
  return code;
}

}  // namespace foveal::codec::jpeg
