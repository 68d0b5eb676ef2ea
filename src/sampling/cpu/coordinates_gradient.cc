#include "sampling/cpu/coordinates_gradient.h"

#include "core/element.h"
#include "core/real.h"
#include "sampling/cpu/matrices.h"

namespace foveal::sampling {
namespace {

// `field` is the gradient by the positions of `count` pixels from `first`.
template <int kDims, class W>
void add_to_transform(const W* field, const Source& source, std::int64_t first, int count,
                      Transform& total) {
  const std::int64_t row = first / source.width;
  const std::int64_t slice = row / source.height;
  double pixel[] = {double(first % source.width), double(row % source.height), double(slice)};
  const bool perspective = kDims == 2 && source.sampler.is_perspective();
  Transform sum;
  for (int i = 0; i < count; ++i) {
    double gradient[3] = {};
    std::copy_n(field + i * kDims, kDims, gradient);
    add_gradient(source.transform, kDims, perspective, pixel, gradient, sum);
    if (++pixel[0] < double(source.width)) continue;
    pixel[0] = 0;
    if (++pixel[1] < double(source.height)) continue;
    pixel[1] = 0;
    ++pixel[2];
  }
  total += sum;
}

TensorView planes_of(const TensorView& input, const Part& part) {
  return channels_of(input, part.image, part.channel, part.channels);
}

}  // namespace

template <class W>
CoordinatesGradient<W>::CoordinatesGradient(const SampleBackwardPlan& plan,
                                            const BackwardSplit& split, const Context& context)
    : plan_(plan),
      split_(split),
      context_(context),
      kernel_(
          differentiate_kernel<W>(tap_count(plan.sampler.mode), plan.sampler.dims, split.packs)),
      groups_in_result_(plan.grad_coordinates->dtype() == dtype_of<W>() ? 1 : 0) {
  const std::int64_t copies = split.tasks / split.shares;
  if (plan.sampler.has_matrix()) {
    transforms_ = {context, copies * split.tiling.count()};
    std::fill(transforms_.begin(), transforms_.end(), Transform());
  } else if (const std::int64_t others = split.groups.count() - groups_in_result_; others > 0) {
    fields_ = {context, others * plan.grad_coordinates->element_count()};
  }
  if (!split.packs || split.shares == 1) return;
  shared_copies_ = {context, copies * packed_bytes(plan.input, split.groups.max_width())};
  for (std::int64_t task = 0; task < split.tasks; task += split.shares) {
    const Part part = split[task];
    PackedCopy(shared_copy(part), planes_of(plan.input, part), plan.sampler).fill(context);
  }
}

template <class W>
std::byte* CoordinatesGradient<W>::shared_copy(const Part& part) const {
  const std::int64_t index = part.image * split_.groups.count() + part.group;
  return shared_copies_.data() + index * packed_bytes(plan_.input, split_.groups.max_width());
}

template <class W>
W* CoordinatesGradient<W>::field_of(std::int64_t group) const {
  const MutableTensorView& result = *plan_.grad_coordinates;
  if (group < groups_in_result_) return result.data<W>();
  return fields_.data() + (group - groups_in_result_) * result.element_count();
}

template <class W>
void CoordinatesGradient<W>::finish() const {
  if (plan_.sampler.has_matrix()) return write_matrix_gradients(plan_, transforms_.span());
  if (fields_.size() == 0) return;
  constexpr std::int64_t kBlock = 2048;
  const MutableTensorView& result = *plan_.grad_coordinates;
  const std::int64_t groups = split_.groups.count();
  const auto add_block = [&](std::int64_t begin, std::int64_t count) {
    W* __restrict sums = field_of(0) + begin;
    for (std::int64_t group = 1; group < groups; ++group) {
      const W* terms = field_of(group) + begin;
      for (std::int64_t i = 0; i < count; ++i) sums[i] += terms[i];
    }
    if (groups_in_result_ > 0) return;
    visit_float_dtype(result.dtype(), [&]<class T>() {
      std::transform(sums, sums + count, result.data<T>() + begin, to_element<T, W>);
    });
  };
  parallel_for(context_, result.element_count(), 0.3 * double(groups),
               [&](std::int64_t begin, std::int64_t end) {
                 for (; begin < end; begin += kBlock)
                   add_block(begin, std::min(kBlock, end - begin));
               });
}

template <class W>
CoordinatesGradient<W>::Worker::Worker(const CoordinatesGradient& gradient)
    : gradient_(gradient),
      context_(serial(gradient.context_)),
      lattice_(lattice_of(gradient.plan_.input, gradient.plan_.sampler)) {
  const SampleBackwardPlan& plan = gradient.plan_;
  const BackwardSplit& split = gradient.split_;
  if (split.packs && split.shares == 1) {
    packed_ = {gradient.context_, packed_bytes(plan.input, split.groups.max_width())};
  }
  task_.input_channel_stride = plan.input.stride(1);
  task_.fill = static_cast<W>(plan.sampler.fill);
  if (plan.sampler.has_matrix()) return;
  task_.to_ahead = split.tiling.pixels_ahead() * plan.sampler.dims * std::int64_t{sizeof(W)};
}

template <class W>
void CoordinatesGradient<W>::Worker::begin(const Part& part) {
  const SampleBackwardPlan& plan = gradient_.plan_;
  const BackwardSplit& split = gradient_.split_;
  if (split.packs) {
    const TensorView planes = planes_of(plan.input, part);
    const MutableTensorView packed =
        split.shares > 1 ? packed_view(gradient_.shared_copy(part), planes)
                         : own_copy_.emplace(packed_.data(), planes, plan.sampler).view();
    lattice_ = lattice_of(packed, plan.sampler);
    task_.input = packed.data<W>();
    task_.channels = packed_width(part.channels);
  } else {
    const std::int64_t offset = plane_offset(plan.input, part.image, part.channel);
    task_.input = reinterpret_cast<const W*>(plan.input.data<std::byte>() + offset);
    task_.channels = part.channels;
  }
  task_.ahead = bytes_ahead(lattice_, plan.sampler.dims, sizeof(W));
  if (plan.sampler.has_matrix()) {
    const std::int64_t index = part.image * split.groups.count() + part.group;
    transforms_ = gradient_.transforms_.data() + index * split.tiling.count();
  } else {
    const std::int64_t per_image = pixel_count(plan.grad_output) * plan.sampler.dims;
    field_ = gradient_.field_of(part.group) + part.image * per_image;
  }
}

template <class W>
void CoordinatesGradient<W>::Worker::add(const Windows<W>& windows,
                                         const RunGradients<W>& gradients, const Source& source,
                                         std::int64_t tile, std::int64_t pixel) {
  const int dims = source.sampler.dims;
  W by_position[3 * kRunPixels];
  if (own_copy_) task_.sweep = own_copy_->fill_for(windows.reach, windows.count, context_);
  if (gradient_.split_.packs && !gradient_.plan_.grad_input) task_.sweep = gradients.sweep;
  task_.grad_output = gradients.data;
  task_.grad_channel_stride = gradients.channel_stride;
  task_.run_ahead = gradients.ahead;
  task_.to = field_ != nullptr ? field_ + pixel * dims : by_position;
  gradient_.kernel_(windows, lattice_, task_);
  if (field_ != nullptr) return;
  const auto reduce = dims == 2 ? add_to_transform<2, W> : add_to_transform<3, W>;
  reduce(by_position, source, pixel, windows.count, transforms_[tile]);
}

template class CoordinatesGradient<float>;
template class CoordinatesGradient<double>;

}  // namespace foveal::sampling
