#include "like_torch/ordered_sums.h"

#include <algorithm>
#include <cstring>

#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "like_torch/ordered_sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "resample/strip-inl.h"
#include "simd/elements-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::like_torch::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace strip = resample::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Term = OrderedTaps::Term;

constexpr std::int64_t kLanes = strip::kLanes<float>;
static_assert(kTileSamples == strip::kTileWidth<float>);

// torch's compiler multiplies the terms after the first in vectors of four, and adds those products
// one by one. It fuses only the terms that are left over.
constexpr std::int64_t unfused_terms(std::int64_t count) { return 1 + (count - 1) / 4 * 4; }

// A sum whose addresses and weights stay in registers.
template <std::size_t kCount>
struct ShortSum {
  HWY_INLINE ShortSum(const Term* terms, const auto& address_of) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kCount; ++i) {
      samples[i] = address_of(terms[i].place);
      weights[i] = hn::Set(Floats(), terms[i].weight);
    }
  }

  HWY_INLINE Vector operator()(std::int64_t offset) const {
    Vector sum = hn::LoadU(Floats(), samples[0] + offset) * weights[0];
#pragma GCC unroll 16
    for (std::size_t i = 1; i < kCount; ++i) {
      const Vector sample = hn::LoadU(Floats(), samples[i] + offset);
      sum = i < std::size_t{unfused_terms(kCount)} ? sum + sample * weights[i]
                                                   : hn::MulAdd(sample, weights[i], sum);
    }
    return sum;
  }

  const float* samples[kCount];
  Vector weights[kCount];
};

// Calls body(sum), where sum(offset) adds the vectors at that offset from each term's address.
template <class AddressOf, class Body>
HWY_INLINE void with_sum(const Term* terms, std::int64_t count, const AddressOf& address_of,
                         const Body& body) {
  if (count == 2) return body(ShortSum<2>(terms, address_of));
  if (count == 4) return body(ShortSum<4>(terms, address_of));
  if (count == 3) return body(ShortSum<3>(terms, address_of));
  if (count == 5) return body(ShortSum<5>(terms, address_of));
  body([&](std::int64_t offset) HWY_ATTR {
    const auto sample = [&](std::int64_t i) HWY_ATTR {
      return hn::LoadU(Floats(), address_of(terms[i].place) + offset);
    };
    const auto weight = [&](std::int64_t i) HWY_ATTR { return hn::Set(Floats(), terms[i].weight); };
    Vector sum = sample(0) * weight(0);
    std::int64_t i = 1;
    for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < 4; ++j) sum = sum + sample(i + j) * weight(i + j);
    }
    for (; i < count; ++i) sum = hn::MulAdd(sample(i), weight(i), sum);
    return sum;
  });
}

// From a chunk's input columns to those of its runs, one run after the other.
template <bool kIsInterleaved>
HWY_NOINLINE void blend_chunk(const RowPass& pass, resample::TapSpan outputs, const float* columns,
                              float* HWY_RESTRICT blended) {
  const std::int64_t channels = kIsInterleaved ? pass.channels : 1;
  const std::int64_t step = channels * kLanes;
  const std::int64_t pixel_step = pass.planes == 1 ? step : kLanes;
  const std::int64_t channel_step = pass.planes == 1 ? kLanes : outputs.count * kLanes;
  const std::int64_t stride = pass.taps.stride;
  const bool copies = pass.sides == 2;
  const Term* terms = pass.taps.terms_of(outputs.first);
  const OrderedTaps::Sum* sum = &pass.taps.sum(outputs.first);
  for (const auto* end = sum + outputs.count; sum != end;
       ++sum, terms += stride, blended += pixel_step) {
    const float* const first = columns + sum->span.first * kLanes;
    const auto address_of = [=](std::int64_t place) { return first + place * step; };
    const auto store = [&](float* pixel, const auto& value_at) HWY_ATTR {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        hn::Store(value_at(channel * kLanes), Floats(), pixel + channel * channel_step);
      }
    };
    if (copies) {
      for (const std::int64_t side : {0, 1}) {
        const float* const from = address_of(terms[side].place);
        store(blended + side * outputs.count * step,
              [&](std::int64_t offset) HWY_ATTR { return hn::Load(Floats(), from + offset); });
      }
    } else {
      with_sum(terms, sum->terms, address_of,
               [&](const auto& value_at) HWY_ATTR { store(blended, value_at); });
    }
  }
}

