#include "like_torch/affine_grid.h"

#include <algorithm>
#include <cmath>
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

  template <Summation kSummation>
  HWY_INLINE void write(T y, T z, T* out) const {
    const hn::ScalableTag<T> d;
    if (length_ < static_cast<std::int64_t>(hn::Lanes(d))) {
      return write<kSummation>(hn::CappedTag<T, 1>(), y, z, out);
    }
    write<kSummation>(d, y, z, out);
  }

 private:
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
        const T at_y = rows.data()[y];
        const T at_z = slices.data()[z];
        T* const out = grid.data<T>() + row * length;
        if (summation == Summation::kInOrder) {
          terms.template write<Summation::kInOrder>(at_y, at_z, out);
        } else if (summation == Summation::kFused) {
          terms.template write<Summation::kFused>(at_y, at_z, out);
        } else {
          terms.template write<Summation::kPaired>(at_y, at_z, out);
        }
        if (++y == height) y = 0, ++z;
      }
    }
  };
  parallel_for(context, grid.size(0) * depth * height, 5 + 0.2 * static_cast<double>(length),
               write);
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

}  // namespace foveal::like_torch
#endif
