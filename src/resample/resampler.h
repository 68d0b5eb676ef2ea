#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "image/row_stream.h"
#include "resample/blend.h"
#include "resample/taps.h"

namespace foveal::resample {

struct ResamplingOptions {
  std::int64_t channels = 1;  // Interleaved in the source's rows.
  bool vertical_first = false;
  WeightWidth width = WeightWidth::kFull;
};

// Makes one thread's stream of a pass over the rows of another. The stream uses the pass's tables.
template <class T>
using Pass = std::function<std::unique_ptr<image::RowStream<T>>(image::RowStream<T>& input,
                                                                const Context& context)>;

// A separable resize of samples of uint8, float or double. Threads may share it.
template <class T>
struct Resampling : ResamplingOptions {
  Resampling(const ExactTaps& vertical_taps, const ExactTaps& horizontal_taps,
             const ResamplingOptions& options);

  // Makes the planes the slices of volumes, which are blended last.
  void add_depth(const ExactTaps& depth_taps, std::int64_t slice_height);

  // In their order. One that would change nothing is absent.
  std::vector<Pass<T>> passes;
  // With a depth pass, each row of the output is a whole slice of this many rows.
  std::int64_t joined_rows = 1;
};

// One thread's passes over a source. The source may stack several planes of the same height, and
// the output then stacks theirs, so that small planes still fill the strips.
template <class T>
class Resampler {
 public:
  // The arguments must outlive it.
  Resampler(const Resampling<T>& resampling, image::RowStream<T>& source, const Context& context);

  image::RowStream<T>& output() const { return *output_; }

 private:
  // Each reads the one before it.
  std::vector<std::unique_ptr<image::RowStream<T>>> passes_;
  image::RowStream<T>* output_;
};

}  // namespace foveal::resample