// Each lane takes a row, so that all the lanes share their weights and their order.
void along_rows(const RowPass& pass, std::span<const float* const> rows, float* memory, float* out,
                std::int64_t stride) {
  const std::int64_t run_channels = pass.channels / pass.planes;
  const std::int64_t run_length = pass.run_length();
  for (std::int64_t top = 0; top < std::ssize(rows); top += kLanes) {
    // Spare lanes repeat the last row.
    const float* from[kLanes];
    float* to[kLanes];
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      const std::int64_t y = std::min(top + lane, std::ssize(rows) - 1);
      from[lane] = rows.data()[y];
      to[lane] = out + y * stride;
    }
    for (const auto& [outputs, tiles] : pass.chunks) {
      const RowPass::Tile* tile = pass.tiles.data() + tiles.first;
      const RowPass::Tile* const end = tile + tiles.count;
      const std::int64_t count = outputs.count * run_channels;
      const std::int64_t runs = pass.sides * pass.planes;
      float* const columns = memory + runs * count * kLanes;
      for (; tile != end; ++tile) {
        strip::read_tile(from, tile->sample, columns + tile->column * kLanes);
      }
      (pass.channels > 1 ? blend_chunk<true> : blend_chunk<false>)(pass, outputs, columns, memory);
      for (std::int64_t run = 0; run < runs; ++run) {
        strip::columns_to_rows(memory + run * count * kLanes, count, to,
                               run * run_length + outputs.first * run_channels);
      }
    }
  }
}

// A pixel is one move, whose excess the next overwrites.
void copy_sides(const RowPass& pass, std::span<const float* const> rows, std::int64_t width,
                float* out, std::int64_t stride) {
  const std::int64_t channels = pass.channels;
  const std::int64_t outputs = pass.taps.outputs();
  for (const std::int64_t side : {0, 1}) {
    for (std::int64_t output = 0; output < outputs; ++output) {
      const std::int64_t pixel =
          pass.taps.sum(output).span.first + pass.taps.terms_of(output)[side].place;
      const std::int64_t from = pixel * channels;
      float* to = out + (side * outputs + output) * channels;
      const auto copy = [&](std::int64_t count) {
#pragma GCC unroll 8
        for (const float* const row : rows) {
          std::memcpy(to, row + from, static_cast<std::size_t>(count) * sizeof(float));
          to += stride;
        }
      };
      from + kTileSamples <= width* channels ? copy(kTileSamples) : copy(channels);
    }
  }
}

template <class T, class Sum>
HWY_INLINE void store_run(const Sum& sum, T* HWY_RESTRICT out, std::int64_t length) {
  T short_run[kLanes];
  T* const to = length < kLanes ? short_run : out;
  // The last vector overlaps the one before it.
  const std::int64_t last = std::max<std::int64_t>(length - kLanes, 0);
  for (std::int64_t i = 0; i < last; i += kLanes) {
    simd::HWY_NAMESPACE::store_converted(sum(i), Floats(), to + i);
  }
  simd::HWY_NAMESPACE::store_converted(sum(last), Floats(), to + last);
  if (length < kLanes) std::copy_n(short_run, length, out);
}

template <class T>
void down_columns(const ColumnSum& run, void* out) {
  const std::int64_t length = run.length;
  const auto address_of = [rows = run.rows, start = run.start](std::int64_t place) {
    return rows[place] + start;
  };
  const auto store = [&](const auto& sum)
                         HWY_ATTR { store_run(sum, static_cast<T*>(out), length); };
  if (run.side_weights == nullptr) {
    return with_sum(run.terms.data(), std::ssize(run.terms), address_of, store);
  }
  // The terms of each axis are the later input and then the earlier.
  const ShortSum<2> rows(run.terms.data(), address_of);
  const float* const weights = run.side_weights;
  const std::int64_t to_left = run.side_step;
  store([&](std::int64_t right) HWY_ATTR {
    const std::int64_t left = right + to_left;
    const auto sample = [&](int row, std::int64_t i)
                            HWY_ATTR { return hn::LoadU(Floats(), rows.samples[row] + i); };
    const auto weight = [&](int row, std::int64_t i) HWY_ATTR {
      return rows.weights[row] * hn::LoadU(Floats(), weights + i);
    };
    Vector sum = sample(1, right) * weight(1, right);
    sum = hn::MulAdd(sample(1, left), weight(1, left), sum);
    sum = hn::MulAdd(sample(0, left), weight(0, left), sum);
    return hn::MulAdd(sample(0, right), weight(0, right), sum);
  });
}

}  // namespace

OrderedKernels kernels_for(DType dtype) {
  return {along_rows, copy_sides,
          dtype == DType::kUInt8 ? down_columns<std::uint8_t> : down_columns<float>};
}

}  // namespace foveal::like_torch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::like_torch {

OrderedKernels ordered_kernels(DType dtype) { return FOVEAL_DISPATCH(kernels_for)(dtype); }

}  // namespace foveal::like_torch
#endif
