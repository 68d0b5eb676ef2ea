#pragma once

#include "foveal/context.h"
#include "foveal/image.h"
#include "foveal/ops/decode_image.h"
#include "foveal/ops/probe_jpeg.h"
#include "foveal/tensor.h"

namespace foveal {

using DecodeJpegOptions = DecodeImageOptions;

// decode_image for a JPEG alone.
Tensor decode_jpeg(const ImageSource& source, const DecodeJpegOptions& options = {},
                   const Context& context = {});

// Exactly the result for a file with this header.
Spec infer_decode_jpeg(const JpegInfo& info, const DecodeJpegOptions& options = {});
// The result for any 8-bit file, of which only the bytes' spec is known.
Spec infer_decode_jpeg(const Spec& source, const DecodeJpegOptions& options = {});

}  // namespace foveal
