#pragma once

#include <array>

#include "foveal/context.h"
#include "foveal/tensor.h"

// The arithmetic of torch's and torchvision's CPU code, for the hooks on them. Where torch's
// compiler fuses a multiply and an add, so does this.
namespace foveal::like_torch {

enum class Filter { kNearest, kNearestExact, kLinear, kCubic, kLanczos };

// How the floats of a forward pass in 2-D are summed.
enum class Order {
  kAny,        // As costs least.
  kAxes,       // As in most of torch's kernels: along the rows, then down the columns.
  kAxesFused,  // The same, in releases whose bilinear kernel finds a position by one multiply-add.
  kCorners,    // As in its bilinear kernel for channels last, on fewer channels than fill a vector.
};

struct Upsampling {
  Filter filter = Filter::kLinear;
  bool antialias = false;
  bool align_corners = false;
  // The caller's scale factor for each spatial axis, or 0 where it gave a size.
  std::array<double, 3> scales = {};
  // The input is then the gradient of the result for something of the output's size.
  bool is_backward = false;
  // But for kAny, the dtype is float32, or uint8 that is blended as float32 and then rounded.
  Order order = Order::kAny;
};

// aten::upsample_* between views of [N, C, H, W] or [N, C, D, H, W] that are not empty. Nearest
// pixels and uint8 are torch's own. Floats have its weights, and its bits if the order is its own.
// Returns false, and writes nothing, where torch's kernels differ among themselves.
bool upsample(const TensorView& input, const Upsampling& how, const MutableTensorView& output,
              const Context& context);

}  // namespace foveal::like_torch
