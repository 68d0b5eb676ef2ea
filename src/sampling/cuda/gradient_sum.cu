#include "sampling/cuda/gradient_sum.h"

#include <bit>
#include <cstdlib>

#include "core/element.h"
#include "core/real.h"
#include "layout/copy.h"

namespace foveal::cuda {
namespace {

template <class T>
struct FindLargest {
  static constexpr int kThreads = 256;
  static constexpr int kValues = kThreads * 32;
  struct Shared {
    RealOf<T> largest[kThreads];
  };

  const T* values;
  std::int64_t count;
  std::uint64_t* largest_bits;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    block.each_thread([&](int thread) {
      const std::int64_t first = std::int64_t{block.index} * kValues + thread;
      RealOf<T> largest = 0;
      FOVEAL_UNROLL
      for (int i = 0; i < kValues; i += kThreads) {
        if (first + i >= count) continue;
        const RealOf<T> magnitude = std::abs(static_cast<RealOf<T>>(values[first + i]));
        if (std::isfinite(magnitude) && magnitude > largest) largest = magnitude;
      }
      shared.largest[thread] = largest;
    });
    reduce(block, shared.largest, [](RealOf<T> a, RealOf<T> b) { return a < b ? b : a; });
    block.each_thread([&](int thread) {
      // Doubles that are not negative order as their bits do.
      if (thread == 0) atomic_max(largest_bits, bits_as<std::uint64_t>(double{shared.largest[0]}));
    });
  }
};

template <class T>
struct WriteSums {
  Accumulator<RealOf<T>> sums;
  T* result;

  FOVEAL_DEVICE void operator()(std::int64_t i) const {
    RealOf<T> sum = sums.floating[i];
    if (sums.fixed != nullptr) {
      sum += static_cast<RealOf<T>>(static_cast<double>(sums.fixed[i]) / sums.scale());
    }
    result[i] = static_cast<T>(sum);
  }
};

bool is_dense(const TensorView& view) { return view.is_contiguous() && view.is_aligned(); }

// The order of the axes does not matter to a maximum, so a channels-last tensor needs no copy.
TensorView in_memory_order(const TensorView& view) {
  Axes<int> order;
  for (int axis = 0; axis < view.rank(); ++axis) order.push_back(axis);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return view.byte_strides()[a] > view.byte_strides()[b]; });
  return view.permute(order);
}

Tensor floating_sums(const MutableTensorView& result, const Context& context) {
  const DType dtype = real_dtype(result.dtype());
  if (dtype == result.dtype() && is_dense(result)) return {result, nullptr};
  return scratch_tensor(context, result.shape(), dtype, result.device());
}

}  // namespace

GradientSum::GradientSum(const Stream& stream, const MutableTensorView& result,
                         const TensorView& grad_output, std::int64_t total_weight,
                         bool deterministic, const Context& context)
    : stream_(stream),
      context_(context),
      result_(result),
      floating_(floating_sums(result, context)) {
  stream.zero(floating_.data(), static_cast<std::size_t>(floating_.byte_count()));
  if (!deterministic) return;

  fixed_ = Scratch<std::int64_t>(context, result.element_count() + 1, stream.device());
  stream.zero(fixed_.data(), fixed_.span().size_bytes());
  auto* largest_bits = reinterpret_cast<std::uint64_t*>(fixed_.end() - 1);
  point_ = {largest_bits,
            static_cast<int>(std::bit_width(static_cast<std::uint64_t>(total_weight)))};
  const DenseView values(in_memory_order(grad_output), context);
  visit_float_dtype(values.dtype(), [&]<class T>() {
    launch(stream, divide_up(values.element_count(), FindLargest<T>::kValues),
           FindLargest<T>{values.data<T>(), values.element_count(), largest_bits});
  });
}

void GradientSum::finish() const {
  Tensor sums = floating_;
  if (sums.dtype() != result_.dtype()) {
    sums = is_dense(result_)
               ? Tensor(result_, nullptr)
               : scratch_tensor(context_, result_.shape(), result_.dtype(), result_.device());
  }
  if (fixed_.data() != nullptr || sums.data() != floating_.data()) {
    visit_float_dtype(sums.dtype(), [&]<class T>() {
      launch_for_each(stream_, sums.element_count(),
                      WriteSums<T>{accumulator<RealOf<T>>(), sums.data<T>()});
    });
  }
  if (sums.data() != result_.data()) copy_view(result_, sums, context_);
}

}  // namespace foveal::cuda
