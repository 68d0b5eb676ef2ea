#pragma once

#include <png.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "foveal/image.h"
#include "foveal/tensor.h"

namespace foveal::test {

// libpng's reading of a file, in any Color but kGray, for which it has other weights.
class Libpng {
 public:
  Libpng(std::span<const std::uint8_t> file, Color color,
         std::int64_t max_pixels = kDefaultMaxPixels)
      : unread_(file) {
    png_ = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, this,
        [](png_structp png, const char* message) {
          of(png).error = message;
          png_longjmp(png, 1);
        },
        [](png_structp png, const char* message) { of(png).warning = message; });
    info_ = png_create_info_struct(png_);
    png_set_read_fn(png_, this, [](png_structp png, png_bytep to, std::size_t count) {
      std::span<const std::uint8_t>& unread = of(png).unread_;
      if (count > unread.size()) png_error(png, "the file ends");
      std::copy_n(unread.begin(), count, to);
      unread = unread.subspan(count);
    });
    if (setjmp(png_jmpbuf(png_)) == 0) read(color, max_pixels);
    png_destroy_read_struct(&png_, &info_, nullptr);
  }

  // Whether a decoded region has libpng's pixels.
  bool matches(const TensorView& pixels, std::int64_t top = 0, std::int64_t left = 0) const {
    const std::int64_t pixel_bytes = pixels.size(2) * size_of(pixels.dtype());
    const std::int64_t row_bytes = pixels.size(1) * pixel_bytes;
    if (width * pixel_bytes * height != std::ssize(pixels_)) return false;
    for (std::int64_t y = 0; y < pixels.size(0); ++y) {
      const std::uint8_t* const row = pixels.data<std::uint8_t>() + y * row_bytes;
      if (!std::equal(row, row + row_bytes, rows_[top + y] + left * pixel_bytes)) return false;
    }
    return true;
  }

  std::string error;
  std::string warning;
  std::int64_t height = 0;
  std::int64_t width = 0;

 private:
  static Libpng& of(png_structp png) { return *static_cast<Libpng*>(png_get_error_ptr(png)); }

  // An error leaves it by longjmp, so it holds nothing that has a destructor.
  void read(Color color, std::int64_t max_pixels) {
    // Those that do not bear on the pixels: all but IHDR, PLTE, tRNS, IDAT and IEND.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
    height = png_get_image_height(png_, info_);
    width = png_get_image_width(png_, info_);
    if (height * width > max_pixels) png_error(png_, "too many pixels");
    const int color_type = png_get_color_type(png_, info_);
    if (color == Color::kUnchanged) {
      color_type == PNG_COLOR_TYPE_GRAY ? png_set_expand_gray_1_2_4_to_8(png_)
                                        : png_set_packing(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
    } else {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_gray_to_rgb(png_);
      color == Color::kRgba ? png_set_add_alpha(png_, 0xFF, PNG_FILLER_AFTER)
                            : png_set_strip_alpha(png_);
    }
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t stride = png_get_rowbytes(png_, info_);
    pixels_.resize(height * stride);
    for (std::int64_t y = 0; y < height; ++y) rows_.push_back(&pixels_[y * stride]);
    png_read_image(png_, rows_.data());
    png_read_end(png_, info_);
  }

  std::span<const std::uint8_t> unread_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::vector<std::uint8_t> pixels_;
  std::vector<png_bytep> rows_;
};

}  // namespace foveal::test
