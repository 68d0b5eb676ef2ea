#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "foveal/context.h"
#include "foveal/image.h"
#include "foveal/ops/probe_image.h"
#include "foveal/tensor.h"

namespace foveal {

struct DecodeImageOptions {
  Color color = Color::kRgb;
  bool apply_orientation = true;
  // In the oriented image. The result equals the same crop of a full decode.
  std::optional<Region> region = std::nullopt;
  // Decode what is there, instead of refusing image data that is missing or damaged.
  bool allow_truncated = false;
  // A larger image is refused before anything is allocated for it, whatever the region.
  std::int64_t max_pixels = kDefaultMaxPixels;
  // Called with the message of the error that allow_truncated has held back.
  std::function<void(const std::string&)> on_truncated = nullptr;
  // Refuse even the flaws that cost no pixel: stray bytes, no end marker, a height given by a DNL
  // segment, chunks out of place, and whatever else libjpeg warns of.
  bool strict = false;
  // Called with a message if the file shows a sign of damage that a sound file may show too, such
  // as bytes that are left over after the last block. strict refuses such a file.
  std::function<void(const std::string&)> on_suspect = nullptr;
  // With strict, still take a JPEG whose entropy-coded data is followed by zeros.
  bool allow_padding = false;
};

// A JPEG or a PNG as [H, W, C], with Pillow's pixels. It is uint8, but uint16 for a JPEG of more
// than 8 bits, and for a PNG of 16 with Color::kUnchanged.
Tensor decode_image(const ImageSource& source, const DecodeImageOptions& options = {},
                    const Context& context = {});

// Exactly the result for a file with this header.
Spec infer_decode_image(const ImageInfo& info, const DecodeImageOptions& options = {});
// The result for any file of up to 8 bits, of which only the bytes' spec is known.
Spec infer_decode_image(const Spec& source, const DecodeImageOptions& options = {});

}  // namespace foveal
