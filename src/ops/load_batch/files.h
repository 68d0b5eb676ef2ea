#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "codec/decoder.h"
#include "codec/source_name.h"
#include "foveal/ops/load_batch.h"
#include "ops/load_batch/plan.h"

namespace foveal::ops {

inline constexpr std::string_view kLoadBatchName = "load_batch";

// "sources[3]"
std::string source_argument(std::int64_t index);

inline bool is_fault_of_source(const Error& error) {
  return error.code() != ErrorCode::kInterrupted && error.code() != ErrorCode::kOutOfMemory;
}

// The view as [H, W, C]. Throws unless it is a frame.
TensorView checked_frame(const TensorView& frame, Color color, const codec::SourceName& name);

// Throws unless a source of so many channels can have a slot in the batch.
void check_channels(std::int64_t channels, Color color, const BatchTarget& target,
                    const codec::SourceName& name);

// The channels of Color::kUnchanged. Nothing for a bad source, which fails again in its slot.
std::optional<std::int64_t> probe_channels(const BatchSource& source, std::int64_t index,
                                           const LoadBatchOptions& options);

struct LoadedFile {
  ImageGeometry geometry;
  codec::Flaws flaws;
};

// Decodes sources[index] into its slot. If it throws, the slot holds anything.
LoadedFile load_file(const ImageSource& source, std::int64_t index, const LoadBatchOptions& options,
                     const BatchTarget& target, const Context& context);

}  // namespace foveal::ops
