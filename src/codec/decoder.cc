#include "codec/decoder.h"

#include "codec/jpeg/open.h"

namespace foveal::codec {

std::unique_ptr<Decoder> open_decoder(const EncodedImage& file, const DecodeLimits& limits,
                                      const Context& context) {
  return open_jpeg(file, limits, context);
}

}  // namespace foveal::codec
