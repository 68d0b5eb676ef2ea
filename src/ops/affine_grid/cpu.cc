#include "core/parallel.h"
#include "core/real.h"
#include "core/scratch.h"
#include "ops/affine_grid/plan.h"
#include "sampling/transform.h"

namespace foveal::ops {
namespace {

using sampling::Transform;

// The normalised coordinates of the pixels' centres.
class Centres {
 public:
  Centres(const AffineGridPlan& plan, const Context& context)
      : plan_(plan), columns_(context, plan.width) {
    for (std::int64_t x = 0; x < plan.width; ++x) columns_[x] = centre(x, plan.width);
  }

  const double* x() const { return columns_.data(); }
  // Rows are counted through the depth and the batch.
  double y(std::int64_t row) const { return centre(row % plan_.height, plan_.height); }
  double z(std::int64_t row) const { return centre(row / plan_.height % plan_.depth, plan_.depth); }

 private:
  double centre(std::int64_t index, std::int64_t size) const {
    return sampling::normalized_centre(index, size, plan_.align_corners);
  }

  const AffineGridPlan& plan_;
  Scratch<double> columns_;
};

template <class T, int kDims>
void write_rows(const AffineGridPlan& plan, const Centres& centres, std::int64_t begin,
                std::int64_t end) {
  const double* columns = centres.x();
  for (std::int64_t row = begin; row < end; ++row) {
    const T* theta = plan.from.data<T>() + row / (plan.depth * plan.height) * kDims * (kDims + 1);
    const Transform transform = sampling::load_transform(theta, kDType<T>, kDims, kDims + 1,
                                                         (kDims + 1) * sizeof(T), sizeof(T));
    const double y = centres.y(row);
    const double z = centres.z(row);
    double start[kDims];
    for (int r = 0; r < kDims; ++r) start[r] = sampling::at_row_start(transform, r, kDims, y, z);
    T* out = plan.to.data<T>() + row * plan.width * kDims;
    for (std::int64_t x = 0; x < plan.width; ++x) {
      for (int r = 0; r < kDims; ++r) {
        out[x * kDims + r] = to_element<T>(transform.m[r][0] * columns[x] + start[r]);
      }
    }
  }
}

template <class T, int kDims>
Transform sum_rows(const AffineGridPlan& plan, const Centres& centres, std::int64_t begin,
                   std::int64_t end) {
  const double* columns = centres.x();
  Transform sum;
  for (std::int64_t row = begin; row < end; ++row) {
    const T* gradients = plan.from.data<T>() + row * plan.width * kDims;
    double plain[kDims] = {};
    double times_x[kDims] = {};
    for (std::int64_t x = 0; x < plan.width; ++x) {
      for (int r = 0; r < kDims; ++r) {
        const auto gradient = to_real<double>(gradients[x * kDims + r]);
        plain[r] += gradient;
        times_x[r] += gradient * columns[x];
      }
    }
    for (int r = 0; r < kDims; ++r) {
      sum.m[r][0] += times_x[r];
      sum.m[r][1] += plain[r] * centres.y(row);
      if (kDims == 3) sum.m[r][2] += plain[r] * centres.z(row);
      sum.m[r][kDims] += plain[r];
    }
  }
  return sum;
}

}  // namespace

void affine_grid_cpu(const AffineGridPlan& plan, const Context& context) {
  const Centres centres(plan, context);
  const auto write = visit_float_dtype(plan.to.dtype(), [&]<class T>() {
    return plan.dims == 2 ? write_rows<T, 2> : write_rows<T, 3>;
  });
  parallel_for(context, plan.batch * plan.depth * plan.height, 20 + static_cast<double>(plan.width),
               [&](std::int64_t begin, std::int64_t end) { write(plan, centres, begin, end); });
}

void affine_grid_backward_cpu(const AffineGridPlan& plan, const Context& context) {
  constexpr std::int64_t kPixelsPerBlock = 16384;
  const std::int64_t rows = plan.from.empty() ? 0 : plan.depth * plan.height;
  const std::int64_t block_rows = divide_up(kPixelsPerBlock, std::max<std::int64_t>(plan.width, 1));
  const std::int64_t blocks = divide_up(rows, block_rows);
  const Scratch<Transform> sums(context, plan.batch * blocks);
  if (blocks > 0) {
    const Centres centres(plan, context);
    const auto sum = visit_float_dtype(plan.to.dtype(), [&]<class T>() {
      return plan.dims == 2 ? sum_rows<T, 2> : sum_rows<T, 3>;
    });
    const auto pixels = static_cast<double>(std::min(rows, block_rows) * plan.width);
    parallel_for(context, sums.size(), pixels, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t image_start = task / blocks * rows;
        const std::int64_t row = task % blocks * block_rows;
        sums[task] =
            sum(plan, centres, image_start + row, image_start + std::min(rows, row + block_rows));
      }
    });
  }
  for (std::int64_t n = 0; n < plan.batch; ++n) {
    Transform total;
    for (std::int64_t block = 0; block < blocks; ++block) total += sums[n * blocks + block];
    sampling::store_transform(total, plan.to.data<std::byte>() + n * plan.to.byte_strides()[0],
                              plan.to.dtype(), plan.dims, plan.dims + 1);
  }
}

}  // namespace foveal::ops
