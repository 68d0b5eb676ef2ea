#pragma once

#include "boxes/nms.h"
#include "cuda/runtime.h"

namespace foveal::cuda {

// Like nms_cuda, but it never waits for the stream: the count goes to device memory.
void queue_nms(const Stream& stream, const boxes::NmsPlan& plan, std::int64_t* kept_count,
               const Context& context);

}  // namespace foveal::cuda
