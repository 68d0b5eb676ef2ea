#pragma once

#include <cstdint>

#include "codec/jpeg/idct.h"

namespace foveal::codec::jpeg {

// Idct's work for blocks of fewer than 8 samples a side. Returns whether all stayed in range.
bool transform_reduced(const Idct::Coefficients& coefficients, Raster::Block block,
                       std::int16_t* lanes, int count, std::uint8_t* samples, std::int64_t stride);

}  // namespace foveal::codec::jpeg
