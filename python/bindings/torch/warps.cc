#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "define.h"
#include "like_torch/affine_grid.h"
#include "like_torch/warp.h"
#include "numbers.h"
#include "torch/hook_arguments.h"

// For the hooks on grids, and on torchvision's warps of tensors. Each writes to `out`, which the
// hook has just allocated.
namespace foveal::python {
namespace {

using like_torch::Summation;

constexpr Choice<Summation> kSummations[] = {{"in_order", Summation::kInOrder},
                                             {"fused", Summation::kFused},
                                             {"paired", Summation::kPaired}};
// Up to here, a float holds every pixel's centre.
constexpr std::int64_t kMaxSide = 1 << 22;

nb::object affine_grid(Call& call) {
  const TensorView theta = dense(call, "theta", 3);
  const MutableTensorView grid = new_output(call);
  const int dims = grid.rank() - 2;
  require(call, (dims == 2 || dims == 3) && theta.shape() == Shape{grid.size(0), dims, dims + 1} &&
                    grid.size(dims + 1) == dims && grid.is_contiguous() &&
                    grid.dtype() == theta.dtype() &&
                    (grid.dtype() == DType::kFloat32 || grid.dtype() == DType::kFloat64));
  const bool align_corners = call.flag("align_corners");
  const Summation summation = call.choice("summation", kSummations);
  call.run([&](const Context& context) {
    like_torch::affine_grid(theta, align_corners, summation, grid, context);
  });
  return nb::none();
}

// The matrix has six entries if it is affine, and eight for a perspective.
nb::object warp_grid(Call& call) {
  const std::vector<double> entries = read_numbers(call.argument("matrix"), call["matrix"]);
  const auto [height, width] = call.pair("input_size");
  const MutableTensorView grid = new_output(call);
  require(call, (entries.size() == 6 || entries.size() == 8) && grid.rank() == 4 &&
                    grid.size(0) == 1 && grid.size(3) == 2 && grid.is_contiguous() &&
                    grid.dtype() == DType::kFloat32 && std::min(height, width) > 0 &&
                    std::max({height, width, grid.size(1), grid.size(2)}) <= kMaxSide);
  like_torch::WarpMatrix matrix{{0, 0, 0, 0, 0, 0, 0, 0, 1}, entries.size() == 8, height, width};
  for (float* to = matrix.entries.data(); const double entry : entries) {
    require(call, std::fabs(entry) <= std::numeric_limits<float>::max());
    *to++ = static_cast<float>(entry);
  }
  const Summation summation = call.choice("summation", kSummations);
  call.run(
      [&](const Context& context) { like_torch::warp_grid(matrix, summation, grid, context); });
  return nb::none();
}

// False if the grid is not finite.
nb::object warp(Call& call) {
  const TensorView input = readable(call, "input");
  const TensorView grid = dense(call, "grid", 4);
  const MutableTensorView output = new_output(call);
  const int rank = input.rank();
  require(call,
          rank >= 3 && grid.size(0) == 1 && grid.size(3) == 2 && grid.dtype() == DType::kFloat32);
  Shape shape = input.shape();
  shape[rank - 2] = grid.size(1);
  shape[rank - 1] = grid.size(2);
  require(call, input.dtype() == DType::kUInt8 && output.shape() == shape &&
                    output.dtype() == input.dtype() && output.is_contiguous() &&
                    std::max(input.size(rank - 2), input.size(rank - 1)) <= kMaxSide &&
                    input.size(rank - 2) * input.size(rank - 1) <= like_torch::kMaxWarpPixels &&
                    grid.size(1) * grid.size(2) >= like_torch::kMinWarpPixels);
  std::vector<float> fill;
  if (!call["fill"].is_none()) fill = for_each_channel(call, "fill", input.size(rank - 3));
  require(call, std::ranges::all_of(fill, [](float x) { return x >= 0 && x <= 255; }));
  const like_torch::Warp how{grid, call.flag("is_nearest"), fill,
                             call.choice("transforms", kTransforms)};
  return nb::bool_(call.run(
      [&](const Context& context) { return like_torch::warp(input, how, output, context); }));
}

}  // namespace

void bind_torch_warps(nb::module_& module) {
  define_function(module, "affine_grid_like_torch", {"theta", "align_corners", "summation", "out"},
                  affine_grid);
  define_function(module, "warp_grid_like_torchvision",
                  {"matrix", "input_size", "summation", "out"}, warp_grid);
  define_function(module, "warp_like_torchvision",
                  {"input", "grid", "is_nearest", "fill", "transforms", "out"}, warp);
}

}  // namespace foveal::python
