#pragma once

#include "layout/copy.h"
#include "sampling/cpu/traversal.h"

// A batch whose images have few samples each, such as the windows that optical flow looks up in a
// correlation volume. Setting up a run costs as much as some forty samples, so each run here takes
// the samples of several images: a stack.
namespace foveal::sampling {

// How many images make a stack. Below 2 there are to be none. `samples` is the output, or its
// gradient.
std::int64_t stack_height(const Sampler& sampler, const TensorView& image,
                          const TensorView& samples);

// A batch's grid as that of one image with one long row.
class StackedGrid {
 public:
  StackedGrid(const Sampler& sampler, const TensorView& grid, const Context& context);

  const Sources& sources() const { return sources_; }

 private:
  DenseView dense_;
  TensorView row_;
  Sources sources_;
};

// One worker's windows in the stacks of a batch. Their offsets count from a stack's first image.
template <class W>
class StackLocator {
 public:
  StackLocator(const StackedGrid& grid, const TensorView& image, std::int64_t samples_per_image,
               bool with_derivatives, const Context& context);

  const Lattice& lattice() const { return lattice_; }
  const Windows<W>& locate(std::int64_t first_image, std::int64_t images);

 private:
  void tabulate_images(std::int64_t images);

  const TensorView& image_;
  Lattice lattice_;
  Locator<W> locator_;
  std::int64_t samples_per_image_;
  std::int64_t tabulated_images_ = 0;
  RunOf<std::int32_t> image_offsets_;
};

// One worker's planes for the samples of some stacks: in each, image follows image without a gap.
// They are the batch's own memory if that has this form.
class StackPlanes {
 public:
  StackPlanes(const TensorView& samples, std::int64_t most_images, const Context& context);

  bool is_staged() const { return staging_.size() > 0; }
  std::int64_t channel_stride() const { return most_images_ * pixel_count(samples_); }
  // In the shape of those images of the batch.
  MutableTensorView of(std::int64_t first_image, std::int64_t images) const;

 private:
  const TensorView& samples_;
  std::int64_t most_images_;
  Scratch<std::byte> staging_;
};

}  // namespace foveal::sampling
