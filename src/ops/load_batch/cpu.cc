#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "image/color.h"
#include "image/normalize.h"
#include "layout/copy.h"
#include "ops/load_batch/plan.h"
#include "ops/load_batch/slot.h"
#include "resample/resampler.h"

namespace foveal::ops {
namespace {

using resample::drop_unused_ends;
using resample::ExactTaps;
using resample::kStripRows;
using resample::mirror;
using resample::pillow_taps;
using resample::Resampler;
using resample::Resampling;
using resample::TapSpan;
using resample::WeightWidth;

constexpr std::int64_t kStrip = kStripRows<std::uint8_t>;

// Returns the source pixels that the taps use.
TapSpan plan_axis(const AxisGeometry& axis, ResizeMode mode, AxisReduction reduction,
                  ExactTaps& taps) {
  const auto factor = static_cast<double>(reduction.factor);
  const double start = static_cast<double>(axis.crop_start) / factor + reduction.shift;
  const double extent = static_cast<double>(axis.crop_size) / factor;
  const double first = std::floor(start);
  const auto inputs = static_cast<std::int64_t>(std::ceil(start + extent) - first);
  taps = pillow_taps(mode, {inputs, axis.resized_size, start - first, extent},
                     {axis.window_start, axis.window_size});
  const TapSpan used = drop_unused_ends(taps);
  return {static_cast<std::int64_t>(first) + used.first, used.count};
}

TensorView part_of(const TensorView& pixels, const Region& region) {
  const Strides& strides = pixels.byte_strides();
  return {pixels.data<std::byte>() + region.top * strides[0] + region.left * strides[1],
          pixels.dtype(),
          {region.height, region.width, pixels.size(2)},
          strides};
}

// A frame's rows with the result's channels. They are read in place if they are such already.
class FrameRows final : public image::RowStream<std::uint8_t> {
 public:
  FrameRows(const TensorView& pixels, int channels, const Context& context)
      : RowStream(context, pixels.size(1) * channels, kStrip),
        pixels_(pixels),
        channels_(channels) {}

  void write(std::int64_t first, std::int64_t count, std::uint8_t* rows,
             std::int64_t stride) override {
    check_interrupted("load_batch", context());
    const std::int64_t width = pixels_.size(1);
    const TensorView strip = part_of(pixels_, {first, 0, count, width});
    // Alpha is left out, and grey is repeated.
    const Shape shape{count, width, std::max<std::int64_t>(channels_, pixels_.size(2) > 2 ? 3 : 1)};
    Strides strides = strip.byte_strides();
    if (pixels_.size(2) == 1) strides[2] = 0;
    const TensorView colors(strip.data(), DType::kUInt8, shape, strides);
    if (shape[2] == channels_) {
      return copy_view({rows, DType::kUInt8, shape, {stride, channels_, 1}}, colors, context());
    }
    const DenseView rgb(colors, context());
    for (std::int64_t y = 0; y < count; ++y) {
      image::convert_row(rgb.data<std::uint8_t>() + y * width * 3, image::PixelFormat::kRgb,
                         rows + y * stride, image::PixelFormat::kGray, width, 8);
    }
  }

 private:
  void locate(std::int64_t first, std::int64_t count, const std::uint8_t** addresses) override {
    const Strides& strides = pixels_.byte_strides();
    if (pixels_.size(2) != channels_ || strides[1] != channels_ ||
        (channels_ > 1 && strides[2] != 1)) {
      return RowStream::locate(first, count, addresses);
    }
    check_interrupted("load_batch", context());
    for (std::int64_t y = 0; y < count; ++y) {
      addresses[y] = pixels_.data<std::uint8_t>() + (first + y) * strides[0];
    }
  }

  TensorView pixels_;
  int channels_;
};

std::int64_t slot_bytes(const BatchTarget& target) {
  return target.height * target.width * target.format.channels * size_of(target.images.dtype());
}

// One plane of a slot, or all of it if the channels are interleaved.
class PlaneWriter {
 public:
  PlaneWriter(const BatchTarget& target, std::int64_t slot, int channel)
      : normalize_(target.format, target.images.dtype(), channel),
        pixel_samples_(channel == image::Normalizer::kInterleaved ? target.format.channels : 1),
        pixel_bytes_(pixel_samples_ * size_of(target.images.dtype())),
        width_(target.width),
        data_(target.images.data<std::byte>() + slot * slot_bytes(target) +
              std::max(channel, 0) * target.height * width_ * pixel_bytes_) {
    for (int i = 0; i < kFillPixels * pixel_samples_; ++i) {
      fill_[i] = target.format.fill[std::max(channel, 0) + i % pixel_samples_];
    }
  }

  void write(std::int64_t y, std::int64_t x, const std::uint8_t* pixels, std::int64_t count) const {
    normalize_(pixels, count * pixel_samples_, data_ + (y * width_ + x) * pixel_bytes_);
  }

