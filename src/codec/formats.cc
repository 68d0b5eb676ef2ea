#include "codec/formats.h"

#include <algorithm>
#include <cctype>

namespace foveal::codec {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view pattern;  // '?' stands for any byte.
  std::string_view format;
};

constexpr Signature kSignatures[] = {
    {"\xFF\xD8"sv, "JPEG"},
    {"\x89PNG"sv, "PNG"},
    {"GIF87a"sv, "GIF"},
    {"GIF89a"sv, "GIF"},
    {"RIFF????WEBP"sv, "WebP"},
    {"BM?????????????\0\0\0"sv, "BMP"},
    {"II*\0"sv, "TIFF"},
    {"MM\0*"sv, "TIFF"},
    {"II+\0"sv, "TIFF"},
    {"MM\0+"sv, "TIFF"},
    {"????ftypavi"sv, "AVIF"},
    {"????ftypmif1????avif"sv, "AVIF"},
    {"????ftypmif1????????avif"sv, "AVIF"},
    {"????ftyphe"sv, "HEIF"},
    {"????ftypmif1"sv, "HEIF"},
    {"????ftypmsf1"sv, "HEIF"},
    {"????ftyp"sv, "MP4"},
    {"\0\0\0\x0CjP  "sv, "JPEG 2000"},
    {"\xFF\x4F\xFF\x51"sv, "JPEG 2000"},
    {"\0\0\0\x0CJXL "sv, "JPEG XL"},
    {"\xFF\x0A"sv, "JPEG XL"},
    {"II\xBC"sv, "JPEG XR"},
    {"8BPS"sv, "Photoshop"},
    {"qoif"sv, "QOI"},
    {"\0\0\1\0"sv, "ICO"},
    {"v/1\1"sv, "OpenEXR"},
    {"%PDF-"sv, "PDF"},
    {"PK\3\4"sv, "ZIP"},
    {"\x1F\x8B"sv, "gzip"},
    {"\0\5\x16\7"sv, "AppleDouble"},
};

// What a failed download or checkout leaves. Letter case and leading blanks do not count.
constexpr Signature kTextSignatures[] = {
    {"<!doctype html", "HTML"},
    {"<html", "HTML"},
    {"<svg", "SVG"},
    {"<?xml", "XML"},
    {"version https://git-lfs", "Git LFS pointer"},
};

bool matches(std::span<const std::uint8_t> head, std::string_view pattern, bool ignore_case) {
  return head.size() >= pattern.size() &&
         std::equal(pattern.begin(), pattern.end(), head.begin(), [&](char want, std::uint8_t got) {
           const int value = ignore_case ? std::tolower(got) : got;
           return want == '?' || static_cast<std::uint8_t>(want) == value;
         });
}

bool is_blank(std::uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

}  // namespace

std::string_view sniff_format(std::span<const std::uint8_t> head) {
  head = head.first(std::min(head.size(), kSniffedBytes));
  for (const Signature& signature : kSignatures) {
    if (matches(head, signature.pattern, false)) return signature.format;
  }
  if (head.size() >= 3 && head[0] == 'P' && head[1] >= '1' && head[1] <= '7' && is_blank(head[2])) {
    return "Netpbm";
  }
  while (!head.empty() && is_blank(head.front())) head = head.subspan(1);
  for (const Signature& signature : kTextSignatures) {
    if (matches(head, signature.pattern, true)) return signature.format;
  }
  return {};
}

void refuse_format(std::span<const std::uint8_t> head, ExpectedFormat expected,
                   const SourceName& name) {
  if (head.empty()) name.fail_decode("is empty");
  if (const std::string_view format = sniff_format(head); !format.empty()) {
    const bool vowel = "AIO"sv.find(format[0]) != std::string_view::npos || format == "HTML" ||
                       format == "XML" || format == "SVG" || format == "MP4";
    name.fail_decode(vowel ? "is an " : "is a ", format, " file, not ", expected.name);
  }
  std::string start;
  for (const std::uint8_t byte : head.first(std::min<std::size_t>(head.size(), 4))) {
    start += {' ', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
  }
  name.fail_decode("is not ", expected.name, ": it must start with the bytes ",
                   expected.first_bytes, ", got", start);
}

}  // namespace foveal::codec
