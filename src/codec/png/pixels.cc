#include "codec/png/pixels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "image/color.h"
#include "image/repack.h"

// Plain loops, which the compiler vectorises where it can.
namespace foveal::codec {
namespace {

using image::PixelFormat;

// The first sample is in a byte's highest bits.
template <int kBits>
void unpack(const std::uint8_t* __restrict row, std::int64_t first, std::int64_t count,
            std::uint8_t* __restrict to) {
  constexpr int kPerByte = 8 / kBits;
  const auto sample = [](std::uint8_t byte, std::int64_t place) {
    return static_cast<std::uint8_t>(byte >> (8 - kBits - kBits * place) & ((1 << kBits) - 1));
  };
  const std::int64_t end = first + count;
  std::int64_t x = first;
  for (; x < end && x % kPerByte != 0; ++x) *to++ = sample(row[x / kPerByte], x % kPerByte);
  for (std::int64_t byte = x / kPerByte; byte < (x < end ? end / kPerByte : 0); ++byte) {
    for (int place = 0; place < kPerByte; ++place) *to++ = sample(row[byte], place);
  }
  for (x = std::max(x, end - end % kPerByte); x < end; ++x)
    *to++ = sample(row[x / kPerByte], x % kPerByte);
}

void copy_even_bytes(const std::uint8_t* __restrict from, std::int64_t count,
                     std::uint8_t* __restrict to) {
  for (std::int64_t i = 0; i < count; ++i) to[i] = from[2 * i];
}

void to_native_words(const std::uint8_t* __restrict from, std::int64_t count,
                     std::uint8_t* __restrict to) {
  constexpr int kFlip = std::endian::native == std::endian::little ? 1 : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    to[2 * i] = from[2 * i + kFlip];
    to[2 * i + 1] = from[2 * i + 1 - kFlip];
  }
}

template <int kChannels>
void expand_gray_and_alpha(const std::uint8_t* __restrict from, std::int64_t count,
                           std::uint8_t* __restrict to) {
  for (std::int64_t x = 0; x < count; ++x) {
    for (int c = 0; c < kChannels; ++c) to[kChannels * x + c] = from[2 * x + c / 3];
  }
}

}  // namespace

void unpack_samples(const std::uint8_t* row, int bits, std::int64_t first, std::int64_t count,
                    std::uint8_t* to) {
  (bits == 1 ? unpack<1> : bits == 2 ? unpack<2> : unpack<4>)(row, first, count, to);
}

PngRowConverter::PngRowConverter(const PngHeader& header, RowFormat format, std::int64_t width,
                                 const Context& context)
    : header_(header),
      format_(format),
      channels_(header.image.row_channels(format)),
      width_(width),
      uses_table_(header.image.has_palette ? format != RowFormat::kUnchanged
                                           : header.image.precision < 8),
      table_(header.palette) {
  if (header.image.precision == 16 && format != RowFormat::kUnchanged) {
    high_bytes_ = {context, width * header.image.channels};
  }
  if (!uses_table_) return;
  const int last = (1 << header.image.precision) - 1;
  for (int index = 0; index <= last; ++index) {
    PngHeader::Rgba& color = table_[index];
    if (!header.image.has_palette) std::fill_n(color.begin(), 3, index * 255 / last);
    if (channels_ == 1)
      color[0] = static_cast<std::uint8_t>(image::luma(color[0], color[1], color[2]));
  }
}

void PngRowConverter::operator()(const std::uint8_t* stored, std::uint8_t* row) const {
  const std::int64_t samples = width_ * header_.image.channels;
  if (uses_table_) {
    look_up(stored, row);
  } else if (header_.image.precision < 16) {
    convert_bytes(stored, row);
  } else if (format_ == RowFormat::kUnchanged) {
    to_native_words(stored, samples, row);
  } else {
    copy_even_bytes(stored, samples, high_bytes_.data());
    convert_bytes(high_bytes_.data(), row);
  }
  if (format_ == RowFormat::kRgba && header_.transparent_color) clear_transparent(stored, row);
}

void PngRowConverter::look_up(const std::uint8_t* indices, std::uint8_t* row) const {
  const PngHeader::Rgba* const table = table_.data();
  const std::int64_t last = width_ - 1;
  const std::int64_t channels = channels_;
  if (channels == 1) {
    for (std::int64_t x = 0; x <= last; ++x) row[x] = table[indices[x]][0];
    return;
  }
  // With three channels, the fourth byte is overwritten by the next pixel.
  for (std::int64_t x = 0; x < last; ++x)
    std::memcpy(row + x * channels, table[indices[x]].data(), 4);
  std::copy_n(table[indices[last]].begin(), channels, row + last * channels);
}

void PngRowConverter::convert_bytes(const std::uint8_t* pixels, std::uint8_t* row) const {
  const int stored_channels = header_.image.channels;
  if (stored_channels == channels_) {
    std::memcpy(row, pixels, static_cast<std::size_t>(width_ * channels_));
  } else if (stored_channels == 2) {
    (channels_ == 1   ? expand_gray_and_alpha<1>
     : channels_ == 3 ? expand_gray_and_alpha<3>
                      : expand_gray_and_alpha<4>)(pixels, width_, row);
  } else if (channels_ > 1) {
    image::repack(pixels, stored_channels, row, channels_, width_);
  } else {
    const PixelFormat format = stored_channels == 3 ? PixelFormat::kRgb : PixelFormat::kRgbx;
    image::convert_row(pixels, format, row, PixelFormat::kGray, width_, 8);
  }
}

void PngRowConverter::clear_transparent(const std::uint8_t* stored, std::uint8_t* row) const {
  const int channels = header_.image.channels;
  const bool is_wide = header_.image.precision == 16;
  for (std::int64_t x = 0; x < width_; ++x) {
    std::array<int, 3> color{};
    for (int c = 0; c < channels; ++c) {
      const std::int64_t i = x * channels + c;
      color[c] = is_wide ? big_endian_16(stored + 2 * i) : stored[i];
    }
    if (color == header_.transparent_color) row[4 * x + 3] = 0;
  }
}

}  // namespace foveal::codec
