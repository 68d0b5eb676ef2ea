#pragma once

#include <cstdint>
#include <vector>

#include "foveal/context.h"
#include "foveal/tensor.h"
#include "resample/taps.h"

namespace foveal::like_torch {

// One axis of a resize, with each output's terms in the order that torch adds them. Unlike in
// resample::Taps, an input may come twice, since merging its weights would round differently.
struct OrderedTaps {
  struct Term {
    std::int32_t place;  // From the first of the span.
    float weight;
  };
  struct Sum {
    resample::TapSpan span;
    std::int64_t terms;
  };

  std::int64_t stride = 0;  // Between the terms of two outputs.
  std::vector<Sum> sums;    // One for each output.
  std::vector<Term> terms;

  std::int64_t outputs() const { return std::ssize(sums); }
  const Sum& sum(std::int64_t output) const { return sums.data()[output]; }
  const Term* terms_of(std::int64_t output) const { return terms.data() + output * stride; }
};

// Resizes [N, C, H, W] views of float32, or of uint8 by way of float32, along the rows and then
// down the columns. With `by_corners`, both axes have two terms, and each pixel is one sum of four.
void resize_in_order(const TensorView& input, OrderedTaps vertical, OrderedTaps horizontal,
                     bool by_corners, const MutableTensorView& output, const Context& context);

}  // namespace foveal::like_torch
