#include "ops/roi_align/few_samples.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/parallel.h"
#include "roi/channel_blocks.h"

namespace foveal::ops {
namespace {

// Up to so many samples in a RoI have no taps to share, however many channels there are.
constexpr double kMostUnsharedSamples = 4;
// The samples of all channels that take as long as a RoI's tables do, and as each row or column of
// bins in them.
constexpr double kSamplesPerTable = 56;
constexpr double kSamplesPerTableLine = 8;
constexpr double kNanosecondsPerSample = 4;
constexpr double kNanosecondsPerRoi = 30;

// A sample along one axis. Offsets are in elements.
template <class T>
struct AxisSample {
  std::int64_t bin;
  std::int64_t low;
  std::int64_t high;
  T low_weight;
  T high_weight;
};

struct AxisLayout {
  AxisLayout(const TensorView& maps, const TensorView& bin_table, int axis)
      : size(static_cast<std::int32_t>(maps.size(axis))),
        bins(static_cast<std::int32_t>(bin_table.size(axis))),
        pixel_stride(maps.stride(axis)),
        bin_stride(bin_table.stride(axis)) {}

  std::int32_t size;
  std::int32_t bins;
  std::int64_t pixel_stride;
  std::int64_t bin_stride;
};

// Calls visit(sample) for each that is in the image.
template <class T, class Visit>
void visit_axis(const roi::AlignAxis<T>& axis, const AxisLayout& layout, const Visit& visit) {
  for (std::int32_t bin = 0; bin < layout.bins; ++bin) {
    const roi::IndexRange samples = axis.samples_to_visit(bin, layout.size);
    for (std::int32_t i = samples.begin; i < samples.end; ++i) {
      const T position = axis.position(bin, i);
      if (!roi::is_visible(position, layout.size)) continue;
      const auto [low, high, weight] = roi::sample_taps(position, layout.size);
      visit(AxisSample<T>{bin * layout.bin_stride, low * layout.pixel_stride,
                          high * layout.pixel_stride, 1 - weight, weight});
    }
  }
}

}  // namespace

// One worker's way through the samples.
template <class T>
class FewSamples<T>::Walker {
 public:
  explicit Walker(const FewSamples& call)
      : rois_(call.rois_),
        sampling_(call.sampling_),
        y_(call.maps_, call.bins_, 2),
        x_(call.maps_, call.bins_, 3),
        channels_(call.maps_.size(1)),
        image_stride_(call.maps_.stride(0)),
        plane_stride_(call.maps_.stride(1)),
        roi_stride_(call.bins_.stride(0)),
        channel_stride_(call.bins_.stride(1)) {}

  // Calls visit(upper row, lower row, bin, y, x) for each sample and channel. y's weights include
  // the division by the number of samples.
  template <class Pixel, class Bin, class Visit>
  void walk(std::int32_t roi, Pixel* maps, Bin* bins, const Visit& visit) {
    const boxes::Box<T> box = rois_.box(roi);
    const roi::AlignAxis<T> down(box.y1, box.y2, y_.bins, sampling_.sampling_ratio,
                                 sampling_.aligned);
    const roi::AlignAxis<T> across(box.x1, box.x2, x_.bins, sampling_.sampling_ratio,
                                   sampling_.aligned);
    columns_.clear();
    visit_axis(across, x_, [&](const AxisSample<T>& x) { columns_.push_back(x); });
    if (columns_.empty()) return;
    const T count = static_cast<T>(down.samples) * static_cast<T>(across.samples);
    maps += rois_.image(roi) * image_stride_;
    bins += roi * roi_stride_;
    visit_axis(down, y_, [&](AxisSample<T> y) {
      y.low_weight /= count;
      y.high_weight /= count;
      for (std::int64_t c = 0; c < channels_; ++c) {
        Pixel* const plane = maps + c * plane_stride_;
        Bin* const row = bins + c * channel_stride_ + y.bin;
        for (const AxisSample<T> x : columns_)
          visit(plane + y.low, plane + y.high, row[x.bin], y, x);
      }
    });
  }

 private:
  const roi::RoiList<T>& rois_;
  RoiAlignSampling sampling_;
  AxisLayout y_;
  AxisLayout x_;
  std::int64_t channels_;
  std::int64_t image_stride_;
  std::int64_t plane_stride_;
  std::int64_t roi_stride_;
  std::int64_t channel_stride_;
  std::vector<AxisSample<T>> columns_;
};

template <class T>
FewSamples<T>::FewSamples(const roi::RoiList<T>& rois, const TensorView& maps,
                          const TensorView& bins, const RoiAlignSampling& sampling)
    : rois_(rois),
      maps_(maps),
      bins_(bins),
      sampling_(sampling),
      can_read_(maps.dtype() == kDType<T> && maps.is_aligned() && bins.is_aligned()) {
  const auto down = static_cast<double>(bins.size(2));
  const auto across = static_cast<double>(bins.size(3));
  const double ratio = sampling.sampling_ratio;
  samples_per_roi_ =
      ratio > 0 ? down * across * ratio * ratio : rois.mean_area(down / 2, across / 2);
  samples_per_roi_ = std::max(samples_per_roi_, down * across);
}

template <class T>
bool FewSamples<T>::suits_align() const {
  const std::int64_t channels = maps_.size(1);
  const bool fills_vectors = maps_.stride(1) == 1 && channels % roi::kNarrowBlock == 0;
  return suits_spread() ||
         (can_read_ && !fills_vectors && samples_per_roi_ <= kMostUnsharedSamples);
}

template <class T>
bool FewSamples<T>::suits_spread() const {
  const auto lines = static_cast<double>(bins_.size(2) + bins_.size(3));
  return can_read_ && samples_per_roi_ * static_cast<double>(maps_.size(1)) <=
                          kSamplesPerTable + kSamplesPerTableLine * lines;
}

template <class T>
void FewSamples<T>::align(const MutableTensorView& bins, const Context& context) const {
  const std::int64_t per_roi = bins.element_count() / rois_.size();
  const double samples = samples_per_roi_ * static_cast<double>(maps_.size(1));
  parallel_for(context, rois_.size(), kNanosecondsPerRoi + kNanosecondsPerSample * samples,
               [&](std::int64_t begin, std::int64_t end) {
                 std::fill_n(bins.data<T>() + begin * per_roi, (end - begin) * per_roi, 0);
                 Walker walker(*this);
                 for (auto roi = static_cast<std::int32_t>(begin); roi < end; ++roi) {
                   walker.walk(
                       roi, maps_.data<T>(), bins.data<T>(),
                       [](const T* upper, const T* lower, T& bin, const auto& y, const auto& x) {
                         const auto blend = [&](const T* row) {
                           return row[x.low] * x.low_weight + row[x.high] * x.high_weight;
                         };
                         bin += blend(upper) * y.low_weight + blend(lower) * y.high_weight;
                       });
                 }
               });
}

template <class T>
void FewSamples<T>::spread(const MutableTensorView& maps) const {
  Walker walker(*this);
  for (std::int32_t roi = 0; roi < rois_.size(); ++roi) {
    walker.walk(roi, maps.data<T>(), bins_.data<T>(),
                [](T* upper, T* lower, T grad, const auto& y, const auto& x) {
                  const auto add = [&](T* row, T share) {
                    row[x.low] += share * x.low_weight;
                    row[x.high] += share * x.high_weight;
                  };
                  add(upper, grad * y.low_weight);
                  add(lower, grad * y.high_weight);
                });
  }
}

template class FewSamples<float>;
template class FewSamples<double>;

}  // namespace foveal::ops
