#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/views.h"
#include "sampling/cpu/kernels/kernels.h"

// How the CPU's passes walk an image: in groups of channels, tiles of pixels and runs. The images
// are [N, C, D, H, W] views, as in the plans.
namespace foveal::sampling {

inline std::int64_t pixel_count(const TensorView& image) {
  return image.size(2) * image.size(3) * image.size(4);
}

// An image is a stack of layers: rows in 2-D, slices in 3-D. This is their axis.
inline int layer_axis(const Sampler& sampler) { return 5 - sampler.dims; }

// So large a result would not stay in the caches anyway.
inline bool suits_non_temporal_stores(const TensorView& result) {
  return result.byte_count() >= 8 << 20;
}

template <class View>
View channels_of(const View& image, std::int64_t n, std::int64_t first, std::int64_t count) {
  return narrow(narrow(image, 0, n, n + 1), 1, first, first + count);
}

// In bytes.
inline std::int64_t plane_offset(const TensorView& image, std::int64_t n, std::int64_t channel) {
  return n * image.byte_strides()[0] + channel * image.byte_strides()[1];
}

// The byte stride from pixel to pixel in C order, if one stride does for the three axes from
// `axis`.
std::optional<std::int64_t> pixel_stride(const TensorView& view, int axis = 2);

// The elements between the two pixels of a channel that lie furthest apart.
std::int64_t pixel_span(const TensorView& image);

// Whether the vector kernels' 32-bit offsets and float positions can address these pixels.
bool fits_lanes(const Sampler& sampler, const TensorView& image, const TensorView& output);

// The whole of an aligned image that fits_lanes.
Lattice lattice_of(const TensorView& image, const Sampler& sampler);

inline bool blends_doubles(const Sampler& sampler, const TensorView& image) {
  return image.dtype() == DType::kFloat64 && sampler.mode != SampleMode::kNearest;
}

// The forward kernel that takes an input of any strides.
template <class W>
TransferKernel<W> kernel_for_planes(const Sampler& sampler, DType dtype) {
  if constexpr (std::is_same_v<W, float>) {
    if (sampler.mode == SampleMode::kNearest) return nearest_planar_kernel(size_of(dtype));
  }
  return planar_kernel<W>(dtype, tap_count(sampler.mode), sampler.dims);
}

void set_fill(double fill, DType dtype, Transfer& transfer);

// The view itself if it has 32 or 64 bits and is aligned, else a C-contiguous copy that is.
Tensor widened(const TensorView& view, const Context& context);
// Between float32 and a 16-bit float type. Both views have no gaps, and one order in memory.
void convert_dense(const TensorView& from, const MutableTensorView& to, const Context& context);

// Bytes from a window to one that a later run is likely to read: a few layers further on.
inline std::ptrdiff_t bytes_ahead(const Lattice& lattice, int dims, std::int64_t element_bytes) {
  return 6 * std::int64_t{lattice.stride[dims - 1]} * element_bytes;
}

// Consecutive channels in groups of `size`. A remainder below `least` joins the last group.
class Groups {
 public:
  Groups(std::int64_t channels, std::int64_t size, std::int64_t least = 1)
      : channels_(channels),
        size_(size),
        count_(std::max<std::int64_t>(1, divide_up(channels - least + 1, size))) {}

  std::int64_t count() const { return count_; }
  std::int64_t begin(std::int64_t group) const { return group * size_; }
  std::int64_t end(std::int64_t group) const {
    return group + 1 == count_ ? channels_ : (group + 1) * size_;
  }
  std::int64_t width(std::int64_t group) const { return end(group) - begin(group); }
  std::int64_t max_width() const { return std::max(width(0), width(count_ - 1)); }

 private:
  std::int64_t channels_;
  std::int64_t size_;
  std::int64_t count_;
};

// For the kernels that read plane after plane. More planes at once would evict each other's rows
// before the next run needs them again.
inline Groups plane_groups(std::int64_t channels, std::int64_t pixels) {
  return {channels, pixels <= kRunPixels ? 256 : 8};
}

// A rough cost, which decides how many threads to start.
inline double nanoseconds_per_pixel(const Sampler& sampler, std::int64_t channels) {
  const int taps = window_taps(tap_count(sampler.mode), sampler.dims);
  return 1 + 0.15 * static_cast<double>(channels) * taps;
}

// `rows` stretches of `length` pixels, `pitch` apart in C order.
struct OutputTile {
  std::int64_t begin;
  std::int64_t rows;
  std::int64_t length;
  std::int64_t pitch;

