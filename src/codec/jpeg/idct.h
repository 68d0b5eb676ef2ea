#pragma once

#include <array>
#include <cstdint>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/raster.h"

namespace foveal::codec::jpeg {

// Dequantises (A.3.4) and inverts the DCT (A.3.3) with the arithmetic of libjpeg-turbo's accurate
// integer method, for one component of a group.
class Idct {
 public:
  // The first pass keeps two of its 13 fractional bits. The second also divides by 8.
  static constexpr int kColumnShift = 11;
  static constexpr int kRowShift = 18;
  // Nothing in any version has overflowed if the signed samples fit so many before they are
  // clamped.
  static constexpr int kSampleBits = 10;

  Idct() = default;
  Idct(const QuantizationTable& table, int group_lanes, Raster::Block block);

  // Turns the blocks in `count` lanes, or a few more to fill a vector, into lines of samples, and
  // leaves zeros in their place. A sample far out of range is Irregular: libjpeg-turbo's own
  // versions of the IDCT overflow in different ways.
  void operator()(std::int16_t* first_lane, int count, std::uint8_t* samples,
                  std::int64_t stride) const;

  struct Coefficient {
    std::uint32_t offset;     // Of its row in the group.
    std::uint32_t quantizer;  // In both halves.
  };
  // By horizontal and then by vertical frequency.
  using Coefficients = std::array<std::array<Coefficient, kBlockSide>, kBlockSide>;

 private:
  Coefficients coefficients_;
  Raster::Block block_{};
};

}  // namespace foveal::codec::jpeg
