#pragma once

#include <optional>

#include "core/views.h"
#include "layout/dense_array.h"
#include "ops/deform_conv2d/plan.h"
#include "sampling/cpu/points.h"

namespace foveal::ops {

// Consecutive pixels of one image of the output.
struct PixelRange {
  std::int64_t image;
  std::int64_t begin;
  std::int64_t count;
};

// One image of a batch at a time, in C order as T, so that no copy grows with the batch.
template <class T>
class CurrentImage {
 public:
  const T* select(const TensorView& batch, std::int64_t image, const Context& context) {
    if (image != image_) elements_.emplace(subview(batch, image), context);
    image_ = image;
    return elements_->data();
  }

 private:
  std::int64_t image_ = -1;
  std::optional<layout::DenseArray<T>> elements_;
};

// The sampling half of the convolution. A pixel's column holds what the kernel is multiplied with
// there, as [tap][channel], and a range's columns follow each other.
template <class T>
class ColumnSampler {
 public:
  ColumnSampler(const Convolution& convolution, const Context& context);

  // Maps of the input's size, for `scatter`.
  sampling::BorderedMaps<T> make_sums() const;

  void sample(PixelRange range, T* columns);
  // Adds the columns' gradient to that of the range's image.
  void scatter(PixelRange range, const T* gradient, const sampling::BorderedMaps<T>& sums);
  // Writes the range's part of one image's gradients. Either may be null.
  void differentiate(PixelRange range, const T* gradient, T* grad_offset, T* grad_mask);

 private:
  class Worker;

  void select(std::int64_t image, bool needs_pixels);
  // Shares the range's runs out, and calls visit(worker, run, offset group, tap).
  template <class Visit>
  void for_each_tap(PixelRange range, const Visit& visit) const;

  const Convolution& convolution_;
  const Context& context_;
  sampling::MapSize size_;
  sampling::BorderedMaps<T> pixels_;
  std::int64_t loaded_ = -1;
  CurrentImage<T> offsets_, masks_;
  const T* offset_ = nullptr;
  const T* mask_ = nullptr;
};

}  // namespace foveal::ops
