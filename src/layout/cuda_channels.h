#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>

#include "layout/copy.h"

// CUDA kernels that gather from an image, or scatter into one, do best with its channels last in
// memory. An image here is an [N, C, ...] view, whatever its strides.
namespace foveal::cuda {

// The axes from 1 on, turned left by `places`.
inline Axes<int> turned_axes(int rank, int places) {
  Axes<int> order = Axes<int>::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 1 + places, order.end());
  return order;
}

// [N, ..., C] if `channels_last`, else the image as it is.
template <class View>
View arranged(const View& image, bool channels_last) {
  return channels_last ? image.permute(turned_axes(image.rank(), 1)) : image;
}

// From [N, ..., C] to an image.
inline TensorView as_image(const TensorView& pixels) {
  return pixels.permute(turned_axes(pixels.rank(), pixels.rank() - 2));
}

// An image with the strides that a dense copy of arranged(image, channels_last) would give it.
// Its elements must not be read.
inline TensorView dense_strides(const TensorView& image, bool channels_last) {
  const TensorView dense(image.data(), image.dtype(), arranged(image, channels_last).shape());
  return channels_last ? as_image(dense) : dense;
}

// Whether every pixel has its channels in whole, aligned packs of 16 bytes.
inline bool has_whole_channel_runs(const TensorView& image) {
  auto offsets = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(image.data()));
  for (int axis = 0; axis < image.rank(); ++axis) {
    if (axis != 1 && image.size(axis) > 1) offsets |= image.byte_strides()[axis];
  }
  return image.stride(1) == 1 && (offsets | image.size(1) * size_of(image.dtype())) % 16 == 0;
}

// The same image, aligned, and with its channels last if that is wanted. It is a copy in scratch
// memory only if it has to be.
class StagedImage : public TensorView {
 public:
  StagedImage(const TensorView& image, bool wants_channels_last, const Context& context)
      : TensorView(image) {
    if (wants_channels_last && image.stride(1) != 1) {
      const DenseView pixels(arranged(image, true), context);
      hold(as_image(pixels), pixels);
    } else {
      const AlignedView aligned(image, context);
      hold(aligned, aligned);
    }
  }

 private:
  void hold(const TensorView& image, const StagedView& memory) {
    TensorView::operator=(image);
    memory_ = memory.owner();
  }

  std::shared_ptr<void> memory_;
};

}  // namespace foveal::cuda
