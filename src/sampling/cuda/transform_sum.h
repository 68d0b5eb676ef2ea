#pragma once

#include <algorithm>
#include <cstdint>

#include "core/scratch.h"
#include "cuda/kernel.h"
#include "sampling/transform.h"

// A matrix's gradient is a sum over all the points that it moved. It is taken in double precision
// and in an order that only the sizes decide.
namespace foveal::cuda {

template <class AddPoint>
struct SumTransformParts {
  static constexpr int kThreads = 128;
  struct Shared {
    sampling::Transform sums[kThreads];
  };

  AddPoint add_point;
  std::int64_t points;
  std::uint32_t parts;
  sampling::Transform* part_sums;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    block.each_thread([&](int thread) {
      sampling::Transform sum;
      const std::int64_t first = std::int64_t{block.index % parts} * kThreads + thread;
      for (std::int64_t point = first; point < points; point += parts * kThreads) {
        add_point(block.index / parts, point, sum);
      }
      shared.sums[thread] = sum;
    });
    reduce(block, shared.sums,
           [](sampling::Transform a, const sampling::Transform& b) { return a += b; });
    block.each_thread([&](int thread) {
      if (thread == 0) part_sums[block.index] = shared.sums[0];
    });
  }
};

struct AddPart {
  const sampling::Transform* part_sums;
  std::int64_t parts;

  FOVEAL_DEVICE void operator()(std::int64_t matrix, std::int64_t part,
                                sampling::Transform& sum) const {
    sum += part_sums[matrix * parts + part];
  }
};

// For each of `matrices`, the sum that add_point(matrix, point, sum) makes of all its points.
template <class AddPoint>
Scratch<sampling::Transform> sum_transforms(const Stream& stream, std::int64_t matrices,
                                            std::int64_t points, const AddPoint& add_point,
                                            const Context& context) {
  constexpr std::int64_t kPointsPerPart = 2048;
  constexpr std::int64_t kMaxParts = 1024;
  const std::int64_t parts = std::clamp<std::int64_t>(points / kPointsPerPart, 1, kMaxParts);
  Scratch<sampling::Transform> part_sums(context, matrices * parts, stream.device());
  launch(stream, matrices * parts,
         SumTransformParts<AddPoint>{add_point, points, static_cast<std::uint32_t>(parts),
                                     part_sums.data()});
  if (parts == 1) return part_sums;
  Scratch<sampling::Transform> sums(context, matrices, stream.device());
  launch(stream, matrices,
         SumTransformParts<AddPart>{{part_sums.data(), parts}, parts, 1, sums.data()});
  return sums;
}

}  // namespace foveal::cuda
