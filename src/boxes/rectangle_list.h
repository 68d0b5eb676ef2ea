#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "boxes/rotated_box.h"
#include "core/prefetch.h"
#include "core/scratch.h"

namespace foveal::boxes {

// Rectangles with one array for each field, to screen a vector of them at a time for the few whose
// IoU is worth computing.
class RectangleList {
 public:
  // All start out empty.
  RectangleList(std::int64_t count, const Context& context);

  void set(std::int64_t index, const Rectangle& rectangle) const;
  Rectangle operator[](std::int64_t index) const;
  // Makes it empty, so that it is not found again.
  void remove(std::int64_t index) const {
    column(kReachX)[index] = std::numeric_limits<double>::quiet_NaN();
  }

  // What `screen` reads first.
  void fetch_ahead(std::int64_t index) const {
    for (const Field field : {kX, kY, kReachX, kReachY}) prefetch(column(field) + index, 0);
  }

  // Lists those from `begin` up to `end` whose IoU with `one` may be above `limit`, which is not
  // negative. `room` has a place for each of them.
  std::span<const std::uint32_t> screen(const Rectangle& one, double limit, std::int64_t begin,
                                        std::int64_t end, std::uint32_t* room) const;

  enum Field : std::uint8_t {
    kX,
    kY,
    kHalfWidth,
    kHalfHeight,
    kCos,
    kSin,
    kReachX,
    kReachY,
    kFields
  };
  // A whole vector may be read from any index.
  double* column(Field field) const { return columns_.data() + field * pitch_; }

 private:
  std::int64_t pitch_;
  Scratch<double> columns_;
};

}  // namespace foveal::boxes
