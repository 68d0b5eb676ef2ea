#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"
#include "image/pixels.h"

// What the operators that resize or augment a batch of images share.
namespace foveal::ops {

// How an operator reads its argument's shape, and its result's.
struct Layouts {
  Layout from;
  Layout to;

  // A backward operator has the options of the forward call, and goes the other way.
  template <class Options>
  explicit Layouts(const Options& options, bool is_backward = false)
      : from(options.layout), to(options.output_layout.value_or(options.layout)) {
    if (is_backward) std::swap(from, to);
  }
};

// A batch's shape in the order N, C, .... Without a rank it stays so, unless it must be 4-D.
DynamicShape check_batch(std::string_view op, std::string_view argument, const DynamicShape& shape,
                         Layout layout, bool allows_volumes);
// From that order.
DynamicShape in_layout(const DynamicShape& shape, Layout layout);

// Checks that an argument has one value or one for each `item` along `axis`, and narrows the axis.
void check_one_or_each(std::string_view op, std::string_view argument, std::size_t values,
                       std::string_view item, DynamicShape& shape, int axis);

// The value for an index, of such an argument.
template <class Values>
const auto& one_or_each(const Values& values, std::int64_t index) {
  return values[values.size() == 1 ? 0 : index];
}

// An operator's argument and its result as [N, C, ...], with any strides. The result is not empty.
struct ImageBatch {
  TensorView input;
  MutableTensorView output;

  ImageBatch(const TensorView& argument, const MutableTensorView& result, Layouts layouts);
};

// Calls `body` with both views C-contiguous and aligned, by way of copies where they are not. They
// are [N, ..., C] if that is the order of the result in memory, and otherwise [N, C, ...].
void with_dense_views(
    const ImageBatch& batch, const Context& context,
    FunctionRef<void(const TensorView&, const MutableTensorView&, bool is_interleaved)> body);

// Calls body(index, its context) for each image. Many images are spread over the threads, and a few
// large ones share them, one after another.
void for_each_image(std::string_view op, std::int64_t images, double nanoseconds_each,
                    const Context& context, FunctionRef<void(std::int64_t, const Context&)> body);

// An image of a batch of uint8, or the channels of it from `channel` on.
struct ImagePart {
  std::int64_t image;
  std::int64_t channel;
  image::Pixels from;
  image::MutablePixels to;
};

// Calls `body` for the parts of a 4-D batch, in a form that kernels take. With `needs_rgb`, three
// channels come together, with a step of 4.
void for_each_part(std::string_view op, const ImageBatch& batch, bool needs_rgb,
                   double nanoseconds_per_sample, const Context& context,
                   FunctionRef<void(const ImagePart&, const Context&)> body);

}  // namespace foveal::ops
