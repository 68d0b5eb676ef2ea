// The tile of the small transposes: a row for each lane, by as many columns as 16 bytes hold.

#if defined(FOVEAL_LAYOUT_COLUMNS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_LAYOUT_COLUMNS_INL_H_
#undef FOVEAL_LAYOUT_COLUMNS_INL_H_
#else
#define FOVEAL_LAYOUT_COLUMNS_INL_H_
#endif

#include <hwy/highway.h>

#include "simd/elements-inl.h"
#include "simd/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::layout::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Shuffles are cheapest within 16 bytes.
template <class Lane>
inline constexpr int kTileColumns = 16 / sizeof(Lane);

// Lane j of columns[e] becomes row(j)[e], converted to the lanes' type.
template <class D, class Row>
HWY_INLINE void load_columns(D d, const Row& row,
                             hn::Vec<D> (&columns)[kTileColumns<hn::TFromD<D>>]) {
  using simd::HWY_NAMESPACE::load_converted;
  constexpr int kSide = kTileColumns<hn::TFromD<D>>;
  constexpr int kRows = HWY_LANES(hn::TFromD<D>);
  static_assert(kRows <= 2 * kSide, "A vector is loaded as one block or as two");
#pragma GCC unroll 4
  for (int i = 0; i < kSide; ++i) {
    if constexpr (kRows == kSide) {
      columns[i] = load_converted(d, row(i));
    } else {
      const hn::Half<D> half;
      columns[i] =
          hn::Combine(d, load_converted(half, row(i + kSide)), load_converted(half, row(i)));
    }
  }
  simd::HWY_NAMESPACE::interleave_blocks(d, columns);
}

}  // namespace foveal::layout::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
