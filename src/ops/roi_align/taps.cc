#include "ops/roi_align/taps.h"

#include <algorithm>

namespace foveal::ops {
namespace {

template <class T>
roi::IndexRange touched_pixels(const roi::AlignAxis<T>& axis, std::int32_t bins,
                               std::int32_t size) {
  if (axis.samples == 0) return {0, 0};
  const T first = axis.position(0, 0);
  const T last = axis.position(bins - 1, axis.samples - 1);
  const auto [low, high] = std::minmax(first, last);
  if (high < -1 || low > static_cast<T>(size)) return {0, 0};
  return {roi::sample_taps(low, size).low, roi::sample_taps(high, size).high + 1};
}

// A close bound on an axis's taps, except for bins that reach far outside the image.
template <class T>
double expected_taps(const roi::AlignAxis<T>& axis, std::int32_t bins, roi::IndexRange pixels) {
  const double apart = 2.0 * axis.samples * bins;
  return std::min(apart, pixels.size() + 2.0 * bins);
}

// Pixels come in ascending order, give or take one.
void add_weight(std::vector<Tap<double>>& taps, std::size_t bin_start, std::int32_t pixel,
                double weight) {
  for (std::size_t i = taps.size(); i > bin_start && taps[i - 1].pixel >= pixel; --i) {
    if (taps[i - 1].pixel == pixel) {
      taps[i - 1].weight += weight;
      return;
    }
  }
  taps.push_back({pixel, weight});
}

}  // namespace

template <class T>
AlignGeometry<T>::AlignGeometry(const roi::RoiList<T>& rois, const TensorView& maps,
                                const TensorView& bins, const RoiAlignSampling& sampling,
                                const Context& context)
    : context_(context),
      rois_(rois),
      sampling_(sampling),
      height_(static_cast<std::int32_t>(maps.size(2))),
      width_(static_cast<std::int32_t>(maps.size(3))),
      bins_down_(static_cast<std::int32_t>(bins.size(2))),
      bins_across_(static_cast<std::int32_t>(bins.size(3))),
      footprints_(context, rois_.size()) {
  double taps = 0;
  for (std::int32_t roi = 0; roi < rois_.size(); ++roi) {
    const roi::AlignAxis<T> y = down(rois_.box(roi));
    const roi::AlignAxis<T> x = across(rois_.box(roi));
    roi::IndexRange rows = touched_pixels(y, bins_down_, height_);
    roi::IndexRange columns = touched_pixels(x, bins_across_, width_);
    if (rows.empty() || columns.empty()) rows = columns = {0, 0};
    const double y_taps = expected_taps(y, bins_down_, rows);
    const double x_taps = expected_taps(x, bins_across_, columns);
    footprints_[roi] = {roi, rois_.image(roi), rows, columns, y_taps * x_taps};
    taps += y_taps + x_taps;
  }
  const double room =
      (static_cast<double>(maps.byte_count()) + static_cast<double>(bins.byte_count())) /
      sizeof(Tap<T>);
  table_size_ = static_cast<std::int64_t>(std::min(1.5 * taps, room));
}

template <class T>
void AlignGeometry<T>::tabulate() {
  table_ = Scratch<Tap<T>>(context_, table_size_);
  tabulated_.resize(rois_.size());
  Cursor cursor(*this);
  Tap<T>* next = table_.data();
  for (const roi::Footprint& footprint : footprints_) {
    cursor.compute(footprint.roi);
    if (std::ssize(cursor.y_taps_) + std::ssize(cursor.x_taps_) > table_.end() - next) return;
    RoiTaps<T>& taps = tabulated_[footprint.roi] = cursor.current_;
    taps.y.taps =
        std::exchange(next, std::copy(cursor.y_taps_.begin(), cursor.y_taps_.end(), next));
    taps.x.taps =
        std::exchange(next, std::copy(cursor.x_taps_.begin(), cursor.x_taps_.end(), next));
  }
}

template <class T>
void AlignGeometry<T>::Cursor::compute(std::int32_t roi) {
  const AlignGeometry& g = geometry_;
  const boxes::Box<T> box = g.rois_.box(roi);
  roi_ = roi;
  current_ = {compute_axis(g.down(box), g.bins_down_, g.height_, y_taps_),
              compute_axis(g.across(box), g.bins_across_, g.width_, x_taps_)};
  if (current_.y.bins.empty() || current_.x.bins.empty())
    current_.y.bins = current_.x.bins = {0, 0};
}

template <class T>
AxisTaps<T> AlignGeometry<T>::Cursor::compute_axis(const roi::AlignAxis<T>& axis, std::int32_t bins,
                                                   std::int32_t size, std::vector<Tap<T>>& taps) {
  merged_.clear();
  bin_starts_.assign(1, 0);
  roi::IndexRange visible{0, 0};
  std::size_t per_bin = 0;
  for (std::int32_t bin = 0; bin < bins; ++bin) {
    const std::size_t start = merged_.size();
    const roi::IndexRange samples = axis.samples_to_visit(bin, size);
    for (std::int32_t i = 0; i < samples.size(); ++i) {
      const T position =
          axis.position(bin, axis.bin_size < 0 ? samples.end - 1 - i : samples.begin + i);
      if (!roi::is_visible(position, size)) continue;
      const roi::SampleTaps<T> sample = roi::sample_taps(position, size);
      add_weight(merged_, start, sample.low, 1.0 - sample.high_weight);
      add_weight(merged_, start, sample.high, sample.high_weight);
    }
    bin_starts_.push_back(merged_.size());
    if (merged_.size() == start) continue;
    visible = {visible.empty() ? bin : visible.begin, bin + 1};
    per_bin = std::max(per_bin, merged_.size() - start);
  }

  // Every bin gets as many taps as the longest, which keeps the kernels' loops predictable. The
  // last tap is split to fill the rest, since a weight of 0 would turn an infinite pixel into NaN.
  taps.resize(visible.size() * per_bin);
  Tap<T>* next = taps.data();
  const double mean = 1.0 / std::max(axis.samples, 1);
  for (std::int32_t bin = visible.begin; bin < visible.end; ++bin, next += per_bin) {
    const std::size_t count = bin_starts_[bin + 1] - bin_starts_[bin];
    const Tap<double>* source = merged_.data() + bin_starts_[bin];
    const std::size_t whole = count > 0 ? count - 1 : 0;
    for (std::size_t i = 0; i < whole; ++i)
      next[i] = {source[i].pixel, static_cast<T>(source[i].weight * mean)};
    // Only rounding can leave a bin empty between two that are not.
    const Tap<double> last = count > 0 ? source[whole] : Tap<double>{merged_[0].pixel, 0};
    const double share = last.weight * mean / static_cast<double>(per_bin - whole);
    std::fill(next + whole, next + per_bin, Tap<T>{last.pixel, static_cast<T>(share)});
  }
  roi::IndexRange pixels{size, 0};
  for (const Tap<double>& tap : merged_) {
    pixels = {std::min(pixels.begin, tap.pixel), std::max(pixels.end, tap.pixel + 1)};
  }
  return {visible, static_cast<std::int32_t>(per_bin), taps.data(), pixels};
}

template class AlignGeometry<float>;
template class AlignGeometry<double>;

}  // namespace foveal::ops
