#pragma once

#include <cstddef>
#include <cstdint>

#include "foveal/dtype.h"

namespace foveal::layout {

// Aligned elements. Strides are in bytes.
struct Matrix {
  std::byte* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

// Copies and converts a piece of a larger job. Unlike copy_view it plans nothing and starts no
// threads, so it suits pieces of a few hundred elements.
using MatrixCopy = void (*)(Matrix to, Matrix from, std::int64_t rows, std::int64_t columns);

// Between float32 and a 16-bit float, or from float32, float64 or int32 to the same.
MatrixCopy matrix_copy(DType to, DType from);

}  // namespace foveal::layout
