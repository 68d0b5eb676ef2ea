#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/host_memory.h"
#include "core/prefetch.h"
#include "sampling/axis.h"
#include "sampling/plan.h"
#include "sampling/transform.h"
#include "simd/width.h"

// The vector kernels. A run of output pixels is located once, which gives each pixel's window of
// taps; then one of the other kernels does that run for some channels. Axes are in the order
// (x, y, z), strides count elements, and W is the type that is blended: float or double.
namespace foveal::sampling {

inline constexpr int kRunPixels = 256;
inline constexpr int kMaxLanes = simd::kDefaultLanes<float>;

constexpr int window_taps(int taps, int dims) {
  return dims == 0 ? 1 : taps * window_taps(taps, dims - 1);
}

// Where the pixels of one channel lie. Offsets fit 32 bits.
struct Lattice {
  Axis<double> axes[3];
  Axis<float> float_axes[3];
  std::int32_t stride[3];
  // Only the pixels from `begin` up to `end` take part, and offsets count from the first of them.
  // Only the outermost axis may begin past 0.
  std::int32_t begin[3];
  std::int32_t end[3];
  // A window counts as interior only with this many more pixels to its right.
  std::int32_t overread = 0;
};

// In place of the offset of a window that has some taps outside the lattice, or all of them.
inline constexpr std::int32_t kEdgeOffset = std::numeric_limits<std::int32_t>::min() + 1;
inline constexpr std::int32_t kOutsideOffset = std::numeric_limits<std::int32_t>::min();

// Vectors of a run, each known by its first pixel.
class VectorList {
 public:
  // Adds to a list, whose size is right again once this is gone. It keeps its place in a register.
  class Appender {
   public:
    explicit Appender(VectorList& list) : list_(list), size_(list.size_) {}
    Appender(const Appender&) = delete;
    ~Appender() { list_.size_ = static_cast<int>(size_); }

    // Without a branch, which scattered positions would make unpredictable.
    void add_if(bool condition, std::ptrdiff_t pixel) {
      list_.pixels_[size_] = static_cast<std::int16_t>(pixel);
      size_ += static_cast<std::ptrdiff_t>(condition);
    }

   private:
    VectorList& list_;
    std::ptrdiff_t size_;
  };

  void clear() { size_ = 0; }
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const std::int16_t* begin() const { return pixels_; }
  const std::int16_t* end() const { return pixels_ + size_; }

 private:
  std::int16_t pixels_[kRunPixels / 2 + 1];
  int size_ = 0;
};

// One value for each pixel of a run. Whole vectors may be read and written from any pixel.
template <class T>
using RunOf = T[kRunPixels + 2 * kMaxLanes];

// Indices along one axis, from `begin` up to `end`.
struct Reach {
  std::int64_t begin = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();
};

template <class W>
struct Windows {
  alignas(64) RunOf<std::int32_t> offset;  // Of the first tap.
  RunOf<std::int32_t> first[3];            // Its index before any folding.
  // For a single tap, and in a linear edge vector: the offset again, or in place of a mark that of
  // a window which can be read. A linear one is the nearest.
  RunOf<std::int32_t> readable;
  RunOf<W> weight[3][4];
  // For the coordinates' gradient: the cubic weights' derivatives by the position, and the
  // position's by the coordinate.
  RunOf<W> derivative[3][4];
  RunOf<W> scale[3];
  // A last vector that is not full is always an edge. Single taps are located without `outside`.
  VectorList interior, edge, outside;
  int count;
  Reach reach;  // Of the taps inside the image, at least, along the outermost axis.
  // If the run spans several images, where each pixel's own begins, which the offsets include. Else
  // it is null. Only the kernels whose lanes are pixels take such a run.
  const std::int32_t* image_offsets;

  void clear_lists() {
    interior.clear();
    edge.clear();
    outside.clear();
  }
  bool all_outside() const { return interior.empty() && edge.empty(); }
};

// The offsets along each axis of one window's taps, with kOutsideOffset for those outside.
template <int kTaps, int kDims>
struct TapOffsets {
  std::int32_t along[kDims][kTaps];

