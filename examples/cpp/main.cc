// Prints the three brightest patches of a photo that do not overlap much.

#include <foveal/foveal.h>

#include <iostream>
#include <vector>

namespace {

constexpr int kSide = 32;  // Of the thumbnail whose pixels are the candidates.

foveal::Tensor thumbnail(const char* path) {
  const foveal::Tensor image = foveal::decode_jpeg(path);
  const foveal::Tensor green = foveal::strided_slice(  // image[None, ..., 1:2]
      image,
      {.begin = {0, 0, 1}, .end = {0, 0, 2}, .ellipsis_mask = 0b010, .new_axis_mask = 0b001});
  const foveal::Tensor planes = foveal::contiguous(green.permute({0, 3, 1, 2}));

  const float identity[] = {1, 0, 0, 0, 1, 0};
  const foveal::Tensor grid =
      foveal::affine_grid({identity, {1, 2, 3}}, {.size = {1, 1, kSide, kSide}});
  return foveal::grid_sample(planes, grid, {.padding = foveal::Padding::kBorder});
}

void print_patches(const char* path) {
  const foveal::JpegInfo info = foveal::probe_jpeg(path);
  const float width = static_cast<float>(info.display_width()) / kSide;
  const float height = static_cast<float>(info.display_height()) / kSide;
  std::vector<float> boxes;
  for (float y = 0; y < kSide; ++y) {
    for (float x = 0; x < kSide; ++x) {
      boxes.insert(boxes.end(),
                   {(x - 2) * width, (y - 2) * height, (x + 3) * width, (y + 3) * height});
    }
  }
  const foveal::Tensor pixels = thumbnail(path);
  const std::vector<float> scores(pixels.data<std::uint8_t>(),
                                  pixels.data<std::uint8_t>() + pixels.element_count());

  const foveal::Tensor keep =
      foveal::nms({boxes.data(), {kSide * kSide, 4}}, {scores.data(), {kSide * kSide}},
                  {.iou_threshold = 0.1, .max_output = 3});
  for (std::int64_t i = 0; i < keep.size(0); ++i) {
    const std::int64_t kept = keep.data<std::int64_t>()[i];
    std::cout << "brightness " << scores[kept] << " around (" << boxes[4 * kept] + 2.5F * width
              << ", " << boxes[4 * kept + 1] + 2.5F * height << ")\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bright_patches PHOTO.jpg\n";
    return 2;
  }
  try {
    print_patches(argv[1]);
  } catch (const foveal::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
