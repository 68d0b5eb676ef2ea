// The output's pixels, numbered through the batch, are taken a tile at a time. The tile's columns
// stay in cache between the sampling and the caller's matrix product, and no memory grows with the
// batch.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/parallel.h"
#include "layout/convert.h"
#include "ops/deform_conv2d/columns.h"

namespace foveal::ops {
namespace {

// Neither may depend on the threads, since the weight's gradient is summed by tiles.
constexpr std::int64_t kTileBytes = 1 << 20;
constexpr std::int64_t kLeastTilePixels = 384;  // A BLAS repacks the weights for each product.

Tensor transposed(const Tensor& matrices) {
  return {matrices.permute({0, 2, 1}), matrices.owner()};
}

// The start of a buffer, in another shape.
Tensor shaped(const Tensor& buffer, const Shape& shape) {
  return {{buffer.data(), buffer.dtype(), shape}, buffer.owner()};
}

// A tile's operands. For each group of channels, outputs = weights x columns. The sampler orders a
// column by taps and the weights are ordered by channels, so one of the two is transposed.
template <class T>
class ProductTile {
 public:
  ProductTile(const Convolution& convolution, const Context& context)
      : c_(convolution),
        context_(context),
        capacity_(capacity_for(convolution)),
        // The taps of one group among several have no single stride.
        regroups_(c_.groups() > 1 || c_.input.size(0) * c_.pixels() < c_.weight.size(0)),
        weights_(scratch_tensor(context, in_own_order(c_.weight).shape(), kDType<T>)),
        columns_(scratch_tensor(context, {capacity_, c_.taps(), c_.channels()}, kDType<T>)),
        grouped_(regroups_ ? scratch_tensor(context, columns_.shape(), kDType<T>) : columns_),
        outputs_(scratch_tensor(context, {c_.weight.size(0), capacity_}, kDType<T>)) {
    layout::copy_converted(weights_, in_own_order(c_.weight), context);
  }

  // The weight or its gradient, with its axes as the products have them.
  template <class View>
  View in_own_order(const View& weight) const {
    return regroups_ ? weight : weight.permute({0, 2, 3, 1});
  }

  bool is_whole_batch() const { return capacity_ == c_.input.size(0) * c_.pixels(); }

  // Goes to the next tile, if there is one.
  bool advance() {
    check_interrupted(c_.op, context_);
    begin_ += count_;
    count_ = std::min(capacity_, c_.input.size(0) * c_.pixels() - begin_);
    return count_ > 0;
  }

  // Calls visit(range, its columns, its outputs as [O, pixels]) for each image in the tile.
  template <class Visit>
  void for_each_image(const Visit& visit) const {
    for (std::int64_t place = 0; place < count_;) {
      const std::int64_t first = (begin_ + place) % c_.pixels();
      const PixelRange range{(begin_ + place) / c_.pixels(), first,
                             std::min(c_.pixels() - first, count_ - place)};
      const MutableTensorView outputs = shaped(outputs_, {c_.weight.size(0), count_});
      visit(range, columns_.data<T>() + place * c_.taps() * c_.channels(),
            narrow(outputs, 1, place, place + range.count));
      place += range.count;
    }
  }

  void multiply_to_outputs() const { c_.product(weights(), regrouped_columns(), outputs()); }

  // From the outputs' gradient to the columns'.
  void multiply_to_columns() const {
    if (!regroups_)
      return c_.product(transposed(outputs()), weights(), shaped(columns_, {1, count_, depth()}));
    c_.product(transposed(weights()), outputs(), shaped(grouped_, {c_.groups(), depth(), count_}));
    copy_view(columns_by_channel(), shaped(grouped_, columns_by_channel().shape()), context_);
  }

  // From the outputs' gradient and the columns to the tile's term of the weight's gradient.
  void multiply_to_weights(const Tensor& term) const {
    c_.product(outputs(), transposed(regrouped_columns()), shaped(term, weights().shape()));
  }

