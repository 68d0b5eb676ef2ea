#include "image/separable.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/real.h"
#include "core/scratch.h"
#include "simd/convert.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/separable.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <int kVectors, class D, class T>
HWY_INLINE void sum_vectors(D d, const T* const* rows, std::span<const T> weights, std::int64_t i,
                            T* to) {
  constexpr std::int64_t kLanes = hn::MaxLanes(D());
  hn::Vec<D> sums[kVectors];
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = hn::LoadU(d, rows[0] + i + v * kLanes) * hn::Set(d, weights[0]);
  }
  for (std::size_t tap = 1; tap < weights.size(); ++tap) {
    const T* row = rows[tap] + i;
    const auto weight = hn::Set(d, weights[tap]);
    // Not fused, so that every target rounds alike. The loads set the pace anyway.
    for (int v = 0; v < kVectors; ++v) sums[v] += hn::LoadU(d, row + v * kLanes) * weight;
  }
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, to + i + v * kLanes);
}

// to[i] is the sum of rows[tap][i] * weights[tap].
template <class T>
void weighted_sum(const T* const* rows, std::span<const T> weights, std::int64_t count, T* to) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  std::int64_t i = 0;
  for (; i + 8 * kLanes <= count; i += 8 * kLanes) sum_vectors<8>(d, rows, weights, i, to);
  // The last step of each size may overlap the one before it.
  for (; count >= 4 * kLanes && i < count; i += 4 * kLanes) {
    sum_vectors<4>(d, rows, weights, std::min(i, count - 4 * kLanes), to);
  }
  for (; count >= kLanes && i < count; i += kLanes) {
    sum_vectors<1>(d, rows, weights, std::min(i, count - kLanes), to);
  }
  for (; i < count; ++i) sum_vectors<1>(hn::CappedTag<T, 1>(), rows, weights, i, to);
}

}  // namespace
}  // namespace foveal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::image {
namespace {

std::int64_t reflect(std::int64_t index, std::int64_t size) {
  if (index >= 0 && index < size) return index;
  if (size == 1) return 0;
  const std::int64_t folded = std::abs(index) % (2 * size - 2);
  return folded < size ? folded : 2 * size - 2 - folded;
}

// One axis of the filter. Its transpose is the filter itself with the two end pixels doubled before
// and halved after, since every other pixel appears twice in a period of the mirrored image.
template <class T>
class Axis {
 public:
  Axis(std::span<const double> weights, std::int64_t size, bool is_transposed)
      : weights_(weights.begin(), weights.end()),
        scaled_(is_transposed ? weights.size() : 0),
        rows_(weights.size()),
        size_(size) {}

  std::int64_t taps() const { return std::ssize(weights_); }
  std::int64_t reach() const { return taps() / 2; }

  // The sum for position `centre`, of row_at(index, tap) for the indices around it.
  template <class RowAt>
  void sum(std::int64_t centre, const RowAt& row_at, std::int64_t count, T* to) {
    const auto scale = [&](std::int64_t index) -> T { return index % (size_ - 1) == 0 ? 2 : 1; };
    const bool is_scaled = !scaled_.empty() && size_ > 1;
    for (std::int64_t tap = 0; tap < taps(); ++tap) {
      const std::int64_t index = reflect(centre + tap - reach(), size_);
      rows_[tap] = row_at(index, tap);
      if (is_scaled) scaled_[tap] = weights_[tap] * scale(index) / scale(centre);
    }
    FOVEAL_DISPATCH(weighted_sum<T>)(rows_.data(), is_scaled ? scaled_ : weights_, count, to);
  }

  // The sums along a row of pixels, which has room for reach() more on each side.
  void sum_along(T* row, std::int64_t channels, T* to) {
    const auto scale_ends = [&](T* pixels, T factor) {
      if (scaled_.empty() || size_ == 1) return;
      for (std::int64_t c = 0; c < channels; ++c) {
        pixels[c] *= factor;
        pixels[(size_ - 1) * channels + c] *= factor;
      }
    };
    scale_ends(row, 2);
    for (std::int64_t beyond = 1; beyond <= reach(); ++beyond) {
      for (const std::int64_t x : {-beyond, size_ - 1 + beyond}) {
        const T* mirrored = row + reflect(x, size_) * channels;
        for (std::int64_t c = 0; c < channels; ++c) row[x * channels + c] = mirrored[c];
      }
    }
    for (std::int64_t tap = 0; tap < taps(); ++tap) rows_[tap] = row + (tap - reach()) * channels;
    FOVEAL_DISPATCH(weighted_sum<T>)(rows_.data(), weights_, size_ * channels, to);
    scale_ends(to, 0.5);
  }

