// The PNG decoder against libpng. An input that starts as a PNG is one, and any other is the recipe
// of a sound file. So it needs no seeds: the mutator turns recipes into files, and mends checksums.

#include <optional>

#include "codec/formats.h"
#include "codec/png/chunks.h"
#include "draw.h"
#include "foveal/error.h"
#include "foveal/ops/decode_image.h"
#include "hashed_choices.h"
#include "require.h"
#include "support/libpng.h"
#include "support/make_png.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace foveal::test {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::int64_t kMaxPixels = 1 << 16;

std::vector<std::uint8_t> from_recipe(Bytes recipe) {
  Input input(recipe.data(), recipe.size());
  return make_png({.height = input.ConsumeIntegralInRange(1U, 70U),
                   .width = input.ConsumeIntegralInRange(1U, 70U),
                   .kind = input.PickValueInArray(kPngKinds),
                   .is_interlaced = input.ConsumeBool(),
                   .filters = input.ConsumeIntegralInRange(1U, 31U),
                   .has_transparency = input.ConsumeBool(),
                   .byte_mask = input.ConsumeIntegral<std::uint8_t>(),
                   .compression = input.ConsumeIntegralInRange(0, 2),
                   .chunk_bytes = 8U << input.ConsumeIntegralInRange(0, 12),
                   .seed = input.ConsumeIntegral<unsigned>()});
}

void overwrite_32(std::uint8_t* field, std::uint32_t value) {
  for (int i = 0; i < 4; ++i) field[i] = static_cast<std::uint8_t>(value >> (24 - 8 * i));
}

// Every CRC, and the zlib checksum of a stream that lies in one chunk.
void mend_checksums(std::span<std::uint8_t> file) {
  static std::vector<std::uint8_t> inflated(1 << 20);
  codec::ByteCursor cursor(file);
  for (auto chunk = codec::read_png_chunk(cursor, codec::kPngSignatureBytes);
       chunk && chunk->end() <= std::ssize(file);
       chunk = codec::read_png_chunk(cursor, chunk->end())) {
    std::uint8_t* const data = &file[chunk->offset];
    if (chunk->type() == "IDAT" && chunk->size > 6) {
      z_stream stream{.next_in = data + 2,
                      .avail_in = static_cast<uInt>(chunk->size - 6),
                      .next_out = inflated.data(),
                      .avail_out = static_cast<uInt>(inflated.size())};
      inflateInit2(&stream, -MAX_WBITS);
      if (inflate(&stream, Z_FINISH) == Z_STREAM_END) {
        overwrite_32(data + 2 + stream.total_in, adler32(1, inflated.data(), stream.total_out));
      }
      inflateEnd(&stream);
    }
    overwrite_32(data + chunk->size, crc32(0, data - 4, chunk->size + 4));
  }
}

std::optional<Tensor> try_decode(Bytes file, const DecodeImageOptions& options,
                                 std::string& refusal) {
  try {
    return decode_image(file, options);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kDecode, "bad bytes are a decode error");
    refusal = error.what();
    return std::nullopt;
  }
}

void compare_with_libpng(Bytes file, bool is_sound) {
  HashedChoices choices(file);
  choices.choose_simd_target();
  constexpr Color kColors[] = {Color::kRgb, Color::kRgba, Color::kUnchanged};
  DecodeImageOptions options{
      .color = kColors[choices.below(3)], .apply_orientation = false, .max_pixels = kMaxPixels};
  const Libpng reference(file, options.color, kMaxPixels);
  const bool is_clean = reference.error.empty() && reference.warning.empty();
  require(is_clean || !is_sound, "libpng reads a sound file");

  std::string refusal;
  const std::optional<Tensor> whole = try_decode(file, options, refusal);
  // libpng may stop before the zlib checksum.
  require(whole || !is_clean || refusal.find("checksum of its inflated") != std::string::npos,
          "a file decodes if libpng finds no fault with it");
  options.strict = true;
  const bool is_flawless = try_decode(file, options, refusal).has_value();
  options.strict = false;
  require(is_flawless || !is_sound, "a sound file is flawless");
  // zlib refuses some codes and distances that libdeflate takes. The checksums vouch for the
  // result.
  require(!is_flawless || reference.error.empty() || reference.error.starts_with("IDAT: invalid") ||
              reference.error.starts_with("IDAT: too many"),
          "libpng reads a flawless file");
  // Of a flawed palette or tRNS chunk libpng makes one thing, and Pillow another.
  if (whole && reference.error.empty() &&
      (is_clean || is_flawless || options.color == Color::kUnchanged)) {
    require(whole->size(0) == reference.height && whole->size(1) == reference.width,
            "it has libpng's size");
    require(reference.matches(*whole), "it has libpng's pixels");
    const Region region = choices.region_within(whole->size(0), whole->size(1));
    options.region = region;
    require(reference.matches(decode_image(file, options), region.top, region.left),
            "a region is a crop");
  }

  options = {.color = static_cast<Color>(choices.below(4)),
             .allow_truncated = true,
             .max_pixels = kMaxPixels};
  const std::optional<Tensor> salvaged = try_decode(file, options, refusal);
  require(salvaged || !whole, "allow_truncated refuses no more");
  require(!salvaged || salvaged->spec() == infer_decode_image(probe_image(file), options),
          "the probe has the size");
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace foveal::test;
  const Bytes input(data, size);
  const bool is_recipe = !foveal::codec::starts_as_png(input);
  compare_with_libpng(is_recipe ? Bytes(from_recipe(input)) : input, is_recipe);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  using namespace foveal::test;
  if (!foveal::codec::starts_as_png({data, size}) && seed % 4 == 0) {
    const std::vector<std::uint8_t> file = from_recipe({data, size});
    size = std::min(file.size(), max_size);
    std::copy_n(file.begin(), size, data);
  }
  size = LLVMFuzzerMutate(data, size, max_size);
  if (foveal::codec::starts_as_png({data, size}) && seed % 7 != 0) mend_checksums({data, size});
  return size;
}
