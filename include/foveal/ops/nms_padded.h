#pragma once

#include <optional>

#include "foveal/context.h"
#include "foveal/ops/nms.h"
#include "foveal/tensor.h"

namespace foveal {

struct PaddedIndices {
  Tensor indices;  // int64 [max_output], or [N] without one. Those past the count are -1.
  Tensor count;    // An int64 scalar, on the same device.
};

// nms, or with `classes` batched_nms, with results whose shapes do not depend on the data. On CUDA
// it never waits for the stream, so a graph can capture it.
PaddedIndices nms_padded(const TensorView& boxes, const TensorView& scores,
                         const std::optional<TensorView>& classes = std::nullopt,
                         const NmsOptions& options = {}, const Context& context = {});

// PaddedIndices::indices, without classes and with them.
Spec infer_nms_padded(const Spec& boxes, const Spec& scores, const NmsOptions& options = {});
Spec infer_batched_nms_padded(const Spec& boxes, const Spec& scores, const Spec& classes,
                              const NmsOptions& options = {});

}  // namespace foveal
