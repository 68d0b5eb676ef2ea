#pragma once

#include <cstdint>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"

namespace foveal {

// The resolution of the chroma: full, halved across, and halved both ways.
enum class Subsampling { k444, k422, k420 };

struct EncodeJpegOptions {
  std::int64_t quality = 75;  // 0 to 100.
  Subsampling subsampling = Subsampling::k420;
  bool progressive = false;
  bool optimize = false;  // Fits the Huffman tables to the image, as `progressive` always does.
};

// The file that Pillow writes with these options, of uint8 [H, W], [H, W, 1] or RGB [H, W, 3].
std::vector<std::uint8_t> encode_jpeg(const TensorView& image,
                                      const EncodeJpegOptions& options = {},
                                      const Context& context = {});

}  // namespace foveal
