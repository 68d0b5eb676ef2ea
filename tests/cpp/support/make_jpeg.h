#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <vector>

#include "codec/jpeg/libjpeg/libjpeg.h"

namespace foveal::test {

enum class JpegScript { kInterleaved, kScanPerChannel, kProgressive };

struct JpegRecipe {
  int height = 43;
  int width = 61;
  J_COLOR_SPACE color_space = JCS_YCbCr;
  // The first channel's sampling factors.
  int horizontal = 2;
  int vertical = 2;
  JpegScript script = JpegScript::kInterleaved;
  bool arithmetic = false;
  unsigned restart_interval = 0;
  std::uint8_t orientation = 1;
};

// Noise, compressed by libjpeg. Its coefficients do not depend on the script or the entropy coding.
inline std::vector<std::uint8_t> make_jpeg(const JpegRecipe& recipe = {}) {
  jpeg_compress_struct compressor{};
  jpeg_error_mgr errors{};
  compressor.err = jpeg_std_error(&errors);
  jpeg_create_compress(&compressor);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&compressor, &bytes, &size);

  const bool is_gray = recipe.color_space == JCS_GRAYSCALE;
  const bool has_inks = recipe.color_space == JCS_CMYK || recipe.color_space == JCS_YCCK;
  const int channels = is_gray ? 1 : has_inks ? 4 : 3;
  compressor.image_height = recipe.height;
  compressor.image_width = recipe.width;
  compressor.input_components = channels;
  compressor.in_color_space = is_gray ? JCS_GRAYSCALE : has_inks ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&compressor);
  jpeg_set_colorspace(&compressor, recipe.color_space);
  std::vector<jpeg_scan_info> scans;
  for (int channel = 0; channel < channels; ++channel) {
    compressor.comp_info[channel].h_samp_factor = channel == 0 ? recipe.horizontal : 1;
    compressor.comp_info[channel].v_samp_factor = channel == 0 ? recipe.vertical : 1;
    scans.push_back({1, {channel}, 0, 63, 0, 0});
  }
  if (recipe.script == JpegScript::kProgressive) jpeg_simple_progression(&compressor);
  if (recipe.script == JpegScript::kScanPerChannel) {
    compressor.scan_info = scans.data();
    compressor.num_scans = channels;
  }
  compressor.arith_code = recipe.arithmetic ? TRUE : FALSE;
  compressor.optimize_coding = recipe.arithmetic ? FALSE : TRUE;
  compressor.restart_interval = recipe.restart_interval;
  jpeg_start_compress(&compressor, TRUE);

  if (recipe.orientation != 1) {
    JOCTET exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0?\0\0\0\0\0";
    *std::find(std::begin(exif), std::end(exif), '?') = recipe.orientation;
    jpeg_write_marker(&compressor, JPEG_APP0 + 1, exif, sizeof exif);
  }
  std::minstd_rand random;
  std::vector<JSAMPLE> row(static_cast<std::size_t>(recipe.width) * channels);
  for (int y = 0; y < recipe.height; ++y) {
    for (JSAMPLE& sample : row) sample = static_cast<JSAMPLE>(random() >> 8);
    JSAMPROW rows = row.data();
    jpeg_write_scanlines(&compressor, &rows, 1);
  }
  jpeg_finish_compress(&compressor);
  jpeg_destroy_compress(&compressor);
  std::vector<std::uint8_t> file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

// Every colour space with every script and entropy coding, while the other choices take turns.
inline std::vector<JpegRecipe> varied_jpeg_recipes(int height, int width) {
  constexpr int kFactors[][2] = {{2, 2}, {2, 1}, {1, 1}, {1, 2}, {4, 1}, {3, 2}, {1, 4}};
  std::vector<JpegRecipe> recipes;
  for (const J_COLOR_SPACE space : {JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB, JCS_CMYK, JCS_YCCK}) {
    for (const JpegScript script :
         {JpegScript::kInterleaved, JpegScript::kScanPerChannel, JpegScript::kProgressive}) {
      for (const bool arithmetic : {false, true}) {
        const auto turn = static_cast<unsigned>(recipes.size());
        const int* factors = kFactors[turn % std::size(kFactors)];
        recipes.push_back({height, width, space, factors[0], factors[1], script, arithmetic,
                           turn % 5 == 4 ? 2U : 0U, static_cast<std::uint8_t>(1 + turn % 8)});
      }
    }
  }
  return recipes;
}

}  // namespace foveal::test
