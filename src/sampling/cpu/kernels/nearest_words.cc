// Nearest on planes of 32-bit elements, with one output pixel in each lane.

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampling/cpu/kernels/nearest_words.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sampling/cpu/kernels/edges-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// Nearest only moves bits, so floats carry any elements of their size.
void copy_words(const Windows<float>& windows, const Lattice& /*lattice*/, const Transfer& given) {
  const Tag<float> d;
  const Transfer transfer = given;  // The stores cannot change this copy.
  const auto fill = broadcast<float, float>(transfer.fill_bytes.data());
  const auto for_each_plane = [&](std::int64_t first, int i, const auto& body) FOVEAL_LAMBDA {
    const std::int64_t end = std::min(first + kPlanesPerVector, transfer.channels);
#pragma GCC unroll 1
    for (std::int64_t c = first; c < end; ++c) {
      body(static_cast<const float*>(transfer.from) + c * transfer.lattice_channel_stride,
           static_cast<float*>(transfer.to) + c * transfer.run_channel_stride + i);
    }
  };
  for (std::int64_t first = 0; first < transfer.channels; first += kPlanesPerVector) {
    const auto copy = [&](int i, const auto& offsets) FOVEAL_LAMBDA {
      for_each_plane(first, i, [&](const float* plane, float* out) FOVEAL_LAMBDA {
        offsets.prefetch_past(plane, transfer.ahead);
        prefetch<kSecondLevelCache>(out, transfer.run_ahead);
        hn::StoreU(gather_row<1, true>(plane, offsets, 1)[0], d, out);
      });
    };
    for_each_interior<true>(windows, copy, transfer.channels > 1);
    for (const int i : windows.edge) {
      const auto outside = outside_lanes(windows, i);
      const LaneOffsets<float> offsets(windows.readable + i);
      for_each_plane(first, i, [&](const float* plane, float* out) FOVEAL_LAMBDA {
        const auto words = gather_row<1, true>(plane, offsets, 1)[0];
        store_first(hn::IfThenElse(outside, fill, words), d, out, windows.count - i);
      });
    }
  }
}

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::sampling {

TransferKernel<float> nearest_words_kernel() { return FOVEAL_DISPATCH(copy_words); }

}  // namespace foveal::sampling
#endif
