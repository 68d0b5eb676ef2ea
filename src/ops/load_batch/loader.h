#pragma once

#include <span>
#include <vector>

#include "foveal/ops/load_batch.h"
#include "ops/load_batch/plan.h"

namespace foveal::ops {

// Decodes the files among the sources into their slots, and returns the frames, which are left to
// the device's kernel. `batch` gets every source's transform, error and flaws. With
// OnError::kThrow, an error is thrown instead.
std::vector<Frame> load_files_and_plan_frames(std::span<const BatchSource> sources,
                                              const LoadBatchOptions& options,
                                              const BatchTarget& target, Batch& batch,
                                              const Context& context);

}  // namespace foveal::ops
