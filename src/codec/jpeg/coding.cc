#include "codec/jpeg/coding.h"

#include <algorithm>
#include <numeric>

#include "codec/jpeg/markers.h"

namespace foveal::codec::jpeg {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr int kTableSlots = 4;

std::optional<Frame> frame_of(const JpegHeader& header) {
  const JpegInfo& info = header.info;
  if (info.precision != 8 || info.arithmetic || info.hierarchical ||
      info.process == JpegProcess::kLossless || header.deferred_height_offset) {
    return std::nullopt;
  }
  // A.2.2: a sole component's sampling factors mean nothing.
  if (info.color_space == JpegColorSpace::kGray) return Frame{info.height, info.width};
  if (info.color_space != JpegColorSpace::kYCbCr) return std::nullopt;

  const auto& [luma, blue, red, unused] = header.components;
  const auto has_one_block = [](JpegComponent c) { return c.horizontal == 1 && c.vertical == 1; };
  if (!has_one_block(blue) || !has_one_block(red) || luma.horizontal > 2 ||
      luma.vertical > luma.horizontal) {
    return std::nullopt;
  }
  if (luma.id == blue.id || luma.id == red.id || blue.id == red.id) return std::nullopt;
  return Frame{info.height, info.width, 3, luma.horizontal, luma.vertical};
}

// Each function returns whether its segment is regular.
class CodingReader {
 public:
  CodingReader(const JpegHeader& header, const Frame& frame)
      : header_(header), coding_{frame, header.info.progressive()} {
    for (auto& slots : code_in_slot_) slots.fill(-1);
    for (auto& bits : lowest_bit_) bits.fill(kUncoded);
  }

  bool read(std::uint8_t code, Bytes segment) {
    if (segment.size() < 4) return false;
    const std::size_t length = big_endian_16(&segment[2]);
    if (length < 2 || 2 + length > segment.size()) return false;
    const Bytes fields = segment.subspan(4, length - 2);
    switch (code) {
      case marker::kQuantizationTables:
        return read_quantization_tables(fields);
      case marker::kHuffmanTables:
        return read_huffman_tables(fields);
      case marker::kRestartInterval:
        return read_restart_interval(fields);
      default:
        return read_scan(fields, segment.subspan(2 + length));
    }
  }

  std::optional<Coding> finish() && {
    for (int index = 0; index < coding_.frame.components; ++index) {
      const std::size_t slot = header_.components[index].quantization_table;
      if (slot >= kTableSlots || !quantization_[slot]) return std::nullopt;
      coding_.quantization[index] = *quantization_[slot];
      if (std::ranges::count(lowest_bit_[index], 0) != kBlockSize) return std::nullopt;
    }
    return std::move(coding_);
  }

 private:
  static constexpr int kUncoded = -1;

  // B.2.4.1.
  bool read_quantization_tables(Bytes fields) {
    if (!coding_.scans.empty()) return false;
    while (!fields.empty()) {
      const int is_wide = fields[0] >> 4;
      const int slot = fields[0] & 15;
      const std::size_t size = 1 + (kBlockSize << is_wide);
      if (is_wide > 1 || slot >= kTableSlots || fields.size() < size) return false;
      QuantizationTable& table = quantization_[slot].emplace();
      for (int k = 0; k < kBlockSize; ++k) {
        table[k] = is_wide != 0 ? big_endian_16(&fields[1 + 2 * k]) : fields[1 + k];
      }
      fields = fields.subspan(size);
    }
    return true;
  }

  // B.2.4.2.
  bool read_huffman_tables(Bytes fields) {
    constexpr std::size_t kHeadSize = 1 + HuffmanCode::kMaxLength;
    constexpr std::size_t kMaxCodes = 256;
    while (!fields.empty()) {
      if (fields.size() < kHeadSize || coding_.codes.size() == kMaxCodes) return false;
      const int is_ac = fields[0] >> 4;
      const int slot = fields[0] & 15;
      const auto counts = fields.subspan<1, HuffmanCode::kMaxLength>();
      const std::size_t count = std::accumulate(counts.begin(), counts.end(), 0U);
      if (is_ac > 1 || slot >= kTableSlots || fields.size() < kHeadSize + count) return false;
      const auto code = HuffmanCode::from_counts(counts, fields.subspan(kHeadSize, count));
      if (!code) return false;
      if (is_ac == 0 && std::ranges::any_of(code->symbols(), [](int size) { return size > 15; })) {
        return false;
      }
      code_in_slot_[is_ac][slot] = static_cast<int>(coding_.codes.size());
      coding_.codes.push_back(*code);
      fields = fields.subspan(kHeadSize + count);
    }
    return true;
  }

