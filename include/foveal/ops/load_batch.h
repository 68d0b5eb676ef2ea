#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "foveal/context.h"
#include "foveal/error.h"
#include "foveal/image.h"
#include "foveal/ops/resize.h"
#include "foveal/tensor.h"

namespace foveal {

// A file, or a decoded uint8 frame: [H, W], or [H, W, C] that is grey, RGB or RGBA.
using BatchSource = std::variant<ImageSource, TensorView>;

enum class OnError {
  kThrow,   // The error of a failed image.
  kRecord,  // A failed image gets zeros, a NaN transform and an entry in Batch::errors.
            // A failed allocation is no fault of an image, and is still thrown.
};

// How a pixel comes to lie in 0..1. The two differ in the last bit.
enum class Scaling {
  kDivide,    // By 255, as torchvision's ToTensor does.
  kMultiply,  // By 1 / 255, as its v2.ToDtype does.
};

struct LoadBatchOptions {
  // Of the result. Both must be set.
  std::int64_t height = 0;
  std::int64_t width = 0;

  // At most one of these three. With none, each image is stretched.
  // One region of the oriented image per source. No tap lies outside it.
  std::optional<std::vector<Region>> crops = std::nullopt;
  // torchvision's Resize to this shorter side, and then its CenterCrop.
  std::optional<std::int64_t> resize_shorter = std::nullopt;
  // Keeps the aspect, centres the image and pads it with `fill`.
  bool letterbox = false;
  std::vector<std::uint8_t> fill = {114};  // One value, or one per channel.

  // Whether to mirror each result from left to right.
  std::optional<std::vector<bool>> flips = std::nullopt;
  // Or kGray; or kUnchanged for masks, whose sources must agree in their channels. A palette's
  // indices are then never blended, whatever the interpolation.
  Color color = Color::kRgb;
  ResizeMode interpolation = ResizeMode::kBilinear;
  PassOrder pass_order = PassOrder::kHorizontalFirst;

  // A float result is (pixel / 255 - mean) / std. Each has one value, or one per channel.
  std::optional<std::vector<float>> mean = std::nullopt;
  std::optional<std::vector<float>> std = std::nullopt;
  Scaling scaling = Scaling::kDivide;
  DType dtype = DType::kFloat32;
  Layout output_layout = Layout::kChannelsFirst;

  bool apply_orientation = true;
  bool allow_truncated = false;
  std::int64_t max_pixels = kDefaultMaxPixels;
  // Gives up Pillow's exact pixels for downscaling inside the decoder and narrower weights.
  bool fast = false;
  OnError on_error = OnError::kThrow;

  // Turns sources[index], which is neither a JPEG nor a PNG, into an oriented frame. It is called
  // from any of the executor's threads, and reports a bad file by throwing an Error.
  std::function<Tensor(std::int64_t index)> decode_other = nullptr;
  // Refuse a file even for a flaw that costs no pixel, as DecodeImageOptions::strict does.
  bool strict = false;
};

struct Batch {
  Tensor images;
  // float64 [N, 2, 3] on the CPU: from (x, y) in the result to the oriented source, with pixel
  // edges at integers.
  Tensor transforms;
  // By the index of the source.
  std::map<std::int64_t, Error> errors;
  // The messages of the errors that allow_truncated has held back.
  std::map<std::int64_t, std::string> truncated;
  // Those of files that may be damaged, as for DecodeImageOptions::on_suspect.
  std::map<std::int64_t, std::string> suspect = {};
};

// Decodes, crops, resizes, flips and normalises each source into one tensor, with the values of
// Pillow followed by torchvision. Frames may be on a CUDA device if all the sources are.
Batch load_batch(std::span<const BatchSource> sources, const LoadBatchOptions& options,
                 const Output& out = {}, const Context& context = {});

// Batch::images. The first dimension of `sources` is their number, and the rest of it is ignored.
Spec infer_load_batch(const Spec& sources, const LoadBatchOptions& options);

}  // namespace foveal
