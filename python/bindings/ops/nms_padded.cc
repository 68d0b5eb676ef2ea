#include "foveal/ops/nms_padded.h"

#include "call.h"

namespace foveal::python {

void bind_nms_padded(nb::module_& module) {
  define_operator(
      module, "nms_padded",
      [](Call& call, nb::handle boxes, nb::handle scores, nb::handle iou_threshold,
         nb::handle classes, nb::handle max_output, nb::handle score_threshold) -> nb::object {
        const NmsOptions options{call.real("iou_threshold", iou_threshold),
                                 call.optional_integer("max_output", max_output),
                                 call.optional_real("score_threshold", score_threshold)};
        if (call.infers()) return call.infer({boxes, scores}, options);
        const TensorView rows = call.input("boxes", boxes);
        const TensorView values = call.input("scores", scores);
        std::optional<TensorView> ids;
        if (!classes.is_none()) ids = call.input("classes", classes);
        const PaddedIndices kept = call.run([&](const Context& context) {
          return nms_padded(rows, values, ids, options, context);
        });
        return nb::make_tuple(call.result(kept.indices), call.result(kept.count));
      });
}

}  // namespace foveal::python