 private:
  static std::int64_t capacity_for(const Convolution& c) {
    const std::int64_t length =
        std::max(saturating_multiply(c.taps(), c.channels()), c.weight.size(0));
    const std::int64_t total = c.input.size(0) * c.pixels();
    const std::int64_t most = std::max(kLeastTilePixels, kTileBytes / size_of(kDType<T>) / length);
    return std::min(total, round_up(divide_up(total, divide_up(total, most)), 64));
  }

  std::int64_t depth() const { return c_.taps() * c_.weight.size(1); }
  std::int64_t group_outputs() const { return c_.weight.size(0) / c_.groups(); }
  Tensor weights() const { return shaped(weights_, {c_.groups(), group_outputs(), depth()}); }
  Tensor outputs() const { return shaped(outputs_, {c_.groups(), group_outputs(), count_}); }

  MutableTensorView columns_by_channel() const {
    return shaped(columns_, {count_, c_.taps(), c_.channels()}).permute({2, 1, 0});
  }

  // As [groups, depth, pixels].
  Tensor regrouped_columns() const {
    if (!regroups_) return transposed(shaped(columns_, {1, count_, depth()}));
    copy_view(shaped(grouped_, columns_by_channel().shape()), columns_by_channel(), context_);
    return shaped(grouped_, {c_.groups(), depth(), count_});
  }

  const Convolution& c_;
  const Context& context_;
  std::int64_t capacity_;
  bool regroups_;
  Tensor weights_, columns_, grouped_, outputs_;
  std::int64_t begin_ = 0;
  std::int64_t count_ = 0;
};

// Of a C-contiguous batch, as [channels, pixels].
MutableTensorView planes_of(const MutableTensorView& batch, std::int64_t image) {
  return {batch.data<std::byte>() + image * (batch.byte_count() / batch.size(0)),
          batch.dtype(),
          {batch.size(1), batch.size(2) * batch.size(3)}};
}

template <class T>
void convolve(const DeformConv2dPlan& plan, const Context& context) {
  const Convolution& c = plan.convolution;
  std::optional<layout::DenseArray<T>> bias;
  if (c.bias) bias.emplace(*c.bias, context);
  ColumnSampler<T> sampler(c, context);
  for (ProductTile<T> tile(c, context); tile.advance();) {
    tile.for_each_image([&](PixelRange range, T* columns, const auto& /*outputs*/) {
      sampler.sample(range, columns);
    });
    tile.multiply_to_outputs();
    tile.for_each_image([&](PixelRange range, T* /*columns*/, const MutableTensorView& outputs) {
      for (std::int64_t o = 0; bias && o < outputs.size(0); ++o) {
        const T term = bias->data()[o];
        for (T& value : std::span(outputs.data<T>() + o * outputs.stride(0), range.count))
          value += term;
      }
      layout::copy_converted(
          narrow(planes_of(plan.output, range.image), 1, range.begin, range.begin + range.count),
          outputs, context);
    });
  }
}

// The gradients that are written image by image: the input's, the offset's and the mask's.
template <class T>
class ImageGradients {
 public:
  ImageGradients(const DeformConv2dBackwardPlan& plan, ColumnSampler<T>& sampler,
                 const Context& context)
      : plan_(plan), sampler_(sampler), context_(context) {
    if (plan.gradients.input) sums_.emplace(sampler.make_sums());
  }

  bool are_wanted() const { return sums_ || has_points(); }

  // Ranges come in order.
  void add(PixelRange range, const T* grad_columns) {
    if (range.begin == 0) {
      offset_.emplace(image_of(plan_.gradients.offset, range.image), context_);
      mask_.emplace(image_of(plan_.gradients.mask, range.image), context_);
    }
    if (has_points()) sampler_.differentiate(range, grad_columns, offset_->data(), mask_->data());
    if (sums_) sampler_.scatter(range, grad_columns, *sums_);
    if (range.begin + range.count < plan_.convolution.pixels()) return;
    offset_->finish();
    mask_->finish();
    if (!sums_) return;
    const Shape& shape = plan_.convolution.input.shape();
    const MutableTensorView planes = planes_of(*plan_.gradients.input, range.image);
    layout::copy_converted({planes.data(), planes.dtype(), {shape[1], shape[2], shape[3]}},
                           sums_->view(0).permute({2, 0, 1}), context_);
    sums_->clear();
  }

