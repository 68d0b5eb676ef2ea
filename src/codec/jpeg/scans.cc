#include "codec/jpeg/scans.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codec/jpeg/markers.h"

namespace foveal::codec {
namespace {

// For each component, a bit for each of the 64 coefficients that has come in full.
class Coverage {
 public:
  explicit Coverage(const JpegHeader& header) : header_(header) {}

  // A scan header is a count, two bytes for each component, the first and the last coefficient, and
  // a byte whose low half is the number of bits still to come. Returns false for anything else.
  bool add(std::span<const std::uint8_t> scan) {
    if (scan.empty() || scan[0] == 0 || scan.size() != 4 + 2 * std::size_t{scan[0]}) return false;
    std::uint64_t band = kAll;
    if (header_.info.progressive()) {
      const auto fields = scan.last(3);
      if (fields[0] > fields[1] || fields[1] > 63) return false;
      band = (fields[2] & 15) != 0 ? 0 : (kAll << fields[0]) & (kAll >> (63 - fields[1]));
    }
    for (std::size_t i = 0; i < scan[0]; ++i) {
      for (int component = 0; component < header_.info.channels; ++component) {
        if (header_.components[component].id == scan[1 + 2 * i]) finished_[component] |= band;
      }
    }
    return true;
  }

  bool is_complete() const {
    return std::all_of(finished_.begin(), finished_.begin() + header_.info.channels,
                       [](std::uint64_t bits) { return bits == kAll; });
  }

 private:
  static constexpr std::uint64_t kAll = ~std::uint64_t{0};

  const JpegHeader& header_;
  std::array<std::uint64_t, JpegHeader::kMaxComponents> finished_{};
};

// What follows the length at the cursor, which then passes it. Nothing if the file ends first.
std::optional<std::span<const std::uint8_t>> take_segment(std::span<const std::uint8_t> file,
                                                          ByteCursor& cursor) {
  const auto rest = file.subspan(cursor.position());
  if (rest.size() < 2) return std::nullopt;
  const auto length = static_cast<std::size_t>(std::max(big_endian_16(rest.data()), 2));
  if (rest.size() < length) return std::nullopt;
  cursor.skip(static_cast<std::int64_t>(length));
  return rest.subspan(2, length - 2);
}

bool may_stand_between_scans(std::uint8_t code) {
  return !marker::is_reserved(code) && !marker::is_frame(code) && code != marker::kStartOfImage;
}

}  // namespace

JpegScans survey_scans(std::span<const std::uint8_t> file, const JpegHeader& header) {
  JpegScans scans{.segments = header.segments};
  Coverage coverage(header);
  bool has_one_scan = false;
  ByteCursor cursor(file);
  cursor.skip(*header.first_scan_offset);

  std::optional<std::uint8_t> code = cursor.next_marker();
  while (code && may_stand_between_scans(*code) && scans.count <= kMaxJpegScans) {
    const std::int64_t marker_offset = cursor.position() - 2;
    if (*code == marker::kEndOfImage) {
      scans.segments.add({*code, marker_offset, cursor.position()});
      scans.has_end_marker = true;
      scans.usable_bytes = cursor.position();
      break;
    }
    const auto segment = marker::has_segment(*code) ? take_segment(file, cursor) : file.first(0);
    if (!segment) break;
    if (*code != marker::kStartOfScan) {
      // libjpeg-turbo looks into application segments wherever they stand.
      if (marker::is_application(*code) || segment->empty()) scans.segments.set_irregular();
      scans.segments.add({*code, marker_offset, cursor.position()});
      code = cursor.next_marker();
      continue;
    }
    if (has_one_scan || !coverage.add(*segment)) break;
    if (++scans.count == 1) has_one_scan = !header.info.progressive() && coverage.is_complete();

    const std::int64_t start = cursor.position();
    do {
      code = cursor.next_marker();
    } while (code && marker::is_restart(*code));
    scans.usable_bytes = scans.data_end = cursor.position() - (code ? 2 : 0);
    scans.entropy_coded_bytes += scans.usable_bytes - start;
    scans.segments.add({marker::kStartOfScan, marker_offset, scans.data_end});
  }
  scans.are_complete = coverage.is_complete();
  // libjpeg parses no segment after a sole scan, and may find restart markers beyond damage.
  if (has_one_scan) scans.usable_bytes = static_cast<std::int64_t>(file.size());
  return scans;
}

}  // namespace foveal::codec
