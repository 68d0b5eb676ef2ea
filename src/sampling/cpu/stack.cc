#include "sampling/cpu/stack.h"

namespace foveal::sampling {

std::int64_t stack_height(const Sampler& sampler, const TensorView& image,
                          const TensorView& samples) {
  // More channels share a run's set-up anyway, and have kernels of their own.
  constexpr std::int64_t kMostChannels = 4;
  if (sampler.source != CoordinateSource::kGrid || image.size(1) > kMostChannels) return 1;
  const std::int64_t height = std::min(image.size(0), kRunPixels / pixel_count(samples));
  if (height < 2) return 1;
  const std::int64_t spare = -std::int64_t{kEdgeOffset} - 1 - pixel_span(image);
  return std::min(height, 1 + spare / std::max<std::int64_t>(1, std::abs(image.stride(0))));
}

StackedGrid::StackedGrid(const Sampler& sampler, const TensorView& grid, const Context& context)
    : dense_(grid, context),
      row_(dense_.data(), grid.dtype(),
           {1, 1, 1, grid.element_count() / sampler.dims, sampler.dims}),
      sources_(sampler, row_, row_.permute({0, 4, 1, 2, 3}), context) {}

template <class W>
StackLocator<W>::StackLocator(const StackedGrid& grid, const TensorView& image,
                              std::int64_t samples_per_image, bool with_derivatives,
                              const Context& context)
    : image_(image),
      lattice_(lattice_of(image, grid.sources().common().sampler)),
      locator_(grid.sources(), grid.sources().common().sampler, with_derivatives, kRunPixels,
               context),
      samples_per_image_(samples_per_image) {
  locator_.select_image(0);
}

// The spare lanes of a last vector stay in the first image, since they are read too.
template <class W>
void StackLocator<W>::tabulate_images(std::int64_t images) {
  if (std::exchange(tabulated_images_, images) == images) return;
  std::int32_t* next = image_offsets_;
  for (std::int64_t n = 0; n < images; ++n) {
    next = std::fill_n(next, samples_per_image_, static_cast<std::int32_t>(n * image_.stride(0)));
  }
  std::fill_n(next, kMaxLanes, 0);
}

template <class W>
const Windows<W>& StackLocator<W>::locate(std::int64_t first_image, std::int64_t images) {
  tabulate_images(images);
  const auto count = static_cast<int>(images * samples_per_image_);
  return locator_.locate(lattice_, first_image * samples_per_image_, count, image_offsets_);
}

template class StackLocator<float>;
template class StackLocator<double>;

StackPlanes::StackPlanes(const TensorView& samples, std::int64_t most_images,
                         const Context& context)
    : samples_(samples), most_images_(std::min(most_images, samples.size(0))) {
  if (samples.size(1) == 1 && samples.is_contiguous()) return;
  staging_ = {context, samples.size(1) * channel_stride() * size_of(samples.dtype())};
}

MutableTensorView StackPlanes::of(std::int64_t first_image, std::int64_t images) const {
  const Shape& shape = samples_.shape();
  void* data = is_staged() ? staging_.data()
                           : const_cast<std::byte*>(samples_.data<std::byte>()) +
                                 plane_offset(samples_, first_image, 0);
  const MutableTensorView planes(data, samples_.dtype(),
                                 {shape[1], most_images_, shape[2], shape[3], shape[4]});
  return narrow(planes.permute({1, 0, 2, 3, 4}), 0, 0, images);
}

}  // namespace foveal::sampling
