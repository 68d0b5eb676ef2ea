#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "core/checks.h"

namespace foveal::boxes {

// The most boxes in one suppression, and the longest side of a feature map or of a RoI's result.
inline constexpr std::int64_t kMaxDetectionSize = std::numeric_limits<std::int32_t>::max();

inline void check_detection_size(std::string_view op, std::string_view what, Dim dim) {
  if (dim.lo > kMaxDetectionSize) {
    fail_argument(op, what, " must be at most ", kMaxDetectionSize, ", got ", dim);
  }
}

// The limit, or kUnbounded if there is none.
inline std::int64_t check_max_output(std::string_view op, std::string_view name,
                                     std::optional<std::int64_t> max_output) {
  return check_at_least(op, name, max_output.value_or(Dim::kUnbounded), 0).hi;
}

}  // namespace foveal::boxes
