#include "codec/jpeg/header.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "codec/exif.h"
#include "codec/formats.h"
#include "codec/jpeg/markers.h"
#include "core/arithmetic.h"

namespace foveal::codec {
namespace {

using namespace std::string_view_literals;

std::span<const JpegComponent> components_of(const JpegHeader& header) {
  return std::span(header.components)
      .first(std::min(header.info.channels, JpegHeader::kMaxComponents));
}

// J:a:b names how many luma samples share a chroma sample, across and down.
std::string_view chroma_ratio_name(int across, int down) {
  constexpr struct {
    int across, down;
    std::string_view name;
  } kNames[] = {{2, 2, "4:2:0"}, {1, 1, "4:4:4"}, {2, 1, "4:2:2"}, {1, 2, "4:4:0"},
                {4, 1, "4:1:1"}, {4, 2, "4:1:0"}, {1, 4, "4:4:1"}};
  for (const auto& entry : kNames) {
    if (entry.across == across && entry.down == down) return entry.name;
  }
  return {};
}

std::string subsampling_name(std::span<const JpegComponent> components) {
  if (components.size() == 1) return "4:0:0";
  const auto alike = [](JpegComponent a, JpegComponent b) {
    return a.horizontal == b.horizontal && a.vertical == b.vertical;
  };
  const JpegComponent luma = components[0];
  const JpegComponent chroma = components[1];
  if (components.size() >= 3 && alike(chroma, components[2]) &&
      (components.size() == 3 || alike(luma, components[3])) &&
      luma.horizontal % chroma.horizontal == 0 && luma.vertical % chroma.vertical == 0) {
    const std::string_view name =
        chroma_ratio_name(luma.horizontal / chroma.horizontal, luma.vertical / chroma.vertical);
    if (!name.empty()) return std::string(name);
  }
  std::string factors;
  for (const JpegComponent component : components) {
    factors += concat(factors.empty() ? "" : ",", +component.horizontal, 'x', +component.vertical);
  }
  return factors;
}

class HeaderReader {
 public:
  HeaderReader(ByteCursor& cursor, const SourceName& name) : cursor_(cursor), name_(name) {}

  JpegHeader read() && {
    read_signature();
    read_segments();
    if (header_.info.height == 0) read_deferred_height();
    header_.info.orientation = orientation_.value();
    header_.info.color_space = color_space();
    header_.info.subsampling = subsampling_name(components_of(header_));
    return std::move(header_);
  }

 private:
  void read_signature() {
    std::array<std::uint8_t, kSniffedBytes> head{};
    std::size_t size = cursor_.read(std::span(head).first(2));
    if (starts_as_jpeg(head)) return;
    size += cursor_.read(std::span(head).subspan(size));
    refuse_format(std::span(head).first(size), kJpegFormat, name_);
  }

  // Once there is a frame header, the file may end anywhere.
  void read_segments() {
    while (const auto code = cursor_.next_marker()) {
      if (*code == marker::kStartOfScan) {
        if (!has_frame_) name_.fail_decode("is damaged: a scan comes before the frame header");
        header_.first_scan_offset = cursor_.position() - 2;
        return;
      }
      if (*code == marker::kEndOfImage) {
        if (has_frame_) return;
        // A stream of tables alone may stand before the image.
        if (cursor_.next_marker() != marker::kStartOfImage) {
          name_.fail_decode("holds no image: its end marker comes before any frame header");
        }
        header_.segments.set_irregular();
        has_jfif_ = false;
        adobe_transform_.reset();
      }
      const std::int64_t start = cursor_.position() - 2;
      if (marker::has_segment(*code) && !read_segment(*code)) break;
      header_.segments.add({*code, start, cursor_.position()});
    }
    if (!has_frame_) name_.fail_decode("is truncated: it ends before its frame header");
  }

  // False at the end of the file.
  bool read_segment(std::uint8_t code) {
    std::array<std::uint8_t, 2> field{};
    if (cursor_.read(field) < field.size()) return false;
    const int length = big_endian_16(field.data());
    if (length < 2) header_.segments.set_irregular();
    const std::int64_t size = std::max(length - 2, 0);
    const std::int64_t end = cursor_.position() + size;

    if ((marker::is_frame(code) || code == marker::kHierarchy) && !has_frame_) {
      // A hierarchy's header has the full size, and its first frame the coding process.
      if (!header_.info.hierarchical) read_frame(length);
      if (code == marker::kHierarchy) {
        header_.info.hierarchical = true;
      } else {
        read_process(code);
      }
    } else if (code == marker::kJpegLsFrame && !has_frame_) {
      name_.fail_decode("is a JPEG-LS file, which is another format and unsupported");
    } else if (code == marker::kJfif) {
      if (size >= 14 && passes("JFIF\0"sv)) {
        has_jfif_ = true;
        if (cursor_.next() != 1) header_.segments.set_irregular();  // The major version.
      }
    } else if (code == marker::kExif) {
      if (size >= 6 && passes("Exif\0\0"sv)) orientation_.feed(cursor_, size - 6);
    } else if (code == marker::kAdobe && size >= 12 && passes("Adobe"sv)) {
      cursor_.skip(6);
      adobe_transform_ = cursor_.next();
      if (adobe_transform_ > 1) header_.segments.set_irregular();  // YCCK, or unknown.
    }
    cursor_.skip(end - cursor_.position());
    return true;
  }

  bool passes(std::string_view identifier) {
    return std::all_of(identifier.begin(), identifier.end(),
                       [&](char byte) { return cursor_.next() == byte; });
  }

