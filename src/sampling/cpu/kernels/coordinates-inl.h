// A run's coordinates, from a grid, a flow or a matrix.

#if defined(FOVEAL_SAMPLING_COORDINATES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_COORDINATES_INL_H_
#undef FOVEAL_SAMPLING_COORDINATES_INL_H_
#else
#define FOVEAL_SAMPLING_COORDINATES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>

#include "sampling/cpu/kernels/lanes-inl.h"
#include "sampling/cpu/kernels/positions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

template <class Real>
HWY_INLINE Vec<Real> count_from(std::int64_t x) {
  return hn::Iota(Tag<Real>(), 0) + hn::Set(Tag<Real>(), static_cast<Real>(x));
}

template <int kDims, bool kPerspective>
void apply_transform(const Source& source, std::int64_t begin, int count, RunOf<double>* out) {
  const Tag<double> d;
  constexpr int kRows = kPerspective ? 3 : kDims;  // NOLINT(bugprone-branch-clone)
  for_each_row(source, begin, count, [&](int at, int length, auto x, auto y, auto z) FOVEAL_LAMBDA {
    Vec<double> per_column[kRows];
    Vec<double> start[kRows];
    for (int r = 0; r < kRows; ++r) {
      per_column[r] = hn::Set(d, source.transform.m[r][0]);
      start[r] = hn::Set(d, at_row_start(source.transform, r, kDims, double(y), double(z)));
    }
    Vec<double> xs = count_from<double>(x);
    for (int i = at; i < at + length; i += kLanes<double>) {
      for (int r = 0; r < kDims; ++r) {
        Vec<double> position = per_column[r] * xs + start[r];
        if constexpr (kPerspective) position = position / (per_column[2] * xs + start[2]);
        hn::StoreU(position, d, out[r] + i);
      }
      xs = xs + hn::Set(d, kLanes<double>);
    }
  });
}

template <int kDims, class Real>
void write_own_positions(const Source& source, std::int64_t begin, int count, RunOf<Real>* out) {
  const Tag<Real> d;
  for_each_row(source, begin, count, [&](int at, int length, auto x, auto y, auto z) FOVEAL_LAMBDA {
    Vec<Real> own[] = {count_from<Real>(x), hn::Set(d, Real(y)), hn::Set(d, Real(z))};
    for (int i = at; i < at + length; i += kLanes<Real>) {
      for (int axis = 0; axis < kDims; ++axis) hn::StoreU(own[axis], d, out[axis] + i);
      own[0] = own[0] + hn::Set(d, kLanes<Real>);
    }
  });
}

// A coordinate is read from the field, computed from the pixel's place, or for a flow the sum of
// both. Lanes past the run's end hold anything.
template <class Real, int kDims>
class RunCoordinates {
 public:
  // `computed` is working memory.
  HWY_INLINE RunCoordinates(const Source& source, std::int64_t begin, int count,
                            RunOf<Real>* computed)
      : pixel_stride_(source.interleaved ? kDims : 1),
        axis_stride_(source.axis_stride),
        readable_(source.readable_pixels - begin),
        ahead_(source.pixels_ahead * pixel_stride_ * std::int64_t{sizeof(Real)}) {
    const Sampler& sampler = source.sampler;
    if (!sampler.has_matrix())
      field_ = static_cast<const Real*>(source.field) + begin * pixel_stride_;
    if (sampler.source == CoordinateSource::kGrid) return;
    computed_ = computed;
    for (int axis = 0; axis < kDims; ++axis)
      std::fill_n(computed[axis] + count, kMaxLanes, Real(0));
    if (field_ != nullptr) {
      write_own_positions<kDims>(source, begin, count, computed);
    } else if constexpr (std::is_same_v<Real, double>) {
      const auto apply =
          sampler.is_perspective() ? apply_transform<2, true> : apply_transform<kDims, false>;
      apply(source, begin, count, computed);
    }
  }

  // A whole vector, from pixel i.
  template <class D>
  HWY_INLINE std::array<hn::Vec<D>, kDims> load(D d, std::ptrdiff_t i) const {
    std::array<hn::Vec<D>, kDims> v;
    if (field_ == nullptr) {
      for (int axis = 0; axis < kDims; ++axis) v[axis] = hn::Load(d, computed_[axis] + i);
      return v;
    }
    if (pixel_stride_ == 1) {
      for (int axis = 0; axis < kDims; ++axis) {
        prefetch(field_ + axis * axis_stride_ + i, ahead_);
        v[axis] = hn::LoadU(d, field_ + axis * axis_stride_ + i);
      }
    } else if constexpr (kDims == 2) {
      prefetch(field_ + 2 * i, ahead_);
      const auto lower = hn::LoadU(d, field_ + 2 * i);
      const auto upper = hn::LoadU(d, field_ + 2 * i + hn::Lanes(d));
      v = {hn::ConcatEven(d, upper, lower), hn::ConcatOdd(d, upper, lower)};
    } else {
      prefetch<kSecondLevelCache>(field_ + 3 * i, ahead_);
      prefetch<kSecondLevelCache>(field_ + 3 * i, ahead_ + 64);
      hn::LoadInterleaved3(d, field_ + 3 * i, v[0], v[1], v[2]);
    }
    if (computed_ != nullptr) {
      for (int axis = 0; axis < kDims; ++axis) v[axis] = v[axis] + hn::Load(d, computed_[axis] + i);
    }
    return v;
  }

  // The same when only `count` pixels, which may be none, are left.
  template <class D>
  HWY_INLINE std::array<hn::Vec<D>, kDims> load_first(D d, std::ptrdiff_t i,
                                                      std::ptrdiff_t count) const {
    if (i + static_cast<int>(hn::Lanes(d)) <= readable_ || field_ == nullptr) return load(d, i);
    std::array<hn::Vec<D>, kDims> v;
    for (int axis = 0; axis < kDims; ++axis) {
      Real lanes[kMaxLanes] = {};
      for (int j = 0; j < count; ++j)
        lanes[j] = field_[(i + j) * pixel_stride_ + axis * axis_stride_];
      v[axis] = hn::LoadU(d, lanes);
      if (computed_ != nullptr) v[axis] = v[axis] + hn::Load(d, computed_[axis] + i);
    }
    return v;
  }

 private:
  const Real* field_ = nullptr;
  const RunOf<Real>* computed_ = nullptr;
  std::int64_t pixel_stride_;
  std::int64_t axis_stride_;
  std::int64_t readable_;
  std::ptrdiff_t ahead_;
};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
