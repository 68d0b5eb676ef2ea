#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/real.h"
#include "core/scratch.h"
#include "layout/copy.h"
#include "simd/convert.h"

namespace foveal::layout {

// A CPU view's elements in C order as T, borrowed where they already are that. T is float or double
// for a view of any float dtype, and int64_t for one of int32 or int64.
template <class T>
class DenseArray {
 public:
  DenseArray(const TensorView& view, const Context& context) : dense_(view, context) {
    if (view.dtype() == kDType<T>) return;
    converted_ = Scratch<T>(context, view.element_count());
    if constexpr (std::is_integral_v<T>) {
      convert<std::int32_t, T>();
    } else {
      if constexpr (std::is_same_v<T, float>) {
        if (size_of(view.dtype()) == 2) {
          simd::widen_row(dense_.data(), view.dtype(), converted_.data(), converted_.size());
          return;
        }
      }
      visit_float_dtype(view.dtype(), [&]<class From>() { convert<From, RealOf<From>>(); });
    }
  }

  const T* data() const {
    return dense_.dtype() == kDType<T> ? dense_.data<T>() : converted_.data();
  }
  std::span<const T> span() const {
    return {data(), static_cast<std::size_t>(dense_.element_count())};
  }

 private:
  template <class From, class Through>
  void convert() {
    std::transform(dense_.data<From>(), dense_.data<From>() + converted_.size(), converted_.data(),
                   [](From value) { return static_cast<T>(static_cast<Through>(value)); });
  }

  DenseView dense_;
  Scratch<T> converted_;
};

}  // namespace foveal::layout
