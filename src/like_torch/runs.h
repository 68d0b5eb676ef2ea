#pragma once

#include <cstdint>

#include "foveal/context.h"
#include "foveal/function_ref.h"
#include "foveal/tensor.h"

namespace foveal::like_torch {

// Samples that are neighbours in both views. The offsets count elements.
struct Run {
  std::int64_t input;
  std::int64_t output;
  std::int64_t count;
  std::int64_t channel;
};

// Walks two aligned views of one shape, which are not empty, in the output's memory order.
class Runs {
 public:
  // With a channel axis, a run is either of one channel or of whole pixels.
  Runs(const TensorView& input, const TensorView& output, int channel_axis = -1);

  bool are_interleaved() const { return pixel_ > 1; }

  // Returns false, and calls nothing, if the output is not dense or the runs would be short.
  bool visit(const Context& context, FunctionRef<void(const Run&)> body) const;

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t input_step;
    bool is_channels;
  };

  Axes<Axis> outer_;  // Innermost first.
  std::int64_t length_ = 1;
  std::int64_t pixel_ = 1;
  bool is_dense_ = true;
};

}  // namespace foveal::like_torch
