// load_batch's pixels, from frames and JPEG files, against the steps that it fuses: a whole decode,
// a crop, Pillow's two passes in plain loops, a flip and the normalisation.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "draw.h"
#include "foveal/ops/decode_jpeg.h"
#include "foveal/ops/load_batch.h"
#include "require.h"
#include "support/make_jpeg.h"
#include "support/plain_resize.h"

namespace foveal::test {
namespace {

struct Image {
  std::int64_t height, width, channels;
  Pixels pixels;

  Image cropped(const Region& region) const {
    Image crop{region.height, region.width, channels, {}};
    for (std::int64_t y = region.top; y < region.top + region.height; ++y) {
      const auto row = pixels.begin() + (y * width + region.left) * channels;
      crop.pixels.insert(crop.pixels.end(), row, row + region.width * channels);
    }
    return crop;
  }

  Image resized(std::int64_t rows, std::int64_t columns, ResizeMode mode) const {
    const Pixels narrow = plain_pass(pixels, mode, width, columns, channels);
    return {rows, columns, channels, plain_pass(narrow, mode, height, rows, columns * channels)};
  }

  // Pillow's convert("RGB") or convert("L").
  Image converted(Color color) const {
    Image result{height, width, color == Color::kGray ? 1 : 3, {}};
    const int step = channels == 1 ? 0 : 1;
    for (auto pixel = pixels.begin(); pixel != pixels.end(); pixel += channels) {
      const Pixels::value_type r = pixel[0], g = pixel[step], b = pixel[2 * step];
      if (color == Color::kGray) {
        result.pixels.push_back((r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16);
      } else {
        result.pixels.insert(result.pixels.end(), {r, g, b});
      }
    }
    return result;
  }
};

struct Sample {
  Pixels bytes;  // Of the file or the frame, and no more.
  BatchSource source;
  Image decoded;
};

Sample draw_frame(Input& input, int height, int width, Color color) {
  Image frame{height, width, input.PickValueInArray({1, 3, 3, 4}), {}};
  frame.pixels.resize(static_cast<std::size_t>(height * frame.channels * width));
  std::ranges::generate(frame.pixels, std::minstd_rand(draw_seed(input)));
  Image decoded = frame.converted(color);
  const TensorView view(frame.pixels.data(), {height, width, frame.channels});
  return {std::move(frame.pixels), view, std::move(decoded)};
}

Sample draw_file(Input& input, int height, int width, const LoadBatchOptions& options) {
  const std::vector<JpegRecipe> recipes = varied_jpeg_recipes(height, width);
  // Half of the files are of the kind that cameras write.
  JpegRecipe recipe =
      input.ConsumeBool()
          ? recipes[input.ConsumeIntegralInRange<std::size_t>(0, recipes.size() - 1)]
          : JpegRecipe{.height = height,
                       .width = width,
                       .horizontal = input.ConsumeIntegralInRange(1, 2),
                       .vertical = input.ConsumeIntegralInRange(1, 2)};
  recipe.orientation = input.ConsumeIntegralInRange<std::uint8_t>(1, 8);
  Pixels file = make_jpeg(recipe);
  const ImageSource source(file);
  const Tensor whole =
      decode_jpeg(source, {.color = options.color, .apply_orientation = options.apply_orientation});
  const auto* first = whole.data<std::uint8_t>();
  const std::int64_t channels = options.color == Color::kGray ? 1 : 3;
  return {std::move(file),
          source,
          {whole.size(0), whole.size(1), channels, {first, first + whole.element_count()}}};
}

Region draw_region(Input& input, const Image& image) {
  Region region{.top = input.ConsumeIntegralInRange<std::int64_t>(0, image.height - 1),
                .left = input.ConsumeIntegralInRange<std::int64_t>(0, image.width - 1)};
  region.height = input.ConsumeIntegralInRange<std::int64_t>(1, image.height - region.top);
  region.width = input.ConsumeIntegralInRange<std::int64_t>(1, image.width - region.left);
  return region;
}

Image expected_image(const Image& image, std::size_t index, const LoadBatchOptions& options) {
  if (!options.resize_shorter) {
    return (options.crops ? image.cropped((*options.crops)[index]) : image)
        .resized(options.height, options.width, options.interpolation);
  }
  const std::int64_t shorter = std::min(image.height, image.width);
  const std::int64_t rows = *options.resize_shorter * image.height / shorter;
  const std::int64_t columns = *options.resize_shorter * image.width / shorter;
  const auto half = [](std::int64_t margin) { return std::llrint(double(margin) / 2); };
  return image.resized(rows, columns, options.interpolation)
      .cropped({half(rows - options.height), half(columns - options.width), options.height,
                options.width});
}

void require_pixels(const Tensor& images, std::size_t index, const Image& expected,
                    const LoadBatchOptions& options) {
  const bool is_planar = options.output_layout == Layout::kChannelsFirst;
  const TensorView stored = images;
  const TensorView view = is_planar ? stored.permute({0, 2, 3, 1}) : stored;
  const std::uint8_t* pixel = expected.pixels.data();
  for (std::int64_t i = 0; i < expected.height * expected.width; ++i) {
    const std::int64_t x = i % expected.width;
    const std::int64_t column = (*options.flips)[index] ? expected.width - 1 - x : x;
    for (std::int64_t c = 0; c < expected.channels; ++c, ++pixel) {
      const std::int64_t at = std::int64_t(index) * view.stride(0) +
                              i / expected.width * view.stride(1) + column * view.stride(2) +
                              c * view.stride(3);
      require(options.dtype == DType::kUInt8
                  ? view.data<std::uint8_t>()[at] == *pixel
                  : view.data<float>()[at] ==
                        (float(*pixel) / 255 - options.mean->front()) / options.std->front(),
              "a pixel is that of the separate steps");
    }
  }
}

void load(Input& input) {
  LoadBatchOptions options{
      .height = input.ConsumeIntegralInRange(1, 24),
      .width = input.ConsumeIntegralInRange(1, 70),
      .flips = std::vector<bool>(),
      .color = input.PickValueInArray({Color::kRgb, Color::kRgb, Color::kGray}),
      .interpolation =
          input.PickValueInArray({ResizeMode::kBilinear, ResizeMode::kBicubic, ResizeMode::kLanczos,
                                  ResizeMode::kBox, ResizeMode::kHamming}),
      .dtype = input.PickValueInArray({DType::kUInt8, DType::kFloat32}),
      .output_layout = input.PickValueInArray({Layout::kChannelsFirst, Layout::kChannelsLast}),
      .apply_orientation = input.ConsumeBool(),
      .fast = input.ConsumeIntegralInRange(0, 7) == 0};
  if (options.dtype == DType::kFloat32) options.mean = {0.45F}, options.std = {0.22F};
  const int geometry = input.ConsumeIntegralInRange(0, 5);
  if (geometry <= 2) options.crops.emplace();
  if (geometry == 3) options.resize_shorter = std::max(options.height, options.width) + 3;
  options.letterbox = geometry == 4;

  std::vector<Sample> samples;
  std::vector<BatchSource> sources;
  for (int count = input.ConsumeIntegralInRange(1, 2); count > 0; --count) {
    // A thin image would grow huge on its way to a shorter side.
    const int least = options.resize_shorter ? 30 : 1;
    const int height = input.ConsumeIntegralInRange(least, 70);
    const int width = input.ConsumeIntegralInRange(least, 100);
    const Sample& sample =
        samples.emplace_back(input.ConsumeBool() ? draw_file(input, height, width, options)
                                                 : draw_frame(input, height, width, options.color));
    sources.push_back(sample.source);
    options.flips->push_back(input.ConsumeBool());
    if (options.crops) options.crops->push_back(draw_region(input, sample.decoded));
  }

  const Batch batch = load_batch(sources, options);
  if (options.fast || options.letterbox) return;  // Only the sanitizers judge these.
  for (std::size_t i = 0; i < samples.size(); ++i) {
    require_pixels(batch.images, i, expected_image(samples[i].decoded, i, options), options);
  }
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  foveal::test::run_with_noise({data, size}, foveal::test::load);
  return 0;
}
