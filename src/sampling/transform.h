#pragma once

#include <cmath>
#include <cstdint>

#include "core/element.h"
#include "core/host_device.h"

namespace foveal::sampling {

// A warp's matrix, or a gradient by it, in double precision. In 3-D it acts on (x, y, z, 1). In 2-D
// it acts on (x, y, 1): the last column is 0, and an affine matrix gains the row (0, 0, 1).
struct Transform {
  double m[3][4] = {};

  FOVEAL_HOST_DEVICE Transform& operator+=(const Transform& other) {
    for (int r = 0; r < 3; ++r) {
      for (int c = 0; c < 4; ++c) m[r][c] += other.m[r][c];
    }
    return *this;
  }
};

// Reads a [2, 3], [3, 3] or [3, 4] matrix. The strides are in bytes.
FOVEAL_HOST_DEVICE inline Transform load_transform(const void* matrix, DType dtype, int rows,
                                                   int columns, std::int64_t row_stride,
                                                   std::int64_t column_stride) {
  Transform transform;
  transform.m[2][2] = 1;
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < columns; ++c) {
      const char* entry = static_cast<const char*>(matrix) + r * row_stride + c * column_stride;
      transform.m[r][c] = load_element(entry, dtype);
    }
  }
  return transform;
}

// Writes a C-contiguous matrix.
FOVEAL_HOST_DEVICE inline void store_transform(const Transform& transform, void* matrix,
                                               DType dtype, int rows, int columns) {
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < columns; ++c) {
      char* entry = static_cast<char*>(matrix) + (r * columns + c) * size_of(dtype);
      store_element(transform.m[r][c], entry, dtype);
    }
  }
}

FOVEAL_HOST_DEVICE inline double cofactor(const Transform& a, int r, int c) {
  const int r1 = (r + 1) % 3, r2 = (r + 2) % 3, c1 = (c + 1) % 3, c2 = (c + 2) % 3;
  return a.m[r1][c1] * a.m[r2][c2] - a.m[r1][c2] * a.m[r2][c1];
}

FOVEAL_HOST_DEVICE inline double determinant(const Transform& a) {
  return a.m[2][0] * cofactor(a, 2, 0) + a.m[2][1] * cofactor(a, 2, 1) +
         a.m[2][2] * cofactor(a, 2, 2);
}

// A singular matrix gives one that is not finite, which puts every position outside the image.
FOVEAL_HOST_DEVICE inline Transform invert(const Transform& a) {
  const double scale = determinant(a);
  Transform inverse;
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; c < 3; ++c) {
      inverse.m[r][c] = cofactor(a, c, r) / scale;
      inverse.m[r][3] -= inverse.m[r][c] * a.m[c][3];
    }
  }
  return inverse;
}

// The gradient by a matrix A, given the gradient G by its inverse B: -B^T G B^T.
FOVEAL_HOST_DEVICE inline Transform gradient_before_inversion(const Transform& inverse,
                                                              const Transform& gradient) {
  Transform result;
  for (int k = 0; k < 3; ++k) {
    for (int c = 0; c < 4; ++c) {
      // Entry (k, c) of G B^T. B's fourth row is (0, 0, 0, 1).
      double product = c == 3 ? gradient.m[k][3] : 0;
      for (int j = 0; j < 4 && c < 3; ++j) product += gradient.m[k][j] * inverse.m[c][j];
      for (int r = 0; r < 3; ++r) result.m[r][c] -= inverse.m[k][r] * product;
    }
  }
  return result;
}

// Row r of the matrix times the pixel (0, y[, z]). Adding m[r][0] * x gives any pixel of that row.
FOVEAL_HOST_DEVICE inline double at_row_start(const Transform& a, int r, int dims, double y,
                                              double z) {
  return a.m[r][1] * y + (dims == 2 ? a.m[r][2] : a.m[r][2] * z + a.m[r][3]);
}

// The input position, of `dims` numbers, that the output pixel (x, y, z) reads.
FOVEAL_HOST_DEVICE inline void apply(const Transform& a, int dims, bool perspective,
                                     const double* pixel, double* position) {
  const auto row = [&](int r) {
    return a.m[r][0] * pixel[0] + at_row_start(a, r, dims, pixel[1], pixel[2]);
  };
  for (int r = 0; r < dims; ++r) position[r] = perspective ? row(r) / row(2) : row(r);
}

// Adds to `sum` one pixel's share of the gradient by `a`, given the gradient by apply's position.
FOVEAL_HOST_DEVICE inline void add_gradient(const Transform& a, int dims, bool perspective,
                                            const double* pixel, const double* by_position,
                                            Transform& sum) {
  double by_row[3] = {by_position[0], by_position[1], dims == 3 ? by_position[2] : 0};
  if (perspective) {
    if (by_row[0] == 0 && by_row[1] == 0) return;  // The position may not be finite.
    double undivided[3];
    for (int r = 0; r < 3; ++r) {
      undivided[r] = a.m[r][0] * pixel[0] + at_row_start(a, r, dims, pixel[1], 0);
    }
    const double reciprocal = 1 / undivided[2];
    by_row[0] *= reciprocal;
    by_row[1] *= reciprocal;
    by_row[2] = -(by_row[0] * undivided[0] + by_row[1] * undivided[1]) * reciprocal;
  }
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; c < dims; ++c) sum.m[r][c] += by_row[r] * pixel[c];
    sum.m[r][dims] += by_row[r];
  }
}

// affine_grid's normalised coordinate of a pixel's centre. A single pixel lies at 0.
FOVEAL_HOST_DEVICE inline double normalized_centre(std::int64_t index, std::int64_t size,
                                                   bool align_corners) {
  if (size <= 1) return 0;
  return static_cast<double>(2 * index + 1 - size) /
         static_cast<double>(align_corners ? size - 1 : size);
}

}  // namespace foveal::sampling
