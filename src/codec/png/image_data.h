#pragma once

#include <cstdint>
#include <span>

#include "codec/flaw_log.h"
#include "codec/png/passes.h"
#include "core/scratch.h"

namespace foveal::codec {

// The filtered rows of all the passes, each with a valid filter, and Unfilter::kOverread bytes
// after them. If the log lets damage pass, the rows are zeros from the first that is missing or
// invalid.
Scratch<std::uint8_t> inflate_png_rows(std::span<const std::uint8_t> stream,
                                       std::span<const PngPass> passes, FlawLog& log,
                                       const Context& context);

}  // namespace foveal::codec
