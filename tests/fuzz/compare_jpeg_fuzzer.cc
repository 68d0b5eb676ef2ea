// Holds our own JPEG decoder to libjpeg-turbo: the same pixels, errors and warnings.

#include "hashed_choices.h"
#include "require.h"
#include "support/jpeg_outcome.h"

namespace foveal::test {
namespace {

constexpr std::int64_t kMaxPixels = 600'000;  // Enough for threads.

bool is_for_our_decoder(std::span<const std::uint8_t> bytes) try {
  const ImageSource source(bytes);
  const codec::EncodedImage file("test", "source", source, {});
  return codec::jpeg::read_coding(codec::read_jpeg_file(file, {.max_pixels = kMaxPixels}))
      .has_value();
} catch (const Error&) {
  return false;
}

void compare(std::span<const std::uint8_t> file) {
  if (!is_for_our_decoder(file)) return;
  HashedChoices choices(file);
  choices.choose_simd_target();

  const JpegRequest request = random_jpeg_request(choices.random());
  const JpegOutcome ours = jpeg_outcome(file, JpegDecoder::kChosen, request);
  const JpegOutcome theirs = jpeg_outcome(file, JpegDecoder::kLibjpeg, request);
  require(ours.messages == theirs.messages, "the errors and warnings are libjpeg-turbo's");
  require(ours.pixels == theirs.pixels, "the pixels are libjpeg-turbo's");
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  foveal::test::compare({data, size});
  return 0;
}