  // Calls body(pixel, count, index): `index` is the run's place among the tile's own pixels.
  template <class Body>
  void for_each_run(const Body& body, std::int64_t most = kRunPixels) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t x = 0; x < length; x += most) {
        const auto count = static_cast<int>(std::min(most, length - x));
        body(begin + row * pitch + x, count, row * length + x);
      }
    }
  }
};

// Splits an output into tiles of at most `pixels` pixels, which is a multiple of kMaxLanes. Those
// of a wide image are blocks, whose part of the input stays in cache even under a rotation.
class Tiling {
 public:
  Tiling(const TensorView& output, std::int64_t pixels);

  std::int64_t count() const { return count_; }
  std::int64_t max_pixels() const { return rows_ * length_; }
  // From a run to the next one.
  std::int64_t pixels_ahead() const { return rows_ > 1 ? width_ : kRunPixels; }
  OutputTile operator[](std::int64_t index) const;

 private:
  // A narrow image counts as one long row.
  std::int64_t width_, height_;
  std::int64_t length_, rows_;
  std::int64_t across_, count_;
};

// A plan's coordinates, in a form that the locate kernels read.
class Sources {
 public:
  Sources(const Sampler& sampler, const TensorView& coordinates, const TensorView& output,
          const Context& context);

  bool in_float64() const {
    return common_.sampler.has_matrix() || coordinates_.dtype() == DType::kFloat64;
  }
  // What all images share. select_image makes it one image's.
  const Source& common() const { return common_; }
  void select_image(std::int64_t n, Source& source) const;

 private:
  Tensor coordinates_;
  Source common_;
  std::int64_t adjoining_pixels_ = 0;  // An image's, if the field has no gaps.
};

// Runs `count` steps on the threads. Each has a make_worker() of its own for run_step(worker,
// step). A thread's steps are mostly consecutive, so that it finds in its own cache what it
// prefetched.
template <class MakeWorker, class RunStep>
void run_steps(const Context& context, std::int64_t count, double nanoseconds_per_step,
               const MakeWorker& make_worker, const RunStep& run_step) {
  const std::int64_t length = divide_up(count, std::int64_t{4} * context.executor->concurrency());
  const double nanoseconds = nanoseconds_per_step * static_cast<double>(length);
  parallel_tasks(context, divide_up(count, length), nanoseconds, [&](TaskQueue& queue) {
    auto worker = make_worker();
    while (const auto task = queue.next()) {
      const std::int64_t end = std::min(count, (*task + 1) * length);
      for (std::int64_t step = *task * length; step < end; ++step) run_step(worker, step);
    }
  });
}

// One worker's windows.
template <class W>
class Locator {
 public:
  Locator(const Sources& sources, const Sampler& sampler, bool with_derivatives,
          std::int64_t pixels_ahead, const Context& context)
      : sources_(sources),
        kernel_(locate_kernel<W>(tap_count(sampler.mode), sampler.dims, sources.in_float64())),
        windows_(context, 1),
        source_(sources.common()) {
    source_.with_derivatives = with_derivatives;
    source_.pixels_ahead = pixels_ahead;
  }

  const Source& select_image(std::int64_t n) {
    if (std::exchange(image_, n) != n) sources_.select_image(n, source_);
    return source_;
  }

  Windows<W>& locate(const Lattice& lattice, std::int64_t pixel, int count,
                     const std::int32_t* image_offsets = nullptr) {
    windows_[0].image_offsets = image_offsets;
    kernel_(source_, lattice, pixel, count, windows_[0]);
    return windows_[0];
  }

 private:
  const Sources& sources_;
  LocateKernel<W> kernel_;
  Scratch<Windows<W>> windows_;
  std::int64_t image_ = -1;
  Source source_;
};

}  // namespace foveal::sampling