 private:
  static std::optional<MutableTensorView> image_of(const std::optional<Tensor>& batch,
                                                   std::int64_t image) {
    return batch ? std::optional(planes_of(*batch, image)) : std::nullopt;
  }
  bool has_points() const { return plan_.gradients.offset || plan_.gradients.mask; }

  const DeformConv2dBackwardPlan& plan_;
  ColumnSampler<T>& sampler_;
  const Context& context_;
  std::optional<sampling::BorderedMaps<T>> sums_;
  std::optional<layout::DenseResult<T>> offset_, mask_;
};

// In float64, and in several chains that overlap.
template <class T>
double sum_of(const T* values, std::int64_t count) {
  double sums[8] = {};
  std::int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    for (int k = 0; k < 8; ++k) sums[k] += values[i + k];
  }
  return std::accumulate(values + i, values + count, std::accumulate(sums, sums + 8, 0.0));
}

template <class T>
void differentiate(const DeformConv2dBackwardPlan& plan, const Context& context) {
  const Convolution& c = plan.convolution;
  const DeformConv2dGradients& wanted = plan.gradients;
  ColumnSampler<T> sampler(c, context);
  ImageGradients<T> images(plan, sampler, context);
  CurrentImage<T> grad_output;
  ProductTile<T> tile(c, context);
  const Shape kernel = wanted.weight ? tile.in_own_order(c.weight).shape() : Shape{0};
  const Tensor weight_term = scratch_tensor(context, kernel, kDType<T>);
  // A large batch has thousands of tiles, so their terms are added in float64.
  const Scratch<double> weight_sums(context,
                                    tile.is_whole_batch() ? 0 : weight_term.element_count());
  const Scratch<double> bias_sums(context, c.weight.size(0));
  std::fill(weight_sums.begin(), weight_sums.end(), 0);
  std::fill(bias_sums.begin(), bias_sums.end(), 0);

  while (tile.advance()) {
    tile.for_each_image([&](PixelRange range, T* /*columns*/, const MutableTensorView& outputs) {
      const T* from = grad_output.select(plan.grad_output, range.image, context) + range.begin;
      for (std::int64_t o = 0; o < outputs.size(0); ++o, from += c.pixels()) {
        std::copy_n(from, range.count, outputs.data<T>() + o * outputs.stride(0));
        if (wanted.bias) bias_sums[o] += sum_of(from, range.count);
      }
    });
    if (images.are_wanted()) tile.multiply_to_columns();
    tile.for_each_image([&](PixelRange range, T* columns, const auto& /*outputs*/) {
      if (images.are_wanted()) images.add(range, columns);
      if (wanted.weight) sampler.sample(range, columns);
    });
    if (!wanted.weight) continue;
    tile.multiply_to_weights(weight_term);
    const T* term = weight_term.data<T>();
    for (double& sum : weight_sums) sum += *term++;
  }
  if (wanted.weight) {
    const TensorView total =
        tile.is_whole_batch() ? TensorView(weight_term) : TensorView(weight_sums.data(), kernel);
    layout::copy_converted(tile.template in_own_order<MutableTensorView>(*wanted.weight), total,
                           context);
  }
  if (wanted.bias)
    layout::copy_converted(*wanted.bias, {bias_sums.data(), wanted.bias->shape()}, context);
}

}  // namespace

void deform_conv2d_cpu(const DeformConv2dPlan& plan, const Context& context) {
  visit_real(plan.output.dtype(), [&]<class T>() { convolve<T>(plan, context); });
}

void deform_conv2d_backward_cpu(const DeformConv2dBackwardPlan& plan, const Context& context) {
  if (!plan.grad_output.empty()) {
    return visit_real(plan.convolution.input.dtype(),
                      [&]<class T>() { differentiate<T>(plan, context); });
  }
  const auto& [input, offset, weight, bias, mask] = plan.gradients;
  for (const auto& gradient : {input, offset, weight, bias, mask}) {
    if (gradient && !gradient->empty()) std::memset(gradient->data(), 0, gradient->byte_count());
  }
}

}  // namespace foveal::ops
