#include "like_torch/affine_grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/parallel.h"
#include "core/real.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/affine_grid.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// torch's linspace from -1 to 1, which counts from the nearer end, moved to the pixels' centres.
template <class T>
std::vector<T> centres(std::int64_t size, bool align_corners) {
  std::vector<T> result(static_cast<std::size_t>(size));
  if (size == 1) return result;
  const auto last = static_cast<T>(size - 1);
  const T step = 2 / last;
  for (std::int64_t i = 0; i < size; ++i) {
    const T corner = i < size / 2 ? std::fma(step, static_cast<T>(i), T{-1})
                                  : std::fma(-step, static_cast<T>(size - 1 - i), T{1});
    result.data()[i] = align_corners ? corner : corner * last / static_cast<T>(size);
  }
  return result;
}

// ax, b, c and d for each number of a row of one image's grid.
template <class T>
class RowTerms {
 public:
  RowTerms(const T* theta, std::int64_t dims, const std::vector<T>& columns)
      : length_(dims * std::ssize(columns)), terms_(4 * static_cast<std::size_t>(length_)) {
    T* term = terms_.data();
    for (const T x : columns) {
      for (const T* row = theta; row != theta + dims * (dims + 1); row += dims + 1, ++term) {
        term[0] = x * row[0];
        term[length_] = row[1];
        term[2 * length_] = dims == 3 ? row[2] : 0;
        term[3 * length_] = row[dims];
      }
    }
  }

  HWY_INLINE void write(Summation summation, T y, T z, T* out) const {
    if (summation == Summation::kInOrder) return write<Summation::kInOrder>(y, z, out);
    if (summation == Summation::kFused) return write<Summation::kFused>(y, z, out);
    write<Summation::kPaired>(y, z, out);
  }

 private:
  template <Summation kSummation>
  HWY_INLINE void write(T y, T z, T* out) const {
    const hn::ScalableTag<T> d;
    if (length_ < static_cast<std::int64_t>(hn::Lanes(d))) {
      return write<kSummation>(hn::CappedTag<T, 1>(), y, z, out);
    }
    write<kSummation>(d, y, z, out);
  }

  template <Summation kSummation, class D>
  HWY_INLINE void write(D tag, T row_y, T row_z, T* HWY_RESTRICT out) const {
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
    const auto y = hn::Set(tag, row_y);
    const auto z = hn::Set(tag, row_z);
    const T* const terms = terms_.data();
    const std::int64_t length = length_;
    for (std::int64_t next = 0; next < length; next += lanes) {
      // The last vector overlaps the one before it.
      const std::int64_t i = std::min(next, length - lanes);
      const auto ax = hn::LoadU(tag, terms + i);
      const auto b = hn::LoadU(tag, terms + length + i);
      const auto c = hn::LoadU(tag, terms + 2 * length + i);
      const auto d = hn::LoadU(tag, terms + 3 * length + i);
      hn::StoreU(kSummation == Summation::kInOrder ? ax + b * y + c * z + d
                 : kSummation == Summation::kFused ? hn::MulAdd(c, z, hn::MulAdd(b, y, ax)) + d
                                                   : (ax + c * z) + (b * y + d),
                 tag, out + i);
    }
  }

  std::int64_t length_;
  std::vector<T> terms_;
};

}  // namespace

template <class T>
void write_grid(const TensorView& theta, bool align_corners, Summation summation,
                const MutableTensorView& grid, const Context& context) {
  const int dims = grid.rank() - 2;
  const std::int64_t depth = dims == 3 ? grid.size(1) : 1;
  const std::int64_t height = grid.size(dims - 1);
  const std::int64_t length = grid.size(dims) * dims;
  const std::vector<T> slices = centres<T>(depth, align_corners);
  const std::vector<T> rows = centres<T>(height, align_corners);
  const std::vector<T> columns = centres<T>(grid.size(dims), align_corners);
  const auto write = [&](std::int64_t row, std::int64_t end) HWY_ATTR {
    while (row < end) {
      const std::int64_t image = row / (depth * height);
      const RowTerms<T> terms(theta.data<T>() + image * dims * (dims + 1), dims, columns);
      std::int64_t y = row % height;
      std::int64_t z = row / height % depth;
      for (; row < end && z < depth; ++row) {
        terms.write(summation, rows.data()[y], slices.data()[z], grid.data<T>() + row * length);
        if (++y == height) y = 0, ++z;
      }
    }
  };
  parallel_for(context, grid.size(0) * depth * height, 5 + 0.2 * static_cast<double>(length),
               write);
}

void write_warp_grid(const WarpMatrix& matrix, Summation summation, const MutableTensorView& grid,
                     const Context& context) {
  const std::int64_t height = grid.size(1);
  const std::int64_t length = 2 * grid.size(2);
  // A perspective counts from the image's corner, and an affine map from its centre.
  const auto first_centre = [&](std::int64_t size) {
    return matrix.is_perspective ? 0.5F : 0.5F * static_cast<float>(1 - size);
  };
  std::vector<float> columns(static_cast<std::size_t>(grid.size(2)));
  std::iota(columns.begin(), columns.end(), first_centre(grid.size(2)));
  float scaled[6];
  float divisor[6];
  for (int i = 0; i < 6; ++i) {
    const auto size = static_cast<float>(i < 3 ? matrix.width : matrix.height);
    scaled[i] = matrix.entries.data()[i] / (0.5F * size);
    divisor[i] = matrix.entries.data()[6 + i % 3];
  }
  const RowTerms<float> positions(scaled, 2, columns);
  const RowTerms<float> divisors(divisor, 2, columns);
  const auto write = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    std::vector<float> row_divisors(static_cast<std::size_t>(length));
    for (std::int64_t row = begin; row < end; ++row) {
      const float y = first_centre(height) + static_cast<float>(row);
      float* const out = grid.data<float>() + row * length;
      positions.write(summation, y, 0, out);
      if (!matrix.is_perspective) continue;
      divisors.write(summation, y, 0, row_divisors.data());
      for (std::int64_t i = 0; i < length; ++i) out[i] = out[i] / row_divisors.data()[i] - 1;
    }
  };
  parallel_for(context, height, 5 + 0.3 * static_cast<double>(length), write);
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

void affine_grid(const TensorView& theta, bool align_corners, Summation summation,
                 const MutableTensorView& grid, const Context& context) {
  visit_real(theta.dtype(), [&]<class T>() {
    FOVEAL_DISPATCH(write_grid<T>)(theta, align_corners, summation, grid, context);
  });
}

void warp_grid(const WarpMatrix& matrix, Summation summation, const MutableTensorView& grid,
               const Context& context) {
  FOVEAL_DISPATCH(write_warp_grid)(matrix, summation, grid, context);
}

}  // namespace foveal::like_torch
#endif
