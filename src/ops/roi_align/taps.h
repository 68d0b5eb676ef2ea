#pragma once

#include <cstdint>
#include <vector>

#include "ops/roi_align/plan.h"
#include "roi/channel_blocks.h"
#include "roi/roi_list.h"

// A bin's samples form a grid and each is bilinear, so the bin is a weighted sum over rows of
// weighted sums over columns. Samples that share a pixel along an axis share one tap.
namespace foveal::ops {

template <class T>
struct Tap {
  std::int32_t pixel;
  T weight;
};

template <class T>
struct AxisTaps {
  roi::IndexRange bins;  // The others have no sample in the image, and are 0.
  std::int32_t per_bin;
  const Tap<T>* taps;      // For each of `bins` in turn.
  roi::IndexRange pixels;  // All that the taps name.
};

template <class T>
struct RoiTaps {
  AxisTaps<T> y;
  AxisTaps<T> x;
};

template <class T>
class AlignGeometry {
 public:
  // `maps` is the input or its gradient, and `bins` the result or its gradient.
  AlignGeometry(const roi::RoiList<T>& rois, const TensorView& maps, const TensorView& bins,
                const RoiAlignSampling& sampling, const Context& context);

  std::span<roi::Footprint> footprints() const { return footprints_.span(); }

  // Works out the taps now, for passes that come back to each RoI. It leaves out those for which a
  // table no larger than the tensors has no room.
  void tabulate();

  // One worker's access to the taps.
  class Cursor {
   public:
    explicit Cursor(const AlignGeometry& geometry) : geometry_(geometry) {}

    // They stay valid until the next call.
    const RoiTaps<T>& taps(std::int32_t roi) {
      if (roi < std::ssize(geometry_.tabulated_) && geometry_.tabulated_[roi].y.taps != nullptr) {
        return geometry_.tabulated_[roi];
      }
      if (roi != roi_) compute(roi);
      return current_;
    }

   private:
    friend AlignGeometry;

    void compute(std::int32_t roi);
    AxisTaps<T> compute_axis(const roi::AlignAxis<T>& axis, std::int32_t bins, std::int32_t size,
                             std::vector<Tap<T>>& taps);

    const AlignGeometry& geometry_;
    std::int32_t roi_ = -1;
    RoiTaps<T> current_{};
    std::vector<Tap<T>> y_taps_;
    std::vector<Tap<T>> x_taps_;
    std::vector<Tap<double>> merged_;
    std::vector<std::size_t> bin_starts_;
  };

 private:
  roi::AlignAxis<T> down(const boxes::Box<T>& box) const {
    return {box.y1, box.y2, bins_down_, sampling_.sampling_ratio, sampling_.aligned};
  }
  roi::AlignAxis<T> across(const boxes::Box<T>& box) const {
    return {box.x1, box.x2, bins_across_, sampling_.sampling_ratio, sampling_.aligned};
  }

  const Context& context_;
  const roi::RoiList<T>& rois_;
  RoiAlignSampling sampling_;
  std::int32_t height_;
  std::int32_t width_;
  std::int32_t bins_down_;
  std::int32_t bins_across_;
  Scratch<roi::Footprint> footprints_;
  std::int64_t table_size_;
  Scratch<Tap<T>> table_;
  std::vector<RoiTaps<T>> tabulated_;
};

}  // namespace foveal::ops
