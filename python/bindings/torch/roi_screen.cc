#include "torch/roi_screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace foveal::python {
namespace {

template <class Real>
RoiFaults screen(const TensorView& rois, std::int64_t batch_size) {
  RoiFaults faults;
  for (std::int64_t row = rois.size(0) - 1; row >= 0; --row) {
    std::array<Real, 5> roi{};
    const std::byte* element = rois.data<std::byte>() + row * rois.byte_strides()[0];
    for (Real& value : roi) {
      std::memcpy(&value, element, sizeof value);
      element += rois.byte_strides()[1];
    }
    const auto [image, x1, y1, x2, y2] = roi;
    if (!std::all_of(roi.begin() + 1, roi.end(), [](Real x) { return std::isfinite(x); })) {
      faults.not_finite = row;
    }
    // torchvision truncates the index, so -0.5 is image 0.
    const double index = std::trunc(image);
    const bool is_in_batch = index >= 0 && index < static_cast<double>(batch_size);
    if (!is_in_batch) faults.outside_batch = row;
    if (x2 < x1 || y2 < y1) faults.inverted = row;
  }
  return faults;
}

}  // namespace

RoiFaults screen_rois(const TensorView& rois, std::int64_t batch_size) {
  return rois.dtype() == DType::kFloat64 ? screen<double>(rois, batch_size)
                                         : screen<float>(rois, batch_size);
}

}  // namespace foveal::python
