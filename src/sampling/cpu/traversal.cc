#include "sampling/cpu/traversal.h"

#include "core/parallel.h"
#include "layout/copy.h"
#include "sampling/cpu/matrices.h"
#include "simd/convert.h"

namespace foveal::sampling {
namespace {

Tensor borrowed(const TensorView& view) {
  return {{const_cast<void*>(view.data()), view.dtype(), view.shape(), view.byte_strides()},
          nullptr};
}

Tensor dense_copy(const TensorView& view, const Context& context) {
  Tensor copy = scratch_tensor(context, view.shape(), view.dtype());
  copy_view(copy, view, context);
  return copy;
}

}  // namespace

std::optional<std::int64_t> pixel_stride(const TensorView& view, int axis) {
  std::optional<std::int64_t> stride;
  std::int64_t pixels = 1;
  for (int a = axis + 2; a >= axis; --a) {
    if (view.size(a) == 1) continue;
    if (!stride) stride = view.byte_strides()[a];
    if (view.byte_strides()[a] != checked_multiply(*stride, pixels)) return std::nullopt;
    pixels *= view.size(a);
  }
  return stride.value_or(size_of(view.dtype()));
}

std::int64_t pixel_span(const TensorView& image) {
  std::int64_t span = 0;
  for (int axis = 2; axis < 5; ++axis) {
    const std::int64_t stride = std::abs(image.stride(axis));
    span = saturating_add(span, saturating_multiply(image.size(axis) - 1, stride));
  }
  return span;
}

bool fits_lanes(const Sampler& sampler, const TensorView& image, const TensorView& output) {
  constexpr std::int64_t kMaxSize = (1 << 24) - 8;
  if (sampler.source == CoordinateSource::kFlow && output.size(4) > kMaxSize) return false;
  return std::max({image.size(2), image.size(3), image.size(4)}) <= kMaxSize &&
         -pixel_span(image) > kEdgeOffset;
}

Lattice lattice_of(const TensorView& image, const Sampler& sampler) {
  Lattice lattice{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = image.size(4 - axis);
    lattice.axes[axis] = {size, sampler.padding, sampler.align_corners, sampler.normalized,
                          sampler.dims};
    lattice.float_axes[axis] = {size, sampler.padding, sampler.align_corners, sampler.normalized,
                                sampler.dims};
    lattice.stride[axis] = size > 1 ? static_cast<std::int32_t>(image.stride(4 - axis)) : 0;
    lattice.end[axis] = static_cast<std::int32_t>(size);
  }
  return lattice;
}

void set_fill(double fill, DType dtype, Transfer& transfer) {
  transfer.fill = fill;
  for (std::size_t at = 0; at < transfer.fill_bytes.size(); at += size_of(dtype)) {
    store_element(fill, &transfer.fill_bytes[at], dtype);
  }
}

Tensor widened(const TensorView& view, const Context& context) {
  if (size_of(view.dtype()) >= 4) {
    return view.is_aligned() ? borrowed(view) : dense_copy(view, context);
  }
  Tensor wide = scratch_tensor(context, view.shape(), DType::kFloat32);
  convert_dense(DenseView(view, context), wide, context);
  return wide;
}

void convert_dense(const TensorView& from, const MutableTensorView& to, const Context& context) {
  parallel_for(context, from.element_count(), 0.3, [&](std::int64_t begin, std::int64_t end) {
    const auto at = [&](const auto& view) {
      return view.template data<std::byte>() + begin * size_of(view.dtype());
    };
    if (to.dtype() == DType::kFloat32) {
      simd::widen_row(at(from), from.dtype(), to.data<float>() + begin, end - begin);
    } else {
      simd::narrow_row(from.data<float>() + begin, at(to), to.dtype(), end - begin);
    }
  });
}

Tiling::Tiling(const TensorView& output, std::int64_t pixels) {
  const std::int64_t total = pixel_count(output);
  const bool is_wide = output.size(4) > 2 * kRunPixels && pixels > kRunPixels;
  width_ = is_wide ? output.size(4) : total;
  height_ = total / width_;
  length_ = is_wide && height_ > 1 ? kRunPixels : std::min(pixels, total);
  rows_ = std::clamp<std::int64_t>(pixels / length_, 1, height_);
  across_ = divide_up(width_, length_);
  count_ = across_ * divide_up(height_, rows_);
}

OutputTile Tiling::operator[](std::int64_t index) const {
  if (count_ == 1) return {0, rows_, length_, width_};
  const std::int64_t y = index / across_ * rows_;
  const std::int64_t x = index % across_ * length_;
  return {y * width_ + x, std::min(rows_, height_ - y), std::min(length_, width_ - x), width_};
}

Sources::Sources(const Sampler& sampler, const TensorView& coordinates, const TensorView& output,
                 const Context& context)
    : coordinates_(sampler.has_matrix() ? borrowed(coordinates) : widened(coordinates, context)),
      common_{.sampler = sampler, .width = output.size(4), .height = output.size(3)} {
  if (sampler.has_matrix()) return;
  const std::int64_t bytes = size_of(coordinates_.dtype());
  const std::optional<std::int64_t> stride = pixel_stride(coordinates_, 1);
  common_.interleaved = stride != bytes;
  if (common_.interleaved && (stride != sampler.dims * bytes || coordinates_.stride(4) != 1)) {
    coordinates_ = dense_copy(coordinates_, context);
  }
  common_.axis_stride = coordinates_.stride(4);
  common_.readable_pixels = pixel_count(output);
  if (coordinates_.is_contiguous()) adjoining_pixels_ = pixel_count(output);
}

void Sources::select_image(std::int64_t n, Source& source) const {
  if (source.sampler.has_matrix()) source.transform = transform_of(source.sampler, coordinates_, n);
  source.field = coordinates_.data<std::byte>() + n * coordinates_.byte_strides()[0];
  source.readable_pixels =
      common_.readable_pixels + (coordinates_.size(0) - 1 - n) * adjoining_pixels_;
}

}  // namespace foveal::sampling
