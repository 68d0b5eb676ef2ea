#pragma once

#include "sampling/cpu/backward_split.h"

namespace foveal::sampling {

// Sums one part of the input's gradient after another, for one worker. A pixel belongs to one part
// and gets its terms in the order of the runs, so how the work is split changes no sum.
template <class W>
class InputGradient {
 public:
  // Comes before any part.
  static void prepare(const SampleBackwardPlan& plan, const BackwardSplit& split,
                      const Context& context);

  InputGradient(const SampleBackwardPlan& plan, const BackwardSplit& split, const Context& context);

  void begin(const Part& part);
  // The part's band.
  const Lattice& lattice() const { return lattice_; }
  // The windows were located in the band or in the whole image, and may be changed.
  void add(Windows<W>& windows, const Lattice& located, const RunGradients<W>& gradients);
  void finish();

 private:
  std::int64_t band_layers() const { return lattice_.end[axis_] - lattice_.begin[axis_]; }
  MutableTensorView part_of_result() const;
  bool stays_in_band(const Reach& reach) const;
  void clear_up_to(std::int64_t layer);

  const MutableTensorView& result_;
  const Sampler& sampler_;
  const BackwardSplit& split_;
  const Context context_;
  int axis_;  // Of the layers, in the lattice.
  TransferKernel<W> kernel_;
  bool has_planes_;
  Scratch<std::byte> packed_;
  Part part_{};
  Lattice lattice_;
  Transfer transfer_{};
  W* sums_ = nullptr;
  // The sums lie in so many blocks, in each of which the band's layers follow each other.
  std::int64_t blocks_ = 0;
  std::int64_t layer_elements_ = 0;
  std::int64_t cleared_layers_ = 0;
};

}  // namespace foveal::sampling