  template <class W>
  TapOffsets(const Windows<W>& windows, const Lattice& lattice, std::ptrdiff_t pixel) {
    std::int32_t start = windows.image_offsets != nullptr ? windows.image_offsets[pixel] : 0;
    for (int axis = 0; axis < kDims; ++axis) {
      const bool folds = kTaps == 4 && lattice.axes[axis].padding != Padding::kZeros;
      for (int k = 0; k < kTaps; ++k) {
        std::int32_t index = windows.first[axis][pixel] + k;
        if (folds) index = static_cast<std::int32_t>(fold_tap(index, lattice.axes[axis]));
        const bool inside = index >= lattice.begin[axis] && index < lattice.end[axis];
        along[axis][k] =
            inside ? start + (index - lattice.begin[axis]) * lattice.stride[axis] : kOutsideOffset;
      }
      start = 0;
    }
  }
};

// The coordinates of one image.
struct Source {
  Sampler sampler;
  std::int64_t width, height;  // Of the output.
  Transform transform;
  // A grid or flow in float32 or float64. Either a pixel's coordinates are adjacent, or they are
  // `axis_stride` apart and the pixels are.
  const void* field;
  bool interleaved;
  std::int64_t axis_stride;
  std::int64_t readable_pixels;  // Those of later images too, if they follow without a gap.
  std::int64_t pixels_ahead;     // From a run to one that comes soon.
  bool with_derivatives;
};

// Locates the `count` output pixels from `begin`, in C order.
template <class W>
using LocateKernel = void (*)(const Source&, const Lattice&, std::int64_t begin, int count,
                              Windows<W>&);
template <class W>
LocateKernel<W> locate_kernel(int taps, int dims, bool in_float64);

// Makes located windows those of another lattice over the same image.
template <class W>
void confine_windows(const Lattice& lattice, int taps, int dims, Windows<W>& windows);

// Memory that is needed after a run, and fetched bit by bit during it so that neither waits. It is
// as many pixels as the run has, either whole or in planes.
struct Sweep {
  const void* from = nullptr;
  std::ptrdiff_t pixel_bytes = 0;
  std::ptrdiff_t plane_bytes = 0;
  int last_plane = 0;  // One less than a power of two.

  const void* line_of(std::ptrdiff_t i) const {
    return address_past(from, (i & last_plane) * plane_bytes + (i & ~last_plane) * pixel_bytes);
  }
};

// Some channels of a run, read from `from` and written or added to `to`. One of the two is the
// lattice, and the other holds the run's pixels.
struct Transfer {
  const void* from;
  void* to;
  std::int64_t channels;
  std::int64_t lattice_channel_stride;
  std::int64_t run_channel_stride;
  std::int64_t run_pixel_stride;
  double fill;
  std::array<std::byte, simd::kDefaultVectorBytes> fill_bytes;  // The fill as an element, repeated.
  // Bytes from a place in the lattice, and in the run, to one that is needed soon.
  std::ptrdiff_t ahead;
  std::ptrdiff_t run_ahead;
  bool non_temporal;  // Each pixel fills whole cache lines, which may be written past the caches.
  Sweep sweep;        // For the kernels whose lanes are channels.
};

template <class W>
using TransferKernel = void (*)(const Windows<W>&, const Lattice&, const Transfer&);

// Lanes are pixels. The input has any strides, and the run's pixel stride is 1.
template <class W>
TransferKernel<W> planar_kernel(DType dtype, int taps, int dims);
// The same for a 2-D input whose rows hold pixels of `channels` channels without gaps. It needs an
// overread of 1, and also takes a run of such pixels. Null if there is none for so many channels.
template <class W>
TransferKernel<W> interleaved_kernel(DType dtype, int taps, std::int64_t channels);
// Lanes are channels, of which there are at least kMaxLanes. Both channel strides are 1.
template <class W>
TransferKernel<W> packed_kernel(DType dtype, int taps, int dims);

// Copies elements of `bytes` bytes. The run's pixel stride is 1.
TransferKernel<float> nearest_planar_kernel(std::int64_t bytes);
// That for 4 bytes, where lanes are pixels.
TransferKernel<float> nearest_words_kernel();
// Copies pixels of `channels` such elements. Both channel strides are 1.
TransferKernel<float> nearest_packed_kernel(std::int64_t bytes, std::int64_t channels);

// The backward kernels take either planes, in which the run's pixels are adjacent, or, if `packed`,
// aligned pixels without gaps whose channels are a multiple of kMaxLanes.

// Adds the run's gradients, weighted, to the lattice, in an order that is fixed.
template <class W>
TransferKernel<W> scatter_kernel(int taps, int dims, bool packed);

// The gradient by each pixel's coordinates, summed over some channels.
template <class W>
struct Differentiation {
  const W* input;
  std::int64_t input_channel_stride;
  const W* grad_output;
  std::int64_t grad_channel_stride;
  std::int64_t channels;
  W fill;
  W* to;                                      // As in a grid.
  std::ptrdiff_t ahead, run_ahead, to_ahead;  // As in Transfer,
  Sweep sweep;                                // and so is this.
};

template <class W>
using DifferentiateKernel = void (*)(const Windows<W>&, const Lattice&, const Differentiation<W>&);
template <class W>
DifferentiateKernel<W> differentiate_kernel(int taps, int dims, bool packed);

}  // namespace foveal::sampling
