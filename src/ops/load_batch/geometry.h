#pragma once

#include <array>
#include <cstdint>

#include "codec/source_name.h"
#include "foveal/ops/load_batch.h"
#include "ops/load_batch/plan.h"

namespace foveal::ops {

// The geometry of sources[index], whose oriented size is `height` by `width`. It throws if that
// source's crop does not lie inside it.
ImageGeometry plan_geometry(const LoadBatchOptions& options, std::int64_t index,
                            std::int64_t height, std::int64_t width, const codec::SourceName& name);

// The 2x3 matrix of Batch::transforms.
std::array<double, 6> source_transform(const ImageGeometry& geometry, std::int64_t result_width);

}  // namespace foveal::ops
