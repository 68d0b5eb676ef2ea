#pragma once

#include <cstdint>
#include <string>

#include "codec/decoder.h"
#include "codec/source_name.h"
#include "foveal/ops/load_batch.h"
#include "ops/load_batch/plan.h"

namespace foveal {

inline constexpr std::string_view kLoadBatchName = "load_batch";

// "sources[3]"
std::string source_argument(std::int64_t index);

// The view as [H, W, C]. Throws unless it is a frame.
TensorView checked_frame(const TensorView& frame, const codec::SourceName& name);

struct LoadedFile {
  ImageGeometry geometry;
  codec::Flaws flaws;
};

// Decodes sources[index] into its slot. If it throws, the slot holds anything.
LoadedFile load_file(const ImageSource& source, std::int64_t index, const LoadBatchOptions& options,
                     const BatchTarget& target, const Context& context);

}  // namespace foveal
