#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codec/jpeg/libjpeg/libjpeg.h"
#include "core/scratch.h"

namespace foveal::codec {

// One component's coefficients in a file of several scans: libjpeg's "virtual block array". Its own
// come from malloc, whose fresh pages can cost a fifth of the decode.
class CoefficientPlane {
 public:
  CoefficientPlane(const Context& context, std::int64_t rows, std::int64_t blocks_per_row)
      : coefficients_(context, rows * blocks_per_row * DCTSIZE2),
        row_size_(blocks_per_row * DCTSIZE2),
        rows_(rows) {}

  // A row is zeroed when it is first reached, which is just before it is filled. Null if outside.
  JBLOCKARRAY rows(std::int64_t first, std::int64_t count) {
    if (first + count > std::ssize(rows_)) return nullptr;
    for (; ready_rows_ < first + count; ++ready_rows_) {
      JCOEF* row = coefficients_.data() + ready_rows_ * row_size_;
      std::fill_n(row, row_size_, 0);
      rows_[ready_rows_] = reinterpret_cast<JBLOCKROW>(row);
    }
    return rows_.data() + first;
  }

 private:
  Scratch<JCOEF> coefficients_;
  std::int64_t row_size_;
  std::vector<JBLOCKROW> rows_;
  std::int64_t ready_rows_ = 0;
};

}  // namespace foveal::codec
