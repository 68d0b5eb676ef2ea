#include "ops/deform_conv2d/columns.h"

#include <algorithm>
#include <utility>

#include "core/host_memory.h"
#include "core/parallel.h"
#include "layout/convert.h"

namespace foveal::ops {
namespace {

constexpr std::int64_t kRunPixels = 64;
constexpr double kNanosecondsPerSample = 0.4;

}  // namespace

// A run of pixels, for one tap of the kernel and one offset group at a time.
template <class T>
class ColumnSampler<T>::Worker {
 public:
  explicit Worker(const ColumnSampler& sampler)
      : points(
            sampler.pixels_, kRunPixels, [](std::int64_t /*point*/) { return std::int64_t{0}; },
            sampler.context_),
        sampler_(sampler),
        convolution_(sampler.convolution_) {}

  void start(PixelRange run) {
    run_ = run;
    const DeformConv2dOptions& options = convolution_.options;
    const std::int64_t width = convolution_.offset.size(3);
    std::int64_t y = run.begin / width;
    std::int64_t x = run.begin % width;
    for (std::int64_t i = 0; i < run.count; ++i) {
      top_[i] = static_cast<T>(y * options.stride[0] - options.padding[0]);
      left_[i] = static_cast<T>(x * options.stride[1] - options.padding[1]);
      if (++x == width) x = 0, ++y;
    }
  }

  // Where the run starts in a mask. In an offset it is twice as many planes in.
  std::int64_t plane(std::int64_t group, std::int64_t tap) const {
    return (group * convolution_.taps() + tap) * convolution_.pixels();
  }

  // The position is rounded once, as in torchvision, which decides on which side of a pixel's
  // centre the derivative is taken.
  void place(std::int64_t group, std::int64_t tap) {
    const std::int64_t row = tap / convolution_.weight.size(3);
    const std::int64_t column = tap % convolution_.weight.size(3);
    const auto down = static_cast<T>(row * convolution_.options.dilation[0]);
    const auto across = static_cast<T>(column * convolution_.options.dilation[1]);
    const T* dy = sampler_.offset_ + 2 * plane(group, tap) + run_.begin;
    const T* dx = dy + convolution_.pixels();
    const sampling::PointArrays<T>& a = points.arrays();
    for (std::int64_t i = 0; i < run_.count; ++i) a.y[i] = (top_[i] + down) + dy[i];
    for (std::int64_t i = 0; i < run_.count; ++i) a.x[i] = (left_[i] + across) + dx[i];
    if (sampler_.mask_ == nullptr) {
      std::fill_n(a.factor, run_.count, T{1});
    } else {
      std::copy_n(sampler_.mask_ + plane(group, tap) + run_.begin, run_.count, a.factor);
    }
  }

  // Such a sample is 0 even if it is infinitely far away, or its other coordinate is NaN.
  bool is_outside(std::int64_t i) const {
    const sampling::PointArrays<T>& a = points.arrays();
    return (a.y[i] <= -1) | (a.y[i] >= a.height[i]) | (a.x[i] <= -1) | (a.x[i] >= a.width[i]);
  }

  void make_outside_finite() {
    T* __restrict const x = points.arrays().x;
    T* __restrict const y = points.arrays().y;
    const T width = *points.arrays().width;
    const T height = *points.arrays().height;
    for (std::int64_t i = 0; i < run_.count; ++i) {
      const bool outside = (y[i] <= -1) | (y[i] >= height) | (x[i] <= -1) | (x[i] >= width);
      x[i] = outside ? T{-2} : x[i];
      y[i] = outside ? T{-2} : y[i];
    }
  }

  // Of the columns of `range`: this run's rows for one tap, and the channels from `first` to `end`.
  template <class U>
  sampling::ResultRows<U> rows(U* columns, PixelRange range, std::int64_t tap, std::int64_t first,
                               std::int64_t end) const {
    const std::int64_t length = convolution_.taps() * convolution_.channels();
    return {columns + (run_.begin - range.begin) * length + tap * convolution_.channels() + first,
            length, 1, first, end - first};
  }

  sampling::PointRun<T> points;

