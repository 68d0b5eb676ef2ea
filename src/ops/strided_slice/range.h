#pragma once

#include <cstdint>
#include <optional>

#include "foveal/shape.h"

namespace foveal::ops {

// Python's begin:end:step on one axis. Only inference leaves values unknown. The step is never 0.
struct SliceRange {
  std::optional<std::int64_t> begin;
  std::optional<std::int64_t> end;
  std::optional<std::int64_t> step;
  // The bound is left out, as in x[:3], and its value is ignored.
  bool open_begin = false;
  bool open_end = false;

  bool is_known() const { return (begin || open_begin) && (end || open_end) && step; }

  // The tightest bounds on how many elements it takes from an axis of this size.
  Dim length(Dim size) const;
  // The index of the first of them. It needs is_known().
  std::int64_t first(std::int64_t size) const;
};

}  // namespace foveal::ops
