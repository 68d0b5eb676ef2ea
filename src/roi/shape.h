#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "foveal/tensor.h"

// What the RoI operators' shape functions and plans share.
namespace foveal::roi {

// The options that roi_align and roi_pool have in common.
struct RoiOptions {
  template <class Options>
  explicit RoiOptions(const Options& options)
      : output_size(options.output_size),
        spatial_scale(options.spatial_scale),
        layout(options.layout),
        output_layout(options.output_layout.value_or(options.layout)) {}

  std::array<std::int64_t, 2> output_size;
  double spatial_scale;
  Layout layout;
  Layout output_layout;
};

Spec infer_roi_result(std::string_view op, const Spec& input, const Spec& boxes,
                      const RoiOptions& options);
Spec infer_roi_gradient(std::string_view op, const Spec& grad, const Spec& boxes,
                        const Shape& input_shape, const RoiOptions& options);

// The error for row `index` of `boxes`, which is_valid_roi has refused.
[[noreturn]] void fail_invalid_roi(std::string_view op, std::int64_t index,
                                   const std::array<double, 5>& row, std::int64_t batch_size);

}  // namespace foveal::roi
