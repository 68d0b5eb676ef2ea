// The order in which a run's pixels are added to the input's gradient.

#if defined(FOVEAL_SAMPLING_SCATTER_ORDER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_SAMPLING_SCATTER_ORDER_INL_H_
#undef FOVEAL_SAMPLING_SCATTER_ORDER_INL_H_
#else
#define FOVEAL_SAMPLING_SCATTER_ORDER_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <span>

#include "sampling/cpu/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::sampling::HWY_NAMESPACE {

// Neighbours add to the same memory and would wait for each other's stores, so the order keeps them
// apart. It depends on the positions alone, and not on the lattice's band or strides.
template <class W>
class ScatterOrder {
 public:
  // With `finds_adjacent`, which is for 2-D, vectors whose windows follow each other along a row
  // are set apart.
  HWY_INLINE ScatterOrder(const Windows<W>& windows, bool finds_adjacent) {
    sort_vectors(windows, finds_adjacent);
    if (windows.interior.size() == kVectors && apart_.size() == kVectors) {
      pixels_ = kWholeRun;
      return;
    }
    const auto is_wanted = [&windows, count = windows.count](int i) {
      return (i < count) & (windows.offset[i] != kOutsideOffset);
    };
    pixels_ = {kept_, interleave({apart_.begin(), apart_.end()}, kept_, is_wanted)};
  }
  ScatterOrder(const ScatterOrder&) = delete;

  // First come these vectors, every other one before the rest, each from its first pixel to its
  // last.
  template <class Body>
  HWY_INLINE void for_each_adjacent(const Body& body) const {
    for (int parity = 0; parity < 2; ++parity) {
      for (int k = parity; k < adjacent_.size(); k += 2) body(adjacent_.begin()[k]);
    }
  }
  // Then the pixels of the other vectors that have a tap inside.
  const VectorList& other_vectors() const { return apart_; }
  std::span<const std::uint8_t> other_pixels() const { return pixels_; }

 private:
  static constexpr int kVectors = kRunPixels / kLanes<W>;
  static_assert(kRunPixels <= 256);

  HWY_INLINE void sort_vectors(const Windows<W>& windows, bool finds_adjacent) {
    const IndexTag<W> d;
    VectorList::Appender adjacent(adjacent_);
    VectorList::Appender apart(apart_);
    for (int i = 0; i < windows.count; i += kLanes<W>) {
      bool is_adjacent = false;
      if (finds_adjacent) {
        const std::int32_t* x = windows.first[0] + i;
        const std::int32_t* y = windows.first[1] + i;
        const auto images = in_own_image(hn::Zero(d), windows.image_offsets, i);
        const auto differences = ((hn::Load(d, x) - hn::Iota(d, 0)) ^ hn::Set(d, *x)) |
                                 (hn::Load(d, y) ^ hn::Set(d, *y)) |
                                 (images ^ hn::Set(d, hn::GetLane(images)));
        is_adjacent = (i + kLanes<W> <= windows.count) & hn::AllTrue(d, differences == hn::Zero(d));
      }
      adjacent.add_if(is_adjacent, i);
      apart.add_if(!is_adjacent, i);
    }
  }

  // In each block of 64 pixels, every fourth one comes first. Returns how many it wrote.
  template <class IsWanted>
  static constexpr std::size_t interleave(std::span<const std::int16_t> vectors, std::uint8_t* out,
                                          const IsWanted& is_wanted) {
    constexpr std::size_t kBlock = 64 / kLanes<W>;
    std::size_t count = 0;
    for (std::size_t block = 0; block < vectors.size(); block += kBlock) {
      for (int phase = 0; phase < std::min(4, kLanes<W>); ++phase) {
        for (const int first : vectors.subspan(block, std::min(kBlock, vectors.size() - block))) {
          for (int lane = 0; lane < kLanes<W>; lane += 4) {
            out[count] = static_cast<std::uint8_t>(first + lane + phase);
            count += static_cast<std::size_t>(is_wanted(first + lane + phase));
          }
        }
      }
    }
    return count;
  }

  static constexpr auto kWholeRun = [] {
    std::array<std::int16_t, kVectors> vectors{};
    for (int k = 0; k < kVectors; ++k) vectors[k] = static_cast<std::int16_t>(k * kLanes<W>);
    std::array<std::uint8_t, kRunPixels> order{};
    interleave(vectors, order.data(), [](int /*pixel*/) { return true; });
    return order;
  }();

  VectorList adjacent_, apart_;
  std::uint8_t kept_[kRunPixels];
  std::span<const std::uint8_t> pixels_;
};

}  // namespace foveal::sampling::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
