#include <algorithm>
#include <numeric>

#include "core/element.h"
#include "image/normalize.h"
#include "ops/normalize/plan.h"
#include "simd/width.h"

namespace foveal::ops {
namespace {

// The means and deviations of a run of samples, which repeat with their length.
template <class T>
struct Statistics {
  std::vector<T> mean;
  std::vector<T> std;

  // For `channels` interleaved ones from `first` on.
  void assign(const NormalizeOptions& options, std::int64_t first, std::int64_t channels) {
    const std::int64_t period = std::lcm(channels, simd::kMaxLanes<float>);
    mean.resize(period);
    std.resize(period);
    for (std::int64_t i = 0; i < period; ++i) {
      mean[i] = static_cast<T>(one_or_each(options.mean, first + i % channels));
      std[i] = static_cast<T>(one_or_each(options.std, first + i % channels));
    }
  }
};

void normalize_run(const std::byte* from, DType from_dtype, const Statistics<float>& statistics,
                   std::byte* to, DType to_dtype, std::int64_t count) {
  image::normalize_samples(from, from_dtype, {statistics.mean, statistics.std}, to, to_dtype,
                           count);
}

void normalize_run(const std::byte* from, DType from_dtype, const Statistics<double>& statistics,
                   std::byte* to, DType to_dtype, std::int64_t count) {
  const std::int64_t period = std::ssize(statistics.mean);
  visit_dtype<std::uint8_t, Float16, BFloat16, float, double>(from_dtype, [&]<class From>() {
    visit_float_dtype(to_dtype, [&]<class To>() {
      for (std::int64_t start = 0; start < count; start += period) {
        const From* in = reinterpret_cast<const From*>(from) + start;
        To* out = reinterpret_cast<To*>(to) + start;
        for (std::int64_t i = 0; i < std::min(period, count - start); ++i) {
          const double unit = to_real<double>(in[i]) / (std::is_integral_v<From> ? 255 : 1);
          out[i] = to_element<To>((unit - statistics.mean[i]) / statistics.std[i]);
        }
      }
    });
  });
}

template <class T>
void normalize_dense(const TensorView& from, const MutableTensorView& to, bool is_interleaved,
                     const NormalizeOptions& options, const Context& context) {
  // A plane has one channel, and an interleaved batch is one long run of pixels.
  const std::int64_t channels = is_interleaved ? from.shape().back() : 1;
  const std::int64_t pixels = from.element_count() / channels;
  const std::int64_t plane = is_interleaved ? pixels : pixels / (from.size(0) * from.size(1));
  const auto run = [&](std::int64_t begin, std::int64_t end) {
    Statistics<T> statistics;
    while (begin < end) {
      const std::int64_t count = std::min(end - begin, plane - begin % plane);
      statistics.assign(options, is_interleaved ? 0 : begin / plane % from.size(1), channels);
      normalize_run(from.data<std::byte>() + begin * channels * size_of(from.dtype()), from.dtype(),
                    statistics, to.data<std::byte>() + begin * channels * size_of(to.dtype()),
                    to.dtype(), count * channels);
      begin += count;
    }
  };
  image::for_each_range(context, pixels, 0.2 * static_cast<double>(channels), run);
}

}  // namespace

void normalize_cpu(const NormalizePlan& plan, const Context& context) {
  with_dense_views(plan.batch, context,
                   [&](const TensorView& from, const MutableTensorView& to, bool is_interleaved) {
                     const bool is_wide =
                         from.dtype() == DType::kFloat64 || to.dtype() == DType::kFloat64;
                     const auto run = is_wide ? normalize_dense<double> : normalize_dense<float>;
                     run(from, to, is_interleaved, plan.options, context);
                   });
}

}  // namespace foveal::ops