  // B.2.4.4.
  bool read_restart_interval(Bytes fields) {
    if (fields.size() != 2) return false;
    restart_interval_ = big_endian_16(fields.data());
    return true;
  }

  // B.2.3.
  bool read_scan(Bytes fields, Bytes data) {
    if (fields.empty()) return false;
    const int count = fields[0];
    if (count < 1 || count > coding_.frame.components || std::ssize(fields) != 4 + 2 * count) {
      return false;
    }
    const Bytes band = fields.last(3);
    const int high_bit = band[2] >> 4;
    Scan scan{.component_count = count,
              .first = band[0],
              .last = band[1],
              .low_bit = band[2] & 15,
              .refines = high_bit != 0,
              .restart_interval = restart_interval_,
              .data = data};
    if (!has_regular_band(scan, high_bit)) return false;

    int index = 0;
    for (int i = 0; i < count; ++i, ++index) {
      while (index < coding_.frame.components &&
             header_.components[index].id != fields[1 + 2 * i]) {
        ++index;
      }
      if (index == coding_.frame.components) return false;
      Scan::Component& component = scan.components[i];
      component.index = index;
      const int slots = fields[2 + 2 * i];
      if (scan.first == 0 && !scan.refines && !find_code(0, slots >> 4, component.dc_code)) {
        return false;
      }
      if (scan.last > 0 && !find_code(1, slots & 15, component.ac_code)) return false;
      for (int k = scan.first; k <= scan.last; ++k) {
        if (lowest_bit_[index][k] != (scan.refines ? high_bit : kUncoded)) return false;
        lowest_bit_[index][k] = static_cast<std::int8_t>(scan.low_bit);
      }
      if (lowest_bit_[index][0] == kUncoded) return false;
    }
    coding_.scans.push_back(scan);
    return true;
  }

  // Table B.3, and G.1.1.1.
  bool has_regular_band(const Scan& scan, int high_bit) const {
    if (!coding_.progressive) {
      return scan.first == 0 && scan.last == kBlockSize - 1 && scan.low_bit == 0 && !scan.refines;
    }
    if (scan.low_bit > 13 || (scan.refines && high_bit != scan.low_bit + 1)) return false;
    if (scan.first == 0) return scan.last == 0;
    return scan.first <= scan.last && scan.last < kBlockSize && scan.component_count == 1;
  }

  bool find_code(int is_ac, int slot, int& code) const {
    code = slot < kTableSlots ? code_in_slot_[is_ac][slot] : -1;
    return code >= 0;
  }

  const JpegHeader& header_;
  Coding coding_;
  std::array<std::optional<QuantizationTable>, kTableSlots> quantization_;
  std::array<std::array<int, kTableSlots>, 2> code_in_slot_{};
  int restart_interval_ = 0;
  // How far the scans so far have got with each coefficient.
  std::array<std::array<std::int8_t, kBlockSize>, kMaxComponents> lowest_bit_{};
};

}  // namespace

std::optional<Coding> read_coding(const JpegFile& file) {
  const JpegSegments& segments = file.scans.segments;
  const std::optional<Frame> frame = frame_of(file.header);
  if (!frame || !segments.are_regular() || !file.scans.has_end_marker) return std::nullopt;
  CodingReader reader(file.header, *frame);
  for (const auto& [code, start, end] : segments.kept()) {
    if (!reader.read(code, file.bytes.subspan(start, end - start))) return std::nullopt;
  }
  return std::move(reader).finish();
}

}  // namespace foveal::codec::jpeg
