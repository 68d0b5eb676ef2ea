#pragma once

#include <cstdint>

#include "errors.h"

namespace foveal::python {

// The pixels of a Pillow image with 8-bit samples, in place. It is valid while the image's core
// lives. A pixel has one byte if the image has one band, and otherwise four.
struct PillowMemory {
  std::uint8_t* const* rows;
  std::int64_t height;
  std::int64_t width;
  int bands;
  int pixel_bytes;

  // Pillow cuts an image above 16 MB into blocks. This is how many rows from `first` on lie
  // `stride_at(first)` apart.
  std::int64_t evenly_spaced_rows(std::int64_t first) const;
  // It is negative for some images that are mapped from files.
  std::int64_t stride_at(std::int64_t row) const {
    return row + 1 < height ? rows[row + 1] - rows[row] : width * pixel_bytes;
  }
};

// `core` is an image's `im`. Throws unless that holds 8-bit pixels, laid out as we know them.
PillowMemory borrow_pillow_memory(nb::handle core);

}  // namespace foveal::python