  template <std::size_t kSize>
  std::array<std::uint8_t, kSize> frame_bytes() {
    std::array<std::uint8_t, kSize> bytes{};
    if (cursor_.read(bytes) < kSize) name_.fail_decode("is truncated inside its frame header");
    return bytes;
  }

  void read_frame(int length) {
    constexpr std::string_view kProblem = "is damaged: its frame header's ";
    if (length < 8) name_.fail_decode(kProblem, "length must be at least 11, got ", length);
    JpegInfo& info = header_.info;
    const std::int64_t height_offset = cursor_.position() + 1;
    const auto fields = frame_bytes<6>();
    info.precision = fields[0];
    info.height = big_endian_16(&fields[1]);
    info.width = big_endian_16(&fields[3]);
    info.channels = fields[5];
    if (info.height == 0) header_.deferred_height_offset = height_offset;

    if (info.width == 0) name_.fail_decode(kProblem, "width must be at least 1, got 0");
    if (info.channels == 0) name_.fail_decode(kProblem, "channel count must be at least 1, got 0");
    if (length != 8 + 3 * info.channels) {
      name_.fail_decode(kProblem, "length must be ", 8 + 3 * info.channels,
                        " for a channel count of ", info.channels, ", got ", length);
    }
    if (info.precision < 2 || info.precision > 16) {
      name_.fail_decode(kProblem, "precision must be 2 to 16 bits, got ", info.precision);
    }
    for (int i = 0; i < info.channels; ++i) {
      const auto entry = frame_bytes<3>();
      const JpegComponent component{entry[0], static_cast<std::uint8_t>(entry[1] >> 4),
                                    static_cast<std::uint8_t>(entry[1] & 15), entry[2]};
      const auto [least, most] = std::minmax(component.horizontal, component.vertical);
      if (least < 1 || most > 4) {
        name_.fail_decode(kProblem, "sampling factors must be 1 to 4, got ", +component.horizontal,
                          'x', +component.vertical);
      }
      if (i < JpegHeader::kMaxComponents) header_.components[i] = component;
    }
  }

  // In a frame's marker the low two bits are the process, 4 is differential and 8 arithmetic.
  void read_process(std::uint8_t code) {
    constexpr JpegProcess kProcesses[] = {JpegProcess::kBaseline, JpegProcess::kExtended,
                                          JpegProcess::kProgressive, JpegProcess::kLossless};
    header_.info.process = kProcesses[code & 3];
    header_.info.hierarchical = header_.info.hierarchical || (code & 4) != 0;
    header_.info.arithmetic = (code & 8) != 0;
    has_frame_ = true;
  }

  // The DNL segment comes right after the first scan's data.
  void read_deferred_height() {
    std::array<std::uint8_t, 4> fields{};
    std::optional<std::uint8_t> code;
    if (header_.first_scan_offset && cursor_.read(std::span(fields).first(2)) == 2) {
      cursor_.skip(std::max(big_endian_16(fields.data()) - 2, 0));
      do {
        code = cursor_.next_marker();
      } while (code && marker::is_restart(*code));
    }
    if (code == marker::kNumberOfLines && cursor_.read(fields) == fields.size() &&
        big_endian_16(fields.data()) == 4) {
      header_.info.height = big_endian_16(&fields[2]);
    }
    if (header_.info.height == 0) {
      name_.fail_decode("is truncated or damaged: its frame header's height is 0, and no DNL ",
                        "segment gives one after the first scan");
    }
  }

  // The standard leaves it open. These are libjpeg's rules, and so Pillow's.
  JpegColorSpace color_space() const {
    const int channels = header_.info.channels;
    if (channels == 1) return JpegColorSpace::kGray;
    if (channels == 4) {
      return adobe_transform_.value_or(0) == 0 ? JpegColorSpace::kCmyk : JpegColorSpace::kYcck;
    }
    if (channels != 3) return JpegColorSpace::kUnknown;
    if (has_jfif_) return JpegColorSpace::kYCbCr;
    const auto& parts = header_.components;
    const bool is_rgb = adobe_transform_
                            ? *adobe_transform_ == 0
                            : header_.info.process == JpegProcess::kLossless ||
                                  (parts[0].id == 'R' && parts[1].id == 'G' && parts[2].id == 'B');
    return is_rgb ? JpegColorSpace::kRgb : JpegColorSpace::kYCbCr;
  }

  ByteCursor& cursor_;
  const SourceName& name_;
  JpegHeader header_;
  ExifOrientation orientation_;
  bool has_frame_ = false;
  bool has_jfif_ = false;
  std::optional<std::uint8_t> adobe_transform_;
};

}  // namespace

std::int64_t JpegHeader::block_count() const {
  JpegComponent most;
  for (const JpegComponent component : components_of(*this)) {
    most.horizontal = std::max(most.horizontal, component.horizontal);
    most.vertical = std::max(most.vertical, component.vertical);
  }
  std::int64_t count = 0;
  for (const JpegComponent component : components_of(*this)) {
    count += divide_up(info.width * component.horizontal, 8 * most.horizontal) *
             divide_up(info.height * component.vertical, 8 * most.vertical);
  }
  return count;
}

ImageHeader image_header(const JpegInfo& info) {
  return {.format = "JPEG",
          .height = info.height,
          .width = info.width,
          .channels = info.channels,
          .precision = info.precision,
          .orientation = info.orientation,
          .can_downscale = info.process != JpegProcess::kLossless};
}

JpegHeader read_jpeg_header(ByteCursor& cursor, const SourceName& name) {
  return HeaderReader(cursor, name).read();
}

}  // namespace foveal::codec
