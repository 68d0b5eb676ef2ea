#include "codec/jpeg/libjpeg/stray_bytes.h"

#include <algorithm>

#include "codec/byte_cursor.h"
#include "codec/jpeg/markers.h"

namespace foveal::codec {
namespace {

using Bytes = std::span<const std::uint8_t>;

// A DRI segment, with its marker.
constexpr std::int64_t kShortestSegment = 6;
// What sound data may end in, unless its blocks are flat.
constexpr std::int64_t kMostFinalZeros = 2;
// libjpeg does not count the eight bytes that it reads ahead.
constexpr std::int64_t kUncountedZeros = 8 + kMostFinalZeros;

std::int64_t trailing(Bytes bytes, std::uint8_t value) {
  return std::find_if(bytes.rbegin(), bytes.rend(),
                      [=](std::uint8_t byte) { return byte != value; }) -
         bytes.rbegin();
}

// Fill bytes belong to the marker.
Bytes without_fill(Bytes bytes) { return bytes.first(bytes.size() - trailing(bytes, 0xFF)); }

// Without the zero that is stuffed after an FF.
std::int64_t trailing_zeros(Bytes data) {
  const std::int64_t zeros = trailing(data, 0);
  return zeros > 0 && zeros < std::ssize(data) && data[data.size() - zeros - 1] == 0xFF ? zeros - 1
                                                                                        : zeros;
}

// Of the zeros at the end and before each restart marker, which libjpeg may report together.
struct Zeros {
  std::int64_t total;
  std::int64_t longest;
};

Zeros zeros_before_markers(Bytes data) {
  Zeros zeros{};
  ByteCursor cursor(data);
  bool follows_scan = false;
  while (const auto code = cursor.next_marker()) {
    // After any other segment, libjpeg looks for a marker and so reports all that it has skipped.
    if (*code == marker::kStartOfScan && !follows_scan) zeros = {};
    follows_scan = *code == marker::kStartOfScan || marker::is_restart(*code);
    if (!marker::is_restart(*code)) continue;
    const std::int64_t run = trailing_zeros(without_fill(data.first(cursor.position() - 1)));
    zeros = {zeros.total + run, std::max(zeros.longest, run)};
  }
  return {zeros.total + trailing_zeros(data), zeros.longest};
}

// A segment that has lost its marker is skipped, and what overwrote that marker may have begun in
// the table before it. Without a JFIF segment, an Adobe segment decides the colours.
bool may_be_a_lost_segment(Bytes stray, const JpegFile& file,
                           const jpeg_decompress_struct& decompressor) {
  const bool has_adobe = decompressor.saw_Adobe_marker != FALSE;
  if (file.header.info.channels == 4 && !has_adobe) return true;
  const std::int64_t size = std::ssize(stray);
  if (size < kShortestSegment || trailing(stray, 0) == size) return false;
  const bool follows_tables = decompressor.quant_tbl_ptrs[0] != nullptr ||
                              decompressor.dc_huff_tbl_ptrs[0] != nullptr ||
                              decompressor.image_width != 0;
  return follows_tables || (has_adobe && decompressor.saw_JFIF_marker == FALSE) ||
         big_endian_16(&stray[2]) == size - 2;
}

// Zero bits repeat each table's first code. Unless that makes flat blocks, no encoder writes many.
bool zeros_may_be_data(const jpeg_decompress_struct& decompressor) {
  if (decompressor.progressive_mode != FALSE || decompressor.arith_code != FALSE) return true;
  const auto starts_with_zero = [](const JHUFF_TBL* table) {
    return table == nullptr || table->huffval[0] == 0;
  };
  return std::all_of(decompressor.cur_comp_info,
                     decompressor.cur_comp_info + decompressor.comps_in_scan,
                     [&](const jpeg_component_info* component) {
                       return starts_with_zero(
                           decompressor.ac_huff_tbl_ptrs[component->ac_tbl_no % NUM_HUFF_TBLS]);
                     });
}

}  // namespace

Bytes without_zero_fill(Bytes file, const jpeg_decompress_struct& decompressor) {
  // The last scan of a progressive file codes flat blocks in runs, and so is short.
  if (decompressor.progressive_mode == FALSE && zeros_may_be_data(decompressor)) return file;
  return file.first(file.size() -
                    std::max<std::int64_t>(trailing_zeros(file) - kMostFinalZeros, 0));
}

StrayBytes judge_stray_bytes(Bytes read, std::int64_t count, std::int64_t since,
                             const JpegFile& file, const jpeg_decompress_struct& decompressor) {
  read = without_fill(read);
  if (decompressor.input_scan_number == 0) {
    const Bytes stray = read.last(std::min(count, std::ssize(read)));
    return may_be_a_lost_segment(stray, file, decompressor) ? StrayBytes::kSuspect
                                                            : StrayBytes::kHarmless;
  }
  const Bytes data = read.subspan(std::min(since, std::ssize(read)));
  if (trailing_zeros(data) > count + kUncountedZeros) {
    return file.scans.has_end_marker && zeros_may_be_data(decompressor) ? StrayBytes::kSuspect
                                                                        : StrayBytes::kZeroFill;
  }
  const Zeros zeros = zeros_before_markers(data);
  const bool is_padding = zeros.total >= count && zeros.longest <= count + kUncountedZeros;
  return is_padding ? StrayBytes::kPadding : StrayBytes::kSuspect;
}

}  // namespace foveal::codec
