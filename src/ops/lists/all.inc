#include "ops/lists/images.inc"
#include "ops/lists/layout.inc"
#include "ops/lists/sampling.inc"
#include "ops/lists/resize.inc"
#include "ops/lists/detection.inc"
FOVEAL_OPERATOR(nms_padded_operator)
