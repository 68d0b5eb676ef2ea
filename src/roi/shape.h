#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "foveal/tensor.h"

// What the detection operators' inference rules and plans share.
namespace foveal {

// The most boxes in one suppression, and the longest side of a feature map or of a RoI's result.
inline constexpr std::int64_t kMaxDetectionSize = std::numeric_limits<std::int32_t>::max();

void check_detection_size(std::string_view op, std::string_view what, Dim dim);

// The limit, or kUnbounded if there is none.
std::int64_t check_max_output(std::string_view op, std::string_view name,
                              std::optional<std::int64_t> max_output);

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

// A 4-D view of the given layout, with its axes in the order N, C, H, W.
template <class View>
View as_channels_first(const View& view, Layout layout) {
  return layout == Layout::kChannelsFirst ? view : view.permute({0, 3, 1, 2});
}

// The error for row `index` of `boxes`, which is_valid_roi has refused.
[[noreturn]] void fail_invalid_roi(std::string_view op, std::int64_t index,
                                   const std::array<double, 5>& row, std::int64_t batch_size);

}  // namespace foveal
