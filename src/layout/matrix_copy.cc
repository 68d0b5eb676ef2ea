#include "layout/matrix_copy.h"

#include <algorithm>
#include <type_traits>

#include "core/visit_dtype.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "layout/matrix_copy.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "layout/kernels/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {
namespace {
using simd::HWY_NAMESPACE::load_converted;
using simd::HWY_NAMESPACE::store_converted;

template <class To, class From>
struct Copier {
  using Lane = std::conditional_t<std::is_same_v<To, From>, To, float>;
  using Tag = hn::ScalableTag<Lane>;
  using Vector = hn::Vec<Tag>;

  static constexpr std::int64_t kLanes = hn::MaxLanes(Tag());
  static constexpr std::int64_t kBlockLanes = kTileColumns<Lane>;

  template <class T>
  static T* at(Matrix matrix, std::int64_t row, std::int64_t column) {
    return reinterpret_cast<T*>(matrix.data + row * matrix.row_stride +
                                column * matrix.column_stride);
  }

  static void copy_rows(Matrix to, Matrix from, std::int64_t rows, std::int64_t columns) {
    for (std::int64_t row = 0; row < rows; ++row) {
      const From* source = at<From>(from, row, 0);
      To* target = at<To>(to, row, 0);
      for (std::int64_t i = 0; i < columns; i += kLanes) {
        const std::int64_t first = std::min(i, columns - kLanes);
        store_converted(load_converted(Tag(), source + first), Tag(), target + first);
      }
    }
  }

  // kLanes rows by kBlockLanes columns.
  static HWY_INLINE void transpose_tile(std::byte* target, std::int64_t column_stride,
                                        const std::byte* source, std::int64_t row_stride) {
    Vector columns[kBlockLanes];
    load_columns(
        Tag(), [&](int i) { return reinterpret_cast<const From*>(source + i * row_stride); },
        columns);
    for (int i = 0; i < kBlockLanes; ++i)
      store_converted(columns[i], Tag(), reinterpret_cast<To*>(target + i * column_stride));
  }

  // From adjacent columns to adjacent rows. The last tiles overlap those before them.
  static void transpose(Matrix to, Matrix from, std::int64_t rows, std::int64_t columns) {
    for (std::int64_t i = 0; i < rows; i += kLanes) {
      const std::int64_t row = std::min(i, rows - kLanes);
      for (std::int64_t j = 0; j < columns; j += kBlockLanes) {
        const std::int64_t column = std::min(j, columns - kBlockLanes);
        transpose_tile(at<std::byte>(to, row, column), to.column_stride,
                       at<std::byte>(from, row, column), from.row_stride);
      }
    }
  }

  // For a source whose columns are adjacent.
  static bool copy_with_vectors(Matrix to, Matrix from, std::int64_t rows, std::int64_t columns) {
    if (from.column_stride != sizeof(From)) return false;
    if (to.column_stride == sizeof(To) && columns >= kLanes) {
      copy_rows(to, from, rows, columns);
      return true;
    }
    if (to.row_stride == sizeof(To) && rows >= kLanes && columns >= kBlockLanes) {
      transpose(to, from, rows, columns);
      return true;
    }
    return false;
  }

  static void copy(Matrix to, Matrix from, std::int64_t rows, std::int64_t columns) {
    if (copy_with_vectors(to, from, rows, columns) ||
        copy_with_vectors(to.transposed(), from.transposed(), columns, rows)) {
      return;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        *at<To>(to, row, column) = static_cast<To>(static_cast<Lane>(*at<From>(from, row, column)));
      }
    }
  }
};

MatrixCopy choose_copy(DType to, DType from) {
  if (to == from) {
    return visit_dtype<float, double, std::int32_t>(
        to, []<class T>() -> MatrixCopy { return Copier<T, T>::copy; });
  }
  const bool widens = to == DType::kFloat32;
  if (!widens && from != DType::kFloat32) fail_no_kernel(from);
  return visit_dtype<Float16, BFloat16>(widens ? from : to, [&]<class T>() -> MatrixCopy {
    return widens ? Copier<float, T>::copy : Copier<T, float>::copy;
  });
}

}  // namespace
}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::layout {

MatrixCopy matrix_copy(DType to, DType from) { return FOVEAL_DISPATCH(choose_copy)(to, from); }

}  // namespace foveal::layout
#endif
