#include "roi/shape.h"

#include <cmath>

#include "boxes/limits.h"
#include "core/checks.h"
#include "core/real.h"
#include "roi/geometry.h"

namespace foveal::roi {

Spec infer_roi_result(std::string_view op, const Spec& input, const Spec& boxes,
                      const RoiOptions& options) {
  check_dtype(op, "input", input.dtype, kFloatDTypes);
  check_dtype(op, "boxes", boxes.dtype, kFloatDTypes);
  const bool channels_first = options.layout == Layout::kChannelsFirst;
  const DynamicShape map =
      check_rank(op, "input", input.shape, 4, channels_first ? "[N, C, H, W]" : "[N, H, W, C]");
  for (const int axis : {1, 2}) {
    const Dim side = map[channels_first ? axis + 1 : axis];
    check_at_least(op, "input's height and width", side, 1);
    boxes::check_detection_size(op, "input's height and width", side);
  }
  const DynamicShape rows = check_rank(op, "boxes", boxes.shape, 2, "[K, 5]");
  check_size(op, "boxes' last dimension", rows[1], kRoiColumns);
  boxes::check_detection_size(op, "the number of boxes", rows[0]);
  if (rows[0].lo > 0) check_at_least(op, "the batch size of an input with boxes", map[0], 1);
  for (const std::int64_t side : options.output_size) {
    check_at_least(op, "output_size", side, 1);
    boxes::check_detection_size(op, "output_size", side);
  }
  if (!std::isfinite(options.spatial_scale)) {
    fail_argument(op, "spatial_scale must be finite, got ", options.spatial_scale);
  }

  const Dim channels = map[channels_first ? 1 : 3];
  const auto [height, width] = options.output_size;
  if (options.output_layout == Layout::kChannelsFirst) {
    return {{rows[0], channels, height, width}, input.dtype};
  }
  return {{rows[0], height, width, channels}, input.dtype};
}

Spec infer_roi_gradient(std::string_view op, const Spec& grad, const Spec& boxes,
                        const Shape& input_shape, const RoiOptions& options) {
  check_dtype(op, "grad", grad.dtype, kFloatDTypes);
  for (const std::int64_t size : input_shape) check_at_least(op, "input_shape's sizes", size, 0);
  const Spec input{input_shape, grad.dtype};
  check_shape(op, "grad", grad.shape, infer_roi_result(op, input, boxes, options).shape);
  return input;
}

void fail_invalid_roi(std::string_view op, std::int64_t index, const std::array<double, 5>& row,
                      std::int64_t batch_size) {
  if (!has_valid_batch_index(row.data(), batch_size)) {
    fail_argument(op, "the batch index of boxes[", index, "] must be a whole number from 0 to ",
                  batch_size - 1, ", got ", row[0]);
  }
  fail_argument(op, "boxes[", index, "] must have finite corners and size after scaling, got (",
                row[1], ", ", row[2], ", ", row[3], ", ", row[4], ")");
}

}  // namespace foveal::roi