 private:
  const ColumnSampler& sampler_;
  const Convolution& convolution_;
  PixelRange run_{};
  T top_[kRunPixels];
  T left_[kRunPixels];
};

template <class T>
ColumnSampler<T>::ColumnSampler(const Convolution& convolution, const Context& context)
    : convolution_(convolution),
      context_(context),
      size_{convolution.input.size(2), convolution.input.size(3)},
      pixels_(make_sums()) {}

template <class T>
sampling::BorderedMaps<T> ColumnSampler<T>::make_sums() const {
  return {convolution_.op, {&size_, 1}, convolution_.channels(), context_};
}

template <class T>
void ColumnSampler<T>::select(std::int64_t image, bool needs_pixels) {
  offset_ = offsets_.select(convolution_.offset, image, context_);
  if (convolution_.mask) mask_ = masks_.select(*convolution_.mask, image, context_);
  if (needs_pixels && std::exchange(loaded_, image) != image) {
    layout::copy_converted(pixels_.view(0), subview(convolution_.input, image).permute({1, 2, 0}),
                           context_);
  }
}

template <class T>
template <class Visit>
void ColumnSampler<T>::for_each_tap(PixelRange range, const Visit& visit) const {
  const auto samples =
      static_cast<double>(kRunPixels * convolution_.taps() * convolution_.channels());
  parallel_tasks(context_, divide_up(range.count, kRunPixels), samples * kNanosecondsPerSample,
                 [&](TaskQueue& queue) {
                   Worker worker(*this);
                   while (const auto task = queue.next()) {
                     const std::int64_t first = *task * kRunPixels;
                     const PixelRange run{range.image, range.begin + first,
                                          std::min(kRunPixels, range.count - first)};
                     worker.start(run);
                     for (std::int64_t group = 0; group < convolution_.offset_groups(); ++group) {
                       for (std::int64_t tap = 0; tap < convolution_.taps(); ++tap) {
                         worker.place(group, tap);
                         visit(worker, run, group, tap);
                       }
                     }
                   }
                 });
}

template <class T>
void ColumnSampler<T>::sample(PixelRange range, T* columns) {
  select(range.image, true);
  const std::int64_t width = convolution_.channels() / convolution_.offset_groups();
  for_each_tap(range, [&](Worker& worker, PixelRange run, std::int64_t group, std::int64_t tap) {
    worker.make_outside_finite();
    worker.points.locate(run.count);
    worker.points.blend(pixels_,
                        worker.rows(columns, range, tap, group * width, (group + 1) * width));
  });
}

template <class T>
void ColumnSampler<T>::differentiate(PixelRange range, const T* gradient, T* grad_offset,
                                     T* grad_mask) {
  select(range.image, true);
  const std::int64_t width = convolution_.channels() / convolution_.offset_groups();
  for_each_tap(range, [&](Worker& worker, PixelRange run, std::int64_t group, std::int64_t tap) {
    worker.points.locate(run.count);
    worker.points.differentiate(
        pixels_, worker.rows(gradient, range, tap, group * width, (group + 1) * width));
    const sampling::PointArrays<T>& points = worker.points.arrays();
    if (grad_offset != nullptr) {
      T* const by_y = grad_offset + 2 * worker.plane(group, tap) + run.begin;
      std::copy_n(points.by_y, run.count, by_y);
      std::copy_n(points.by_x, run.count, by_y + convolution_.pixels());
    }
    if (grad_mask != nullptr) {
      T* const by_factor = grad_mask + worker.plane(group, tap) + run.begin;
      for (std::int64_t i = 0; i < run.count; ++i)
        by_factor[i] = worker.is_outside(i) ? 0 : points.by_factor[i];
    }
  });
}

// Any pixel may get terms from any run, so threads share out the channels, a cache line at a time.
template <class T>
void ColumnSampler<T>::scatter(PixelRange range, const T* gradient,
                               const sampling::BorderedMaps<T>& sums) {
  select(range.image, false);
  const std::int64_t channels = convolution_.channels();
  const std::int64_t width = channels / convolution_.offset_groups();
  constexpr std::int64_t kLine = kCacheLineBytes / sizeof(T);
  const std::int64_t share = round_up(divide_up(channels, context_.executor->concurrency()), kLine);
  const auto samples = static_cast<double>(range.count * convolution_.taps() * share);
  parallel_tasks(context_, divide_up(channels, share), samples * kNanosecondsPerSample,
                 [&](TaskQueue& queue) {
                   Worker worker(*this);
                   while (const auto task = queue.next()) {
                     const std::int64_t begin = *task * share;
                     const std::int64_t end = std::min(begin + share, channels);
                     for (std::int64_t first = 0; first < range.count; first += kRunPixels) {
                       const std::int64_t count = std::min(kRunPixels, range.count - first);
                       worker.start({range.image, range.begin + first, count});
                       for (std::int64_t group = begin / width; group * width < end; ++group) {
                         for (std::int64_t tap = 0; tap < convolution_.taps(); ++tap) {
                           worker.place(group, tap);
                           worker.points.locate(count);
                           worker.points.scatter(
                               worker.rows(gradient, range, tap, std::max(begin, group * width),
                                           std::min(end, (group + 1) * width)),
                               sums);
                         }
                       }
                     }
                   }
                 });
}

template class ColumnSampler<float>;
template class ColumnSampler<double>;

}  // namespace foveal::ops
