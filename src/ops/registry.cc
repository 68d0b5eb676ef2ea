#include "foveal/registry.h"

#include "core/fail.h"

namespace foveal {

// Every operator. Its op.cc defines <name>_operator().
// clang-format off
#define FOVEAL_OPERATORS(X) \
  X(probe_jpeg) \
  X(decode_jpeg) \
  X(probe_image) \
  X(decode_image) \
  X(encode_jpeg) \
  X(load_batch) \
  X(strided_slice) \
  X(contiguous) \
  X(grid_sample) \
  X(grid_sample_backward) \
  X(affine_grid) \
  X(affine_grid_backward) \
  X(warp_affine) \
  X(warp_affine_backward) \
  X(warp_perspective) \
  X(warp_perspective_backward) \
  X(warp_flow) \
  X(warp_flow_backward) \
  X(resize) \
  X(resize_backward) \
  X(adjust) \
  X(normalize) \
  X(gaussian_blur) \
  X(gaussian_blur_backward) \
  X(pillow_transform) \
  X(nms) \
  X(batched_nms) \
  X(nms_padded) \
  X(onnx_nms) \
  X(decode_detections) \
  X(roi_align) \
  X(roi_align_backward) \
  X(roi_pool) \
  X(roi_pool_backward) \
  X(deform_conv2d) \
  X(deform_conv2d_backward) \
  X(deformable_attention) \
  X(deformable_attention_backward) \
  X(rotated_box_iou) \
  X(rotated_nms)
// clang-format on

#define FOVEAL_DECLARE(name) const Operator& name##_operator();
FOVEAL_OPERATORS(FOVEAL_DECLARE)

std::span<const Operator* const> operators() {
#define FOVEAL_ADDRESS(name) &name##_operator(),
  static const Operator* const kOperators[] = {FOVEAL_OPERATORS(FOVEAL_ADDRESS)};
  return kOperators;
}

const Operator& find_operator(std::string_view name) {
  for (const Operator* op : operators()) {
    if (op->name == name) return *op;
  }
  std::string names;
  for (const Operator* op : operators()) names += concat(names.empty() ? "" : ", ", op->name);
  fail_argument("find_operator", "name must be one of ", names, ", got '", name, "'");
}

Spec infer(std::string_view name, std::span<const Spec> inputs, const std::any& options) {
  const Operator& op = find_operator(name);
  if (op.rule == nullptr) fail_argument("infer", name, " has no shape function");
  if (inputs.size() != op.inputs.size()) {
    fail_argument(name, "takes ", op.inputs.size(), " inputs, got ", inputs.size());
  }
  return op.rule(inputs, options);
}

}  // namespace foveal
