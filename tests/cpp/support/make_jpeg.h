#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include "codec/jpeg/libjpeg/libjpeg.h"

namespace foveal::test {

// kRandomBands is progressive, with bands and bits that the seed chooses.
enum class JpegScript { kInterleaved, kScanPerChannel, kProgressive, kRandomBands };
// kPatches has flat, smooth and noisy parts, and kSpecks is black and white.
enum class JpegContent { kNoise, kFlat, kPatches, kSpecks };
// The last three are odd: codes of any lengths, of one length, and of the greatest length.
enum class JpegCodes { kOptimized, kStandard, kRandom, kEqual, kLongest };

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
  JpegContent content = JpegContent::kNoise;
  // Below 24, the quantisation tables have 16 bits.
  int quality = 75;
  // A progressive file's are always optimised.
  JpegCodes codes = JpegCodes::kOptimized;
  unsigned seed = 1;
};

namespace jpeg_parts {

inline JSAMPLE sample(const JpegRecipe& recipe, int y, int x, int channel, unsigned noise) {
  const unsigned flat = recipe.seed * (77 + 2 * channel);
  if (recipe.content == JpegContent::kFlat) return flat;
  if (recipe.content == JpegContent::kSpecks) return noise % 2 * 255;
  const unsigned patch = recipe.content == JpegContent::kNoise ? 0 : (y / 37 + x / 53 + 1) % 4;
  return patch == 0 ? noise : patch == 1 ? flat : flat + x + channel * y + noise % (4 * patch - 7);
}

// Gives the table's symbols other codes.
inline void make_odd(JHUFF_TBL& table, JpegCodes codes, std::minstd_rand& random) {
  const int count = std::accumulate(table.bits + 1, table.bits + 17, 0);
  std::shuffle(table.huffval, table.huffval + count, random);
  std::fill_n(table.bits, 17, 0);
  int room = (1 << 16) - 1;
  for (int left = count - 1; left >= 0; --left) {
    int length = codes == JpegCodes::kRandom  ? 1 + static_cast<int>(random() % 16)
                 : codes == JpegCodes::kEqual ? 8
                                              : 16;
    while (room - (1 << (16 - length)) < left) ++length;
    room -= 1 << (16 - length);
    ++table.bits[length];
  }
}

inline std::vector<jpeg_scan_info> random_bands(int channels, std::minstd_rand& random) {
  std::vector<jpeg_scan_info> scans;
  const auto add = [&](jpeg_scan_info scan) {
    for (scan.Al = static_cast<int>(random() % 4); scan.Al >= 0; scan.Ah = scan.Al--) {
      scans.push_back(scan);
    }
  };
  const bool interleaves = random() % 2 == 0;
  if (interleaves) add({channels, {0, 1, 2, 3}, 0, 0, 0, 0});
  for (int channel = 0; channel < channels; ++channel) {
    if (!interleaves) add({1, {channel}, 0, 0, 0, 0});
    const int split = 1 + static_cast<int>(random() % 63);
    if (split < 63) add({1, {channel}, split + 1, 63, 0, 0});
    add({1, {channel}, 1, split, 0, 0});
  }
  return scans;
}

}  // namespace jpeg_parts

// An image compressed by libjpeg. Its coefficients do not depend on the script or the entropy
// coding.
inline std::vector<std::uint8_t> make_jpeg(const JpegRecipe& recipe = {}) {
  jpeg_compress_struct compressor{};
  jpeg_error_mgr errors{};
  compressor.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};  // It remarks on 16-bit tables.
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
  jpeg_set_quality(&compressor, recipe.quality, FALSE);
  std::minstd_rand choices(recipe.seed);
  std::vector<jpeg_scan_info> scans;
  for (int channel = 0; channel < channels; ++channel) {
    compressor.comp_info[channel].h_samp_factor = channel == 0 ? recipe.horizontal : 1;
    compressor.comp_info[channel].v_samp_factor = channel == 0 ? recipe.vertical : 1;
    scans.push_back({1, {channel}, 0, 63, 0, 0});
  }
  if (recipe.script == JpegScript::kProgressive) jpeg_simple_progression(&compressor);
  if (recipe.script == JpegScript::kRandomBands)
    scans = jpeg_parts::random_bands(channels, choices);
  if (recipe.script == JpegScript::kScanPerChannel || recipe.script == JpegScript::kRandomBands) {
    compressor.scan_info = scans.data();
    compressor.num_scans = static_cast<int>(scans.size());
  }
  for (int slot = 0; slot < 2 && recipe.codes > JpegCodes::kStandard; ++slot) {
    jpeg_parts::make_odd(*compressor.dc_huff_tbl_ptrs[slot], recipe.codes, choices);
    jpeg_parts::make_odd(*compressor.ac_huff_tbl_ptrs[slot], recipe.codes, choices);
  }
  compressor.arith_code = recipe.arithmetic ? TRUE : FALSE;
  compressor.optimize_coding =
      !recipe.arithmetic && recipe.codes == JpegCodes::kOptimized ? TRUE : FALSE;
  compressor.restart_interval = recipe.restart_interval;
  jpeg_start_compress(&compressor, TRUE);

  if (recipe.orientation != 1) {
    JOCTET exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0?\0\0\0\0\0";
    *std::find(std::begin(exif), std::end(exif), '?') = recipe.orientation;
    jpeg_write_marker(&compressor, JPEG_APP0 + 1, exif, sizeof exif);
  }
  std::minstd_rand random(recipe.seed);
  std::vector<JSAMPLE> row(static_cast<std::size_t>(recipe.width) * channels);
  for (int y = 0; y < recipe.height; ++y) {
    JSAMPROW rows = row.data();
    for (int i = 0; i < recipe.width * channels; ++i) {
      rows[i] = jpeg_parts::sample(recipe, y, i / channels, i % channels, random() >> 8);
    }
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

// Any of the kinds that our own decoder takes.
inline JpegRecipe random_jpeg_recipe(int height, int width, std::minstd_rand& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>((random() >> 8) % limit); };
  const int sampling = below(4);
  return {.height = height,
          .width = width,
          .color_space = below(5) == 0 ? JCS_GRAYSCALE : JCS_YCbCr,
          .horizontal = sampling > 0 ? 2 : 1,
          .vertical = sampling > 1 ? 2 : 1,
          .script = below(2) == 0 ? JpegScript::kInterleaved : static_cast<JpegScript>(below(4)),
          .restart_interval = below(3) == 0 ? 1U + below(1U << below(8)) : 0,
          .content = below(2) == 0 ? JpegContent::kPatches : static_cast<JpegContent>(below(4)),
          .quality = std::clamp(below(120) - 5, 1, 100),
          .codes = static_cast<JpegCodes>(below(5)),
          .seed = static_cast<unsigned>(random())};
}

}  // namespace foveal::test