  // The pixels may run on into the next rows.
  void pad(std::int64_t y, std::int64_t x, std::int64_t count) const {
    for (std::int64_t done = 0; done < count; done += kFillPixels) {
      write(y, x + done, fill_, std::min<std::int64_t>(kFillPixels, count - done));
    }
  }

 private:
  static constexpr int kFillPixels = 192;

  image::Normalizer normalize_;
  int pixel_samples_;
  std::int64_t pixel_bytes_;
  std::int64_t width_;
  std::byte* data_;
  std::uint8_t fill_[kFillPixels * ResultFormat::kMaxChannels] = {};
};

}  // namespace

WindowTaps::WindowTaps(const ImageGeometry& geometry, ResizeMode mode, AxisReduction y,
                       AxisReduction x) {
  const TapSpan rows = plan_axis(geometry.y, mode, y, vertical);
  const TapSpan columns = plan_axis(geometry.x, mode, x, horizontal);
  region = {rows.first, columns.first, rows.count, columns.count};
  if (geometry.flip) mirror(horizontal);
}

void fill_slot(const BatchTarget& target, std::int64_t slot, const ImageGeometry& geometry,
               const WindowTaps& taps, image::RowStream<std::uint8_t>& source,
               const Context& context) {
  const int channels = target.format.channels;
  const bool planar = target.layout == Layout::kChannelsFirst;
  // Picking pixels rounds nothing, so it may take the cheaper order.
  const bool vertical_first = target.interpolation == ResizeMode::kNearest
                                  ? taps.vertical.outputs() < taps.vertical.inputs
                                  : geometry.vertical_first;
  const Resampling<std::uint8_t> resampling(
      taps.vertical, taps.horizontal,
      {channels, vertical_first, target.fast ? WeightWidth::kNarrow : WeightWidth::kFull});
  const Resampler<std::uint8_t> resampler(resampling, source, context);

  const std::int64_t height = geometry.y.window_size;
  const std::int64_t width = geometry.x.window_size;
  const std::int64_t top = geometry.y.offset;
  const std::int64_t left =
      geometry.flip ? target.width - width - geometry.x.offset : geometry.x.offset;
  std::vector<PlaneWriter> planes;
  planes.reserve(static_cast<std::size_t>(channels));
  for (int channel = 0; channel < (planar ? channels : 1); ++channel) {
    const PlaneWriter& plane =
        planes.emplace_back(target, slot, planar ? channel : image::Normalizer::kInterleaved);
    plane.pad(0, 0, top * target.width);
    plane.pad(top + height, 0, (target.height - top - height) * target.width);
  }

  image::RowStream<std::uint8_t>& resized = resampler.output();
  resized.restart(0, height);
  const std::int64_t length = width * channels;
  const std::int64_t strip_bytes = std::min(kStrip, height) * length;
  const bool splits = planes.size() > 1;
  const Scratch<std::uint8_t> strips(context, splits ? 2 * strip_bytes : strip_bytes);
  for (std::int64_t first = 0; first < height; first += kStrip) {
    check_interrupted("load_batch", context);
    const std::int64_t count = std::min(kStrip, height - first);
    std::uint8_t* pixels = strips.data();
    resized.write(first, count, pixels, length);
    if (splits) {
      pixels += strip_bytes;
      copy_view({pixels, {channels, count * width}},
                {strips.data(), DType::kUInt8, {channels, count * width}, {1, channels}},
                serial(context));
    }
    for (const PlaneWriter& plane : planes) {
      for (std::int64_t y = top + first; y < top + first + count; ++y) {
        plane.pad(y, 0, left);
        plane.write(y, left, pixels, width);
        plane.pad(y, left + width, target.width - left - width);
        pixels += length / std::ssize(planes);
      }
    }
  }
}

void fill_slot(const BatchTarget& target, std::int64_t slot, const ImageGeometry& geometry,
               const WindowTaps& taps, const TensorView& pixels, const Context& context) {
  FrameRows source(pixels, target.format.channels, context);
  fill_slot(target, slot, geometry, taps, source, context);
}

void fill_slot(const BatchTarget& target, const Frame& frame, const Context& context) {
  if (frame.failed) return clear_slot(target, frame.slot);
  const WindowTaps taps(frame.geometry, target.interpolation);
  fill_slot(target, frame.slot, frame.geometry, taps, part_of(frame.pixels, taps.region), context);
}

void clear_slot(const BatchTarget& target, std::int64_t slot) {
  std::memset(target.images.data<std::byte>() + slot * slot_bytes(target), 0,
              static_cast<std::size_t>(slot_bytes(target)));
}

void load_frames_cpu(const LoadFramesPlan& plan, const Context& context) {
  if (plan.frames.empty()) return;
  const double nanoseconds =
      0.2 * static_cast<double>(plan.frames[0].pixels.element_count() + slot_bytes(plan.target));
  parallel_tasks(context, std::ssize(plan.frames), nanoseconds, [&](TaskQueue& queue) {
    while (const auto index = queue.next()) {
      check_interrupted("load_batch", context);
      fill_slot(plan.target, plan.frames.data()[*index], context);
    }
  });
}

}  // namespace foveal::ops
