#pragma once

#include <cstdint>

#include "ops/roi_align/plan.h"
#include "roi/roi_list.h"

namespace foveal::ops {

// With few samples in a RoI, and few channels to put in vectors, tables of taps cost more than they
// save. Such calls go sample by sample.
template <class T>
class FewSamples {
 public:
  // `maps` is the input or its gradient, and `bins` the result or its gradient. All must outlive
  // it.
  FewSamples(const roi::RoiList<T>& rois, const TensorView& maps, const TensorView& bins,
             const RoiAlignSampling& sampling);

  bool suits_align() const;
  void align(const MutableTensorView& bins, const Context& context) const;

  bool suits_spread() const;
  // It adds to the gradient.
  void spread(const MutableTensorView& maps) const;

 private:
  class Walker;

  const roi::RoiList<T>& rois_;
  const TensorView& maps_;
  const TensorView& bins_;
  RoiAlignSampling sampling_;
  bool can_read_;
  double samples_per_roi_;  // On average, and roughly.
};

}  // namespace foveal::ops
