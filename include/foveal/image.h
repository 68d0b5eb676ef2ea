#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "foveal/function_ref.h"

namespace foveal {

// An encoded image: the path of a file, or bytes that stay the caller's. Text means a path.
class ImageSource {
 public:
  ImageSource(const std::filesystem::path& path) : path_(path.string()), is_path_(true) {}
  ImageSource(std::string path) : path_(std::move(path)), is_path_(true) {}
  ImageSource(const char* path) : path_(path), is_path_(true) {}

  // Such as a std::vector<std::uint8_t> or a std::span<const std::byte>.
  template <std::ranges::contiguous_range Bytes>
  requires(std::same_as<std::ranges::range_value_t<Bytes>, std::uint8_t> ||
           std::same_as<std::ranges::range_value_t<Bytes>, std::byte>)
      ImageSource(const Bytes& bytes)
      : bytes_(reinterpret_cast<const std::uint8_t*>(std::ranges::data(bytes)),
               std::ranges::size(bytes)) {}

  bool is_path() const { return is_path_; }
  const std::string& path() const { return path_; }
  std::span<const std::uint8_t> bytes() const { return bytes_; }

 private:
  std::string path_;
  std::span<const std::uint8_t> bytes_;
  bool is_path_ = false;
};

// Fills the start of `buffer` with the bytes at `offset` and returns their number, which is 0 only
// at the end. No call's offset lies before the end of what the last one read.
using ReadAt = FunctionRef<std::size_t(std::int64_t offset, std::span<std::uint8_t> buffer)>;

// The format that the source's first bytes announce, whatever its name: "JPEG", "PNG", "WebP",
// "HTML" and so on. Empty if it is none that foveal knows of.
std::string_view detect_format(const ImageSource& source);

// The channels of a decoded image, with the values that Pillow gives.
enum class Color {
  kRgb,        // convert("RGB")
  kGray,       // convert("L")
  kUnchanged,  // As opened: grey, a palette's indices, RGB or CMYK, and any channel of alpha.
  kRgba,       // convert("RGBA")
};

// A rectangle of pixels.
struct Region {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  friend constexpr bool operator==(const Region&, const Region&) = default;
};

inline constexpr std::int64_t kDefaultMaxPixels = std::int64_t{1} << 28;

}  // namespace foveal
