#include "sampling/cpu/input_gradient.h"

#include "sampling/cpu/packing.h"

namespace foveal::sampling {
namespace {

bool has_planes(const TensorView& image) { return pixel_stride(image) == size_of(image.dtype()); }

// Parts that are summed in place and share cache lines cannot clear their own memory.
bool is_cleared_first(const TensorView& result, const BackwardSplit& split) {
  return !split.packs && split.groups.count() > 1 && !has_planes(result);
}

}  // namespace

template <class W>
void InputGradient<W>::prepare(const SampleBackwardPlan& plan, const BackwardSplit& split,
                               const Context& context) {
  const MutableTensorView& result = *plan.grad_input;
  if (!is_cleared_first(result, split)) return;
  parallel_for(context, result.element_count(), 0.2, [&](std::int64_t begin, std::int64_t end) {
    std::fill(result.data<W>() + begin, result.data<W>() + end, W(0));
  });
}

template <class W>
InputGradient<W>::InputGradient(const SampleBackwardPlan& plan, const BackwardSplit& split,
                                const Context& context)
    : result_(*plan.grad_input),
      sampler_(plan.sampler),
      split_(split),
      context_(serial(context)),
      axis_(sampler_.dims - 1),
      kernel_(scatter_kernel<W>(tap_count(sampler_.mode), sampler_.dims, split.packs)),
      has_planes_(has_planes(result_)),
      lattice_(lattice_of(result_, sampler_)) {
  const std::int64_t layers = lattice_.end[axis_];
  if (split.packs) {
    const std::int64_t layer_bytes = packed_bytes(result_, split.groups.max_width()) / layers;
    packed_ = {context, divide_up(layers, split.shares) * layer_bytes};
    return;
  }
  transfer_.lattice_channel_stride = result_.stride(1);
  layer_elements_ = pixel_count(result_) / layers * (has_planes_ ? 1 : result_.size(1));
  blocks_ = is_cleared_first(result_, split) ? 0 : 1;
}

template <class W>
MutableTensorView InputGradient<W>::part_of_result() const {
  return channels_of(result_, part_.image, part_.channel, part_.channels);
}

template <class W>
void InputGradient<W>::begin(const Part& part) {
  part_ = part;
  const std::int64_t layers = result_.size(layer_axis(sampler_));
  const std::int64_t first = layers * part.share / split_.shares;
  if (split_.packs) {
    const MutableTensorView packed = packed_view(packed_.data(), part_of_result());
    lattice_ = lattice_of(packed, sampler_);
    sums_ = packed.data<W>();
    transfer_.channels = packed_width(part.channels);
    layer_elements_ = packed.stride(layer_axis(sampler_));
    blocks_ = 1;
  } else {
    std::byte* planes = result_.data<std::byte>() + plane_offset(result_, part.image, part.channel);
    sums_ = reinterpret_cast<W*>(planes) + first * layer_elements_;
    transfer_.channels = part.channels;
    if (has_planes_) blocks_ = part.channels;
  }
  transfer_.ahead = bytes_ahead(lattice_, sampler_.dims, sizeof(W));
  lattice_.begin[axis_] = static_cast<std::int32_t>(first);
  lattice_.end[axis_] = static_cast<std::int32_t>(layers * (part.share + 1) / split_.shares);
  cleared_layers_ = 0;
}

// Layers are cleared just before the samples reach them, so that they are still in cache.
template <class W>
void InputGradient<W>::clear_up_to(std::int64_t layer) {
  if (std::min(layer, band_layers()) <= cleared_layers_) return;
  constexpr std::int64_t kLeastElements = 4096;
  layer = std::min(layer + kLeastElements / layer_elements_, band_layers());
  const std::int64_t count = (layer - cleared_layers_) * layer_elements_;
  W* first = sums_ + cleared_layers_ * layer_elements_;
  cleared_layers_ = layer;
  const std::int64_t stride = transfer_.lattice_channel_stride;
  const std::int64_t joined = count == stride ? blocks_ : 1;  // Whole planes follow each other.
  for (std::int64_t block = 0; block < blocks_; block += joined) {
    std::fill_n(first + block * stride, joined * count, W(0));
  }
}

template <class W>
bool InputGradient<W>::stays_in_band(const Reach& reach) const {
  return std::max<std::int64_t>(reach.begin, 0) >= lattice_.begin[axis_] &&
         std::min(reach.end, lattice_.axes[axis_].size) <= lattice_.end[axis_];
}

template <class W>
void InputGradient<W>::add(Windows<W>& windows, const Lattice& located,
                           const RunGradients<W>& gradients) {
  const bool fits = &located == &lattice_ || (std::ranges::equal(located.stride, lattice_.stride) &&
                                              stays_in_band(windows.reach));
  if (!fits) confine_windows(lattice_, tap_count(sampler_.mode), sampler_.dims, windows);
  if (windows.all_outside()) return;
  clear_up_to(windows.reach.end - lattice_.begin[axis_]);
  // The offsets count from the begin of their own lattice.
  const Lattice& lattice = fits ? located : lattice_;
  const std::int64_t skipped = (lattice_.begin[axis_] - lattice.begin[axis_]) * layer_elements_;
  transfer_.to = const_cast<void*>(address_past(sums_, -skipped * std::int64_t{sizeof(W)}));
  transfer_.from = gradients.data;
  transfer_.run_channel_stride = gradients.channel_stride;
  transfer_.run_ahead = gradients.ahead;
  transfer_.sweep = gradients.sweep;
  kernel_(windows, lattice, transfer_);
}

template <class W>
void InputGradient<W>::finish() {
  clear_up_to(band_layers());
  if (!split_.packs) return;
  const int axis = layer_axis(sampler_);
  const MutableTensorView planes = part_of_result();
  unpack_image(narrow(planes, axis, lattice_.begin[axis_], lattice_.end[axis_]),
               narrow(packed_view(packed_.data(), planes), axis, 0, band_layers()),
               suits_non_temporal_stores(result_), context_);
}

template class InputGradient<float>;
template class InputGradient<double>;

}  // namespace foveal::sampling
