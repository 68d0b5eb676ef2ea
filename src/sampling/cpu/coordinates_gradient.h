#pragma once

#include "sampling/cpu/backward_split.h"
#include "sampling/cpu/packing.h"

namespace foveal::sampling {

// The gradient by a grid, flow or matrix, for all the workers. Each group of channels has its own
// terms, a field or one transform for each tile, and they are added in order at the end.
template <class W>
class CoordinatesGradient {
 public:
  CoordinatesGradient(const SampleBackwardPlan& plan, const BackwardSplit& split,
                      const Context& context);

  // Differentiates one part after another.
  class Worker {
   public:
    explicit Worker(const CoordinatesGradient& gradient);

    void begin(const Part& part);
    const Lattice& lattice() const { return lattice_; }
    void add(const Windows<W>& windows, const RunGradients<W>& gradients, const Source& source,
             std::int64_t tile, std::int64_t pixel);

   private:
    const CoordinatesGradient& gradient_;
    const Context context_;
    Scratch<std::byte> packed_;
    std::optional<PackedCopy> own_copy_;
    Lattice lattice_;
    Differentiation<W> task_{};
    W* field_ = nullptr;
    Transform* transforms_ = nullptr;
  };

  void finish() const;

 private:
  std::byte* shared_copy(const Part& part) const;
  // Of the whole batch.
  W* field_of(std::int64_t group) const;

  const SampleBackwardPlan& plan_;
  const BackwardSplit& split_;
  const Context& context_;
  DifferentiateKernel<W> kernel_;
  // The packed input, if several parts read each group of it.
  Scratch<std::byte> shared_copies_;
  // 1 if the result itself can hold the first group's field, else 0.
  std::int64_t groups_in_result_;
  Scratch<W> fields_;
  Scratch<Transform> transforms_;
};

}  // namespace foveal::sampling
