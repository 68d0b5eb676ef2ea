#include "ops/roi_align/few_samples.h"

#include <algorithm>
#include <array>

#include "core/parallel.h"
#include "detection/channel_blocks.h"
#include "detection/roi_list.h"

namespace foveal {
namespace {

constexpr std::int64_t kMostSamples = 4;
constexpr double kNanosecondsPerChannel = 10;

bool has_few_samples(const TensorView& maps, const TensorView& bins, std::int64_t ratio) {
  return ratio > 0 && bins.size(2) * bins.size(3) <= kMostSamples / (ratio * ratio) &&
         maps.dtype() == real_dtype(maps.dtype()) && maps.is_aligned() && bins.is_aligned();
}

template <class T>
class Sampler {
 public:
  // Offsets are in elements, for channel 0.
  struct Sample {
    std::int64_t bin;
    std::array<std::int64_t, 4> pixels;
    std::array<T, 4> weights;
  };

  Sampler(const RoiList<T>& rois, const TensorView& maps, const TensorView& bins,
          const RoiAlignSampling& sampling)
      : rois_(rois), maps_(maps), bins_(bins), sampling_(sampling) {}

  // Calls visit(sample) for each that is in the image.
  template <class Visit>
  void visit_samples(std::int32_t roi, const Visit& visit) const {
    const auto size = [](const TensorView& view, int axis) {
      return static_cast<std::int32_t>(view.size(axis));
    };
    const std::int32_t ratio = sampling_.sampling_ratio;
    const Box<T> box = rois_.box(roi);
    const AlignAxis<T> down(box.y1, box.y2, size(bins_, 2), ratio, sampling_.aligned);
    const AlignAxis<T> across(box.x1, box.x2, size(bins_, 3), ratio, sampling_.aligned);
    const T mean = 1 / static_cast<T>(ratio * ratio);
    for (std::int32_t i = 0; i < size(bins_, 2) * ratio; ++i) {
      const T y = down.position(i / ratio, i % ratio);
      for (std::int32_t j = 0; j < size(bins_, 3) * ratio; ++j) {
        const T x = across.position(j / ratio, j % ratio);
        if (!is_visible(y, size(maps_, 2)) || !is_visible(x, size(maps_, 3))) continue;
        const auto [top, bottom, dy] = sample_taps(y, size(maps_, 2));
        const auto [left, right, dx] = sample_taps(x, size(maps_, 3));
        const std::int64_t image = rois_.image(roi);
        visit(Sample{offset(bins_, roi, i / ratio, j / ratio),
                     {offset(maps_, image, top, left), offset(maps_, image, top, right),
                      offset(maps_, image, bottom, left), offset(maps_, image, bottom, right)},
                     {(1 - dy) * (1 - dx) * mean, (1 - dy) * dx * mean, dy * (1 - dx) * mean,
                      dy * dx * mean}});
      }
    }
  }

 private:
  static std::int64_t offset(const TensorView& view, std::int64_t item, std::int64_t y,
                             std::int64_t x) {
    const Strides& strides = view.byte_strides();
    return (item * strides[0] + y * strides[2] + x * strides[3]) / std::int64_t{sizeof(T)};
  }

  const RoiList<T>& rois_;
  const TensorView& maps_;
  const TensorView& bins_;
  RoiAlignSampling sampling_;
};

template <class T>
void align(std::string_view op, const RoiAlignPlan& plan, const Context& context) {
  const RoiList<T> rois(op, plan.boxes, plan.sampling.spatial_scale, plan.input.size(0), context);
  const Sampler<T> sampler(rois, plan.input, plan.output, plan.sampling);
  const std::int64_t channels = plan.input.size(1);
  const std::int64_t per_roi = plan.output.element_count() / rois.size();
  const std::int64_t input_stride = plan.input.stride(1);
  const std::int64_t output_stride = plan.output.stride(1);
  parallel_for(context, rois.size(), kNanosecondsPerChannel * static_cast<double>(channels),
               [&](std::int64_t begin, std::int64_t end) {
                 for (auto roi = static_cast<std::int32_t>(begin); roi < end; ++roi) {
                   std::fill_n(plan.output.data<T>() + roi * per_roi, per_roi, 0);
                   sampler.visit_samples(roi, [&](const typename Sampler<T>::Sample sample) {
                     const T* const input = plan.input.data<T>();
                     T* const bin = plan.output.data<T>() + sample.bin;
                     for (std::int64_t c = 0; c < channels; ++c) {
                       const auto term = [&](int i) {
                         return sample.weights[i] * input[c * input_stride + sample.pixels[i]];
                       };
                       bin[c * output_stride] += term(0) + term(1) + term(2) + term(3);
                     }
                   });
                 }
               });
}

template <class T>
void spread(std::string_view op, const RoiAlignBackwardPlan& plan, const Context& context) {
  const MutableTensorView& target = plan.grad_input;
  const RoiList<T> rois(op, plan.boxes, plan.sampling.spatial_scale, target.size(0), context);
  const Sampler<T> sampler(rois, target, plan.grad, plan.sampling);
  const std::int64_t grad_stride = plan.grad.stride(1);
  const std::int64_t target_stride = target.stride(1);
  for (std::int32_t roi = 0; roi < rois.size(); ++roi) {
    sampler.visit_samples(roi, [&](const typename Sampler<T>::Sample sample) {
      for (std::int64_t c = 0; c < target.size(1); ++c) {
        const T grad = plan.grad.data<T>()[c * grad_stride + sample.bin];
        for (int i = 0; i < 4; ++i)
          target.data<T>()[c * target_stride + sample.pixels[i]] += grad * sample.weights[i];
      }
    });
  }
}

}  // namespace

bool suits_few_samples(const RoiAlignPlan& plan) {
  const bool fills_vectors = plan.input.stride(1) == 1 && plan.input.size(1) % kNarrowBlock == 0;
  return !fills_vectors && has_few_samples(plan.input, plan.output, plan.sampling.sampling_ratio);
}

void align_few_samples(std::string_view op, const RoiAlignPlan& plan, const Context& context) {
  visit_real(plan.input.dtype(), [&]<class T>() { align<T>(op, plan, context); });
}

bool suits_few_samples(const RoiAlignBackwardPlan& plan) {
  return plan.grad.size(1) < kNarrowBlock &&
         has_few_samples(plan.grad_input, plan.grad, plan.sampling.sampling_ratio);
}

void spread_few_samples(std::string_view op, const RoiAlignBackwardPlan& plan,
                        const Context& context) {
  visit_real(plan.grad.dtype(), [&]<class T>() { spread<T>(op, plan, context); });
}

}  // namespace foveal
