#include "call.h"
#include "foveal/ops/decode_detections.h"
#include "foveal/ops/nms.h"
#include "foveal/ops/nms_padded.h"
#include "foveal/ops/onnx_nms.h"
#include "foveal/ops/roi_align.h"
#include "foveal/ops/roi_pool.h"
#include "specs.h"

namespace foveal::python {
namespace {

// The whole call, in either mode, of function(inputs..., options, context), which has no `out`.
template <class Function, class Options, class... Handles>
nb::object apply_without_out(Call& call, Function function, const Options& options,
                             Handles... inputs) {
  const auto ignoring_out = [&](const decltype(call.input("", inputs))&... views,
                                const Options& same, const Output& /*out*/,
                                const Context& context) {
    return function(views..., same, context);
  };
  return call.apply(ignoring_out, options, nb::none(), inputs...);
}

NmsOptions nms_options(const Call& call, nb::handle iou_threshold, nb::handle max_output,
                       nb::handle score_threshold) {
  return {call.real("iou_threshold", iou_threshold),
          call.optional_integer("max_output", max_output),
          call.optional_real("score_threshold", score_threshold)};
}

std::array<std::int64_t, 2> read_output_size(const Call& call, nb::handle size) {
  // Arrays have __index__ too, so only the length tells a pair from a number.
  if (PyLong_Check(size.ptr()) || PyObject_Length(size.ptr()) < 0) {
    PyErr_Clear();
    const std::int64_t side = call.integer("output_size", size);
    return {side, side};
  }
  const std::vector<std::int64_t> sides = call.integers("output_size", size);
  if (sides.size() != 2) {
    call.argument("output_size")
        .refuse(ErrorCode::kInvalidArgument, "an integer or (height, width)", size);
  }
  return {sides[0], sides[1]};
}

Shape read_input_shape(const Call& call, nb::handle shape) {
  return Shape(call.integers("input_shape", shape));
}

template <class Options>
Options roi_options(const Call& call, nb::handle output_size, nb::handle spatial_scale,
                    nb::handle layout, nb::handle output_layout) {
  return {.output_size = read_output_size(call, output_size),
          .spatial_scale = call.real("spatial_scale", spatial_scale),
          .layout = call.choice("layout", layout, kLayouts),
          .output_layout = call.optional_choice("output_layout", output_layout, kLayouts)};
}

RoiAlignOptions roi_align_options(const Call& call, nb::handle output_size,
                                  nb::handle spatial_scale, nb::handle sampling_ratio,
                                  nb::handle aligned, nb::handle layout, nb::handle output_layout) {
  auto options =
      roi_options<RoiAlignOptions>(call, output_size, spatial_scale, layout, output_layout);
  options.sampling_ratio = call.integer("sampling_ratio", sampling_ratio);
  options.aligned = call.flag("aligned", aligned);
  return options;
}

// The wrappers join a list of each image's boxes themselves, but foveal.infer does not pass there.
nb::object joined_boxes(const Call& call, nb::handle boxes) {
  if (!call.infers()) return nb::borrow(boxes);
  return nb::module_::import_("foveal._roi_boxes")
      .attr("joined_spec")(nb::str(call.op().data(), call.op().size()), boxes);
}

nb::object infer_padded(const Call& call, nb::handle boxes, nb::handle scores, nb::handle classes,
                        const NmsOptions& options) {
  if (classes.is_none()) return call.infer({boxes, scores}, options);
  return to_python(infer_batched_nms_padded(read_spec(call.argument("boxes"), boxes),
                                            read_spec(call.argument("scores"), scores),
                                            read_spec(call.argument("classes"), classes), options));
}

void bind_suppression(nb::module_& module) {
  define_operator(module, "nms",
                  [](Call& call, nb::handle boxes, nb::handle scores, nb::handle iou_threshold,
                     nb::handle max_output, nb::handle score_threshold) {
                    return apply_without_out(
                        call, nms, nms_options(call, iou_threshold, max_output, score_threshold),
                        boxes, scores);
                  });

  define_operator(module, "batched_nms",
                  [](Call& call, nb::handle boxes, nb::handle scores, nb::handle classes,
                     nb::handle iou_threshold, nb::handle max_output, nb::handle score_threshold) {
                    return apply_without_out(
                        call, batched_nms,
                        nms_options(call, iou_threshold, max_output, score_threshold), boxes,
                        scores, classes);
                  });

  define_operator(
      module, "nms_padded",
      [](Call& call, nb::handle boxes, nb::handle scores, nb::handle iou_threshold,
         nb::handle classes, nb::handle max_output, nb::handle score_threshold) -> nb::object {
        const NmsOptions options = nms_options(call, iou_threshold, max_output, score_threshold);
        if (call.infers()) return infer_padded(call, boxes, scores, classes, options);
        const TensorView rows = call.input("boxes", boxes);
        const TensorView values = call.input("scores", scores);
        std::optional<TensorView> ids;
        if (!classes.is_none()) ids = call.input("classes", classes);
        const PaddedIndices kept = call.run([&](const Context& context) {
          return nms_padded(rows, values, ids, options, context);
        });
        return nb::make_tuple(call.result(kept.indices), call.result(kept.count));
      });

  define_operator(
      module, "onnx_nms",
      [](Call& call, nb::handle boxes, nb::handle scores, nb::handle max_output_per_class,
         nb::handle iou_threshold, nb::handle score_threshold, nb::handle center_point_box) {
        const OnnxNmsOptions options{call.integer("max_output_per_class", max_output_per_class),
                                     call.real("iou_threshold", iou_threshold),
                                     call.optional_real("score_threshold", score_threshold),
                                     call.flag("center_point_box", center_point_box)};
        return apply_without_out(call, onnx_nms, options, boxes, scores);
      });

  define_operator(
      module, "decode_detections",
      [](Call& call, nb::handle predictions, nb::handle score_threshold, nb::handle iou_threshold,
         nb::handle max_output, nb::handle multi_label, nb::handle class_agnostic) -> nb::object {
        const DecodeDetectionsOptions options{call.real("score_threshold", score_threshold),
                                              call.real("iou_threshold", iou_threshold),
                                              call.optional_integer("max_output", max_output),
                                              call.flag("multi_label", multi_label),
                                              call.flag("class_agnostic", class_agnostic)};
        if (call.infers()) return call.infer({predictions}, options);
        const TensorView head = call.input("predictions", predictions);
        const std::vector<Tensor> images = call.run(
            [&](const Context& context) { return decode_detections(head, options, context); });
        nb::list results;
        for (const Tensor& image : images) results.append(call.result(image));
        return results;
      });
}

void bind_roi_align(nb::module_& module) {
  define_operator(module, "roi_align",
                  [](Call& call, nb::handle input, nb::handle boxes, nb::handle output_size,
                     nb::handle spatial_scale, nb::handle sampling_ratio, nb::handle aligned,
                     nb::handle layout, nb::handle output_layout, nb::handle out) {
                    return call.apply(
                        roi_align,
                        roi_align_options(call, output_size, spatial_scale, sampling_ratio, aligned,
                                          layout, output_layout),
                        out, input, joined_boxes(call, boxes));
                  });

  define_operator(module, "roi_align_backward",
                  [](Call& call, nb::handle grad, nb::handle boxes, nb::handle input_shape,
                     nb::handle output_size, nb::handle spatial_scale, nb::handle sampling_ratio,
                     nb::handle aligned, nb::handle layout, nb::handle output_layout) {
                    const RoiAlignBackwardOptions options{
                        read_input_shape(call, input_shape),
                        roi_align_options(call, output_size, spatial_scale, sampling_ratio, aligned,
                                          layout, output_layout)};
                    return call.apply(roi_align_backward, options, nb::none(), grad, boxes);
                  });
}

void bind_roi_pool(nb::module_& module) {
  define_operator(
      module, "roi_pool",
      [](Call& call, nb::handle input, nb::handle boxes, nb::handle output_size,
         nb::handle spatial_scale, nb::handle layout, nb::handle output_layout, nb::handle out) {
        return call.apply(
            roi_pool,
            roi_options<RoiPoolOptions>(call, output_size, spatial_scale, layout, output_layout),
            out, input, joined_boxes(call, boxes));
      });

  module.def(
      "roi_pool_with_argmax",
      [](nb::handle input, nb::handle boxes, nb::handle output_size, nb::handle spatial_scale,
         nb::handle layout, nb::handle output_layout) {
        Call call("roi_pool");
        const auto options =
            roi_options<RoiPoolOptions>(call, output_size, spatial_scale, layout, output_layout);
        const TensorView map = call.input("input", input);
        const TensorView rows = call.input("boxes", boxes);
        const RoiPoolResult pooled = call.run([&](const Context& context) {
          return roi_pool_with_argmax(map, rows, options, context);
        });
        return nb::make_tuple(call.result(pooled.values), call.result(pooled.argmax));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());

  define_operator(
      module, "roi_pool_backward",
      [](Call& call, nb::handle grad, nb::handle boxes, nb::handle argmax, nb::handle input_shape,
         nb::handle output_size, nb::handle spatial_scale, nb::handle layout,
         nb::handle output_layout) {
        const RoiPoolBackwardOptions options{
            read_input_shape(call, input_shape),
            roi_options<RoiPoolOptions>(call, output_size, spatial_scale, layout, output_layout)};
        return call.apply(roi_pool_backward, options, nb::none(), grad, boxes, argmax);
      });
}

}  // namespace

void bind_detection(nb::module_& module) {
  bind_suppression(module);
  bind_roi_align(module);
  bind_roi_pool(module);
}

}  // namespace foveal::python
