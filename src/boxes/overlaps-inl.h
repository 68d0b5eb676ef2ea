#if defined(FOVEAL_BOXES_OVERLAPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_BOXES_OVERLAPS_INL_H_
#undef FOVEAL_BOXES_OVERLAPS_INL_H_
#else
#define FOVEAL_BOXES_OVERLAPS_INL_H_
#endif

#include <hwy/highway.h>

#include "boxes/box_columns.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using BoxTag = hn::CappedTag<T, kMostBoxLanes>;

// `overlaps`, of one box with a vector of others.
template <class T>
class OverlapTest {
 public:
  HWY_INLINE OverlapTest(const BoxColumns<T>& boxes, std::size_t one, T limit)
      : boxes_(boxes),
        x1_(hn::Set(kTag, boxes.x1[one])),
        y1_(hn::Set(kTag, boxes.y1[one])),
        x2_(hn::Set(kTag, boxes.x2[one])),
        y2_(hn::Set(kTag, boxes.y2[one])),
        area_(hn::Set(kTag, boxes.area[one])),
        limit_(hn::Set(kTag, limit)) {}

  HWY_INLINE hn::Mask<BoxTag<T>> from(std::size_t first) const {
    const auto width = hn::Min(x2_, hn::LoadU(kTag, boxes_.x2 + first)) -
                       hn::Max(x1_, hn::LoadU(kTag, boxes_.x1 + first));
    const auto height = hn::Min(y2_, hn::LoadU(kTag, boxes_.y2 + first)) -
                        hn::Max(y1_, hn::LoadU(kTag, boxes_.y1 + first));
    const auto common = hn::Max(width, hn::Zero(kTag)) * hn::Max(height, hn::Zero(kTag));
    return common / (area_ + hn::LoadU(kTag, boxes_.area + first) - common) > limit_;
  }

 private:
  static constexpr BoxTag<T> kTag{};

  BoxColumns<T> boxes_;
  hn::Vec<BoxTag<T>> x1_;
  hn::Vec<BoxTag<T>> y1_;
  hn::Vec<BoxTag<T>> x2_;
  hn::Vec<BoxTag<T>> y2_;
  hn::Vec<BoxTag<T>> area_;
  hn::Vec<BoxTag<T>> limit_;
};

}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
