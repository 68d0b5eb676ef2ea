#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "layout/dense_array.h"
#include "roi/geometry.h"
#include "roi/shape.h"

namespace foveal::roi {

// The rows of `boxes` on the CPU, checked and scaled.
template <class T>
class RoiList {
 public:
  RoiList(std::string_view op, const TensorView& boxes, double scale, std::int64_t batch_size,
          const Context& context)
      : rows_(boxes, context),
        size_(static_cast<std::int32_t>(boxes.size(0))),
        scale_(static_cast<T>(scale)) {
    for (std::int32_t roi = 0; roi < size_; ++roi) {
      const T* v = row(roi);
      if (!is_valid_roi(v, scale_, batch_size)) {
        fail_invalid_roi(op, roi, {v[0], v[1], v[2], v[3], v[4]}, batch_size);
      }
    }
  }

  std::int32_t size() const { return size_; }
  std::int64_t image(std::int32_t roi) const { return static_cast<std::int64_t>(*row(roi)); }
  boxes::Box<T> box(std::int32_t roi) const { return scaled_box(row(roi), scale_); }

  // Of the scaled boxes, with each side lengthened by so much. It is 0 without boxes.
  double mean_area(double more_height, double more_width) const {
    double sum = 0;
    for (std::int32_t roi = 0; roi < size_; ++roi) {
      sum +=
          (std::abs(box(roi).height()) + more_height) * (std::abs(box(roi).width()) + more_width);
    }
    return sum / std::max(size_, 1);
  }

 private:
  const T* row(std::int64_t roi) const { return rows_.data() + roi * kRoiColumns; }

  layout::DenseArray<T> rows_;
  std::int32_t size_;
  T scale_;
};

}  // namespace foveal::roi