 private:
  std::vector<T> weights_;
  std::vector<T> scaled_;  // Empty unless it is transposed.
  std::vector<const T*> rows_;
  std::int64_t size_;
};

// One thread's rows. Each is summed through the depth, down the columns and along itself.
template <class T>
class RowFilter {
 public:
  RowFilter(const TensorView& from, const SeparableFilter& filter, const MutableTensorView& to,
            const Context& context)
      : from_(from),
        to_(to),
        depth_(filter.weights[0], from.size(1), filter.is_transposed),
        height_(filter.weights[1], from.size(2), filter.is_transposed),
        width_(filter.weights[2], from.size(3), filter.is_transposed),
        count_(from.size(3) * from.size(4)),
        is_real_(from.dtype() == kDType<T>),
        slots_(is_real_ && depth_.taps() == 1 ? 0 : std::min(height_.taps(), from.size(2))),
        ring_(context, slots_ * count_),
        widened_(context, is_real_ ? 0 : depth_.taps() * count_),
        padded_(context, count_ + 2 * width_.reach() * from.size(4)) {}

  // Rows `begin` to `end` of a slice, which counts through the planes and the depth.
  void run(std::int64_t slice, std::int64_t begin, std::int64_t end, Poller& poller) {
    const std::int64_t height = from_.size(2);
    const std::int64_t channels = from_.size(4);
    T* const row = padded_.data() + width_.reach() * channels;
    std::int64_t next = std::max<std::int64_t>(begin - height_.reach(), 0);
    for (std::int64_t y = begin; y < end; ++y) {
      poller.before_work(0.05 * count_ * (depth_.taps() + height_.taps() + width_.taps()));
      for (; slots_ > 0 && next < height && next <= y + height_.reach(); ++next) load(slice, next);
      const auto row_at = [&](std::int64_t index, std::int64_t /*tap*/) {
        return slots_ > 0 ? slot(index) : source(slice, index, nullptr);
      };
      height_.sum(y, row_at, count_, row);
      std::byte* const out = to_.data<std::byte>() + offset(slice, y);
      width_.sum_along(row, channels, is_real_ ? reinterpret_cast<T*>(out) : widened_.data());
      if constexpr (std::is_same_v<T, float>) {
        if (!is_real_) simd::narrow_row(widened_.data(), out, to_.dtype(), count_);
      }
    }
  }

 private:
  std::int64_t offset(std::int64_t slice, std::int64_t y) const {
    return (slice * from_.size(2) + y) * count_ * size_of(from_.dtype());
  }
  T* slot(std::int64_t y) const { return &ring_[y % slots_ * count_]; }

  // A row of the input, widened into `buffer` if it has to be.
  const T* source(std::int64_t slice, std::int64_t y, [[maybe_unused]] T* buffer) const {
    const std::byte* stored = from_.data<std::byte>() + offset(slice, y);
    if (is_real_) return reinterpret_cast<const T*>(stored);
    if constexpr (std::is_same_v<T, float>) simd::widen_row(stored, from_.dtype(), buffer, count_);
    return buffer;
  }

  void load(std::int64_t slice, std::int64_t y) {
    if (depth_.taps() == 1) {
      source(slice, y, slot(y));
      return;
    }
    const std::int64_t z = slice % from_.size(1);
    const auto row_at = [&](std::int64_t index, std::int64_t tap) {
      return source(slice - z + index, y, is_real_ ? nullptr : &widened_[tap * count_]);
    };
    depth_.sum(z, row_at, count_, slot(y));
  }

  const TensorView& from_;
  const MutableTensorView& to_;
  Axis<T> depth_;
  Axis<T> height_;
  Axis<T> width_;
  std::int64_t count_;  // Of elements in a row.
  bool is_real_;
  std::int64_t slots_;  // None if the input's own rows will do.
  Scratch<T> ring_;
  Scratch<T> widened_;
  Scratch<T> padded_;
};

}  // namespace

void apply_separable(const TensorView& from, const SeparableFilter& filter,
                     const MutableTensorView& to, const Context& context) {
  const auto& [depth, down, across] = filter.weights;
  const std::int64_t height = from.size(2);
  // A band loads its neighbours' rows too, so it is much taller than the kernel.
  const std::int64_t bands = divide_up(height, std::max<std::int64_t>(16 * std::ssize(down), 128));
  const std::int64_t tasks = from.size(0) * from.size(1) * bands;
  const double nanoseconds = 0.05 *
                             static_cast<double>(depth.size() + down.size() + across.size()) *
                             static_cast<double>(from.element_count());
  visit_real(from.dtype(), [&]<class T>() {
    parallel_tasks(context, tasks, nanoseconds / static_cast<double>(tasks), [&](TaskQueue& queue) {
      RowFilter<T> rows(from, filter, to, context);
      Poller poller("gaussian_blur", context);
      while (const auto task = queue.next()) {
        const std::int64_t band = *task % bands;
        rows.run(*task / bands, height * band / bands, height * (band + 1) / bands, poller);
      }
    });
  });
}

}  // namespace foveal::image
#endif
