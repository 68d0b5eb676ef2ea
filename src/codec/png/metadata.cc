#include "codec/png/metadata.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/exif.h"
#include "codec/png/inflater.h"

namespace foveal::codec {
namespace {

// Of a text, before and after it is inflated. Pillow refuses a file with more.
constexpr std::int64_t kMaxTextBytes = 1 << 20;
constexpr std::int64_t kMaxKeywordBytes = 79;

std::span<std::uint8_t> bytes_of(std::string& text) {
  return {reinterpret_cast<std::uint8_t*>(text.data()), text.size()};
}

// What follows the `count`th separator. Empty if there are fewer.
std::string_view after(std::string_view text, char separator, int count) {
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(std::min(text.find(separator), text.size() - 1) + 1);
  }
  return text;
}

std::string read_keyword(ByteCursor& cursor, const PngChunk& chunk) {
  std::string keyword;
  while (std::ssize(keyword) < std::min(chunk.size, kMaxKeywordBytes + 1)) {
    const std::uint8_t letter = cursor.next().value_or(0);
    if (letter == 0) return keyword;
    keyword += static_cast<char>(letter);
  }
  return {};
}

// The rest of a tEXt, zTXt or iTXt chunk (section 11.3.4). Empty if it is unreadable.
std::string read_text(ByteCursor& cursor, const PngChunk& chunk) {
  std::string text(std::min(chunk.offset + chunk.size - cursor.position(), kMaxTextBytes), '\0');
  text.resize(cursor.read(bytes_of(text)));
  if (chunk.type() == "tEXt") return text;
  if (text.size() < 2) return {};
  const bool is_international = chunk.type() == "iTXt";
  const bool is_compressed = !is_international || text[0] != 0;
  text = is_international ? std::string(after(std::string_view(text).substr(2), '\0', 2))
                          : text.substr(1);
  if (!is_compressed) return text;
  std::string inflated(kMaxTextBytes, '\0');
  const Inflation result = Inflater().inflate(bytes_of(text), bytes_of(inflated));
  inflated.resize(result.outcome == Inflation::kDone ? result.size : 0);
  return inflated;
}

int exif_orientation(ByteCursor& cursor, std::int64_t size) {
  ExifOrientation exif;
  exif.feed(cursor, size);
  return exif.is_found() ? exif.value() : 0;
}

// ImageMagick's form: an empty line, the profile's name, its size, and lines of digits.
int hexadecimal_exif_orientation(std::string_view text) {
  std::string digits(after(text, '\n', 3));
  std::erase_if(digits, [](unsigned char c) { return std::isspace(c) != 0; });
  std::vector<std::uint8_t> bytes(digits.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::from_chars(digits.data() + 2 * i, digits.data() + 2 * i + 2, bytes[i], 16);
  }
  ByteCursor cursor(bytes);
  return exif_orientation(cursor, std::ssize(bytes));
}

int xmp_orientation(std::string_view text) {
  for (const std::string_view start : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t found = text.find(start);
    const std::string_view digit =
        found == std::string_view::npos ? "" : text.substr(found + start.size(), 1);
    if (digit >= "1" && digit <= "8") return digit[0] - '0';
  }
  return 0;
}

}  // namespace

void PngOrientation::feed(ByteCursor& cursor, const PngChunk& chunk) {
  const std::string_view type = chunk.type();
  const bool is_text = type == "tEXt" || type == "zTXt" || type == "iTXt";
  const std::string keyword = is_text ? read_keyword(cursor, chunk) : "";
  if (!exif_ && (type == "eXIf" || (type == "tEXt" && keyword == "exif"))) {
    exif_ = exif_orientation(cursor, chunk.offset + chunk.size - cursor.position());
  } else if (!hexadecimal_exif_ && keyword == "Raw profile type exif") {
    hexadecimal_exif_ = hexadecimal_exif_orientation(read_text(cursor, chunk));
  } else if (!xmp_ && keyword == "XML:com.adobe.xmp") {
    xmp_ = xmp_orientation(read_text(cursor, chunk));
  }
}

int PngOrientation::value() const {
  const int exif = exif_.value_or(hexadecimal_exif_.value_or(kAbsent));
  return std::max(exif != kAbsent ? exif : xmp_.value_or(kAbsent), 1);
}

}  // namespace foveal::codec
