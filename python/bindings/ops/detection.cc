#include "define.h"
#include "foveal/ops/decode_detections.h"
#include "foveal/ops/nms.h"
#include "foveal/ops/nms_padded.h"
#include "foveal/ops/onnx_nms.h"
#include "foveal/ops/roi_align.h"
#include "foveal/ops/roi_pool.h"
#include "foveal/ops/rotated_box_iou.h"
#include "foveal/ops/rotated_nms.h"
#include "specs.h"

namespace foveal::python {
namespace {

NmsOptions nms_options(const Call& call) {
  return {call.real("iou_threshold"), call.optional_integer("max_output"),
          call.optional_real("score_threshold")};
}

template <class Options>
Options roi_options(const Call& call) {
  return {.output_size = call.pair("output_size"),
          .spatial_scale = call.real("spatial_scale"),
          .layout = call.choice("layout", kLayouts),
          .output_layout = call.optional_choice("output_layout", kLayouts)};
}

RoiAlignOptions roi_align_options(const Call& call) {
  auto options = roi_options<RoiAlignOptions>(call);
  options.sampling_ratio = call.integer("sampling_ratio");
  options.aligned = call.flag("aligned");
  return options;
}

nb::object suppress_padded(Call& call) {
  const NmsOptions options = nms_options(call);
  if (call.infers()) {
    if (call["classes"].is_none()) return call.infer(options);
    return to_python(infer_batched_nms_padded(call.spec("boxes"), call.spec("scores"),
                                              call.spec("classes"), options));
  }
  const TensorView boxes = call.input("boxes");
  const TensorView scores = call.input("scores");
  const auto classes = call.optional_input("classes");
  const PaddedIndices kept = call.run(
      [&](const Context& context) { return nms_padded(boxes, scores, classes, options, context); });
  return nb::make_tuple(call.result(kept.indices), call.result(kept.count));
}

nb::object suppress_rotated(Call& call) {
  const NmsOptions options = nms_options(call);
  if (call.infers()) {
    return to_python(infer_rotated_nms(call.spec("boxes"), call.spec("scores"),
                                       call.optional_spec("classes"), options));
  }
  const auto views = call.inputs<2>();
  const auto classes = call.optional_input("classes");
  return call.result(call.run([&](const Context& context) {
    return rotated_nms(views[0], views[1], classes, options, context);
  }));
}

nb::object compare_rotated(Call& call) {
  if (call.infers()) return call.infer();
  const auto views = call.inputs<2>();
  return call.result(call.run(
      [&](const Context& context) { return rotated_box_iou(views[0], views[1], context); }));
}

nb::object suppress_as_onnx(Call& call) {
  const OnnxNmsOptions options{call.integer("max_output_per_class"), call.real("iou_threshold"),
                               call.optional_real("score_threshold"),
                               call.flag("center_point_box")};
  return call.apply(onnx_nms, options);
}

nb::object decode_head(Call& call) {
  const DecodeDetectionsOptions options{call.real("score_threshold"), call.real("iou_threshold"),
                                        call.optional_integer("max_output"),
                                        call.flag("multi_label"), call.flag("class_agnostic")};
  if (call.infers()) return call.infer(options);
  const TensorView head = call.input("predictions");
  const std::vector<Tensor> images =
      call.run([&](const Context& context) { return decode_detections(head, options, context); });
  nb::list results;
  for (const Tensor& image : images) results.append(call.result(image));
  return results;
}

nb::object pool_with_argmax(Call& call) {
  const auto options = roi_options<RoiPoolOptions>(call);
  const TensorView input = call.input("input");
  const TensorView boxes = call.input("boxes");
  const RoiPoolResult pooled = call.run(
      [&](const Context& context) { return roi_pool_with_argmax(input, boxes, options, context); });
  return nb::make_tuple(call.result(pooled.values), call.result(pooled.argmax));
}

}  // namespace

void bind_detection(nb::module_& module) {
  define_operator(module, "nms", {}, [](Call& call) { return call.apply(nms, nms_options(call)); });
  define_operator(module, "batched_nms", {},
                  [](Call& call) { return call.apply(batched_nms, nms_options(call)); });
  define_operator(module, "nms_padded", {}, suppress_padded);
  define_operator(module, "onnx_nms", {}, suppress_as_onnx);
  define_operator(module, "decode_detections", {}, decode_head);
  define_operator(module, "rotated_box_iou", {}, compare_rotated);
  define_operator(module, "rotated_nms", {}, suppress_rotated);

  define_operator(module, "roi_align", {"out"},
                  [](Call& call) { return call.apply(roi_align, roi_align_options(call)); });
  define_operator(module, "roi_align_backward", {}, [](Call& call) {
    const RoiAlignBackwardOptions options{call.shape("input_shape"), roi_align_options(call)};
    return call.apply(roi_align_backward, options);
  });

  define_operator(module, "roi_pool", {"out"}, [](Call& call) {
    return call.apply(roi_pool, roi_options<RoiPoolOptions>(call));
  });
  define_variant(module, "roi_pool_with_argmax", "roi_pool", {}, pool_with_argmax);
  define_operator(module, "roi_pool_backward", {}, [](Call& call) {
    const RoiPoolBackwardOptions options{call.shape("input_shape"),
                                         roi_options<RoiPoolOptions>(call)};
    return call.apply(roi_pool_backward, options);
  });
}

}  // namespace foveal::python
