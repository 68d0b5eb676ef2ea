#include <algorithm>
#include <vector>

#include "core/scratch.h"
#include "core/visit_dtype.h"
#include "cuda/kernel.h"
#include "ops/load_batch/plan.h"
#include "resample/resize_filter.h"

// Three launches serve a whole batch of frames of any sizes: one for the filters' weights, and one
// for each of Pillow's two passes, between which the pixels are rounded to uint8.
namespace foveal::cuda {
namespace {

using ops::AxisGeometry;
using ops::BatchTarget;
using ops::converted_sample;
using ops::Frame;
using ops::LoadFramesPlan;
using ops::ResultFormat;
using resample::AxisFilter;
using resample::NearestWalk;
using resample::TapSpan;
using resample::to_fixed_weight;
using resample::to_pixel;

constexpr int kFrameThreads = 256;

// The filter along one axis of one frame. Its table has a column for each pixel of the window, and
// the rows: first tap, number of taps, and the taps' weights.
struct AxisTable {
  AxisGeometry geometry;
  std::int64_t start;  // In the batch's tables.

  FOVEAL_HOST_DEVICE std::int64_t at(std::int64_t row, std::int64_t output) const {
    return start + row * geometry.window_size + output;
  }
};

// Arrays are indexed by axis: 0 is y and 1 is x.
struct FrameJob {
  const std::uint8_t* crop;
  std::int64_t strides[2];
  std::int64_t channel_stride;
  int channels;  // 0 if the frame has failed.
  int first_axis;
  bool flip;
  AxisTable tables[2];
  // Between the passes: [rows, columns, channels], and where along the second axis that begins.
  std::int64_t middle_start;
  std::int64_t middle_sizes[2];
  std::int64_t middle_origin;
};

// Runs body(job, frame, index) for each frame and each index below `count`.
template <class Body>
struct ForEachFrame {
  static constexpr int kThreads = kFrameThreads;
  const FrameJob* jobs;
  Divisor blocks_per_frame;
  Body body;

  FOVEAL_DEVICE void operator()(const Block& block) const {
    std::uint32_t frame = block.index;
    const std::uint32_t first = blocks_per_frame.peel(frame) * kThreads;
    block.each_thread([&](int thread) { body(jobs[frame], frame, first + thread); });
  }
};

template <class Body>
void launch_per_frame(const Stream& stream, const Scratch<FrameJob>& jobs, std::int64_t count,
                      const Body& body) {
  if (count > kMaxBlocks)
    fail_argument(stream.op(), "on CUDA an image must have fewer than 2^31 pixels");
  if (count == 0) return;
  const std::int64_t blocks = divide_up(count, kFrameThreads);
  launch(stream, blocks * jobs.size(), ForEachFrame<Body>{jobs.data(), Divisor(blocks), body});
}

struct FillTables {
  ResizeMode mode;
  std::int32_t* tables;

  FOVEAL_DEVICE void operator()(const FrameJob& job, std::uint32_t /*frame*/,
                                std::uint32_t index) const {
    const AxisTable table = job.tables[index % 2];
    const AxisGeometry& axis = table.geometry;
    const std::int64_t column = index / 2;
    if (column >= axis.window_size) return;
    const std::int64_t output = axis.window_start + column;
    TapSpan span{0, 1};
    if (mode == ResizeMode::kNearest) {
      NearestWalk walk(axis.crop_size, axis.resized_size);
      for (std::int64_t i = 0; i <= output; ++i) span.first = walk.next();
      tables[table.at(2, column)] = to_fixed_weight(1);
    } else {
      const AxisFilter filter(mode, axis.crop_size, axis.resized_size);
      span = filter.taps(output);
      double total = 0;
      for (std::int64_t p = span.first; p < span.end(); ++p) total += filter.weight(output, p);
      for (std::int64_t k = 0; k < span.count; ++k) {
        tables[table.at(2 + k, column)] =
            to_fixed_weight(filter.weight(output, span.first + k) / total);
      }
    }
    tables[table.at(0, column)] = static_cast<std::int32_t>(span.first);
    tables[table.at(1, column)] = static_cast<std::int32_t>(span.count);
  }
};

// One pixel of a pass. read(tap, channel) gives the samples along the axis.
template <int kChannels, class Read>
FOVEAL_DEVICE void blend(const std::int32_t* tables, const AxisTable& table, std::int64_t column,
                         const Read& read, std::uint8_t* pixel) {
  const int first = load(tables + table.at(0, column));
  const int count = load(tables + table.at(1, column));
  const std::int32_t* weights = tables + table.at(2, column);
  const std::int64_t step = table.geometry.window_size;
  std::int32_t sums[kChannels] = {};
  for (int k = 0; k < count; ++k) {
    const std::int32_t weight = load(weights + k * step);
    FOVEAL_UNROLL
    for (int channel = 0; channel < kChannels; ++channel)
      sums[channel] += weight * read(first + k, channel);
  }
  FOVEAL_UNROLL
  for (int channel = 0; channel < kChannels; ++channel) pixel[channel] = to_pixel(sums[channel]);
}

template <int kChannels>
struct FirstPass {
  const std::int32_t* tables;
  std::uint8_t* middle;

  FOVEAL_DEVICE void operator()(const FrameJob& job, std::uint32_t /*frame*/,
                                std::uint32_t index) const {
    if (index >= job.middle_sizes[0] * job.middle_sizes[1]) return;
    const auto columns = static_cast<std::uint32_t>(job.middle_sizes[1]);
    const std::uint32_t y = index / columns;
    const std::uint32_t x = index % columns;
    const int axis = job.first_axis;
    const std::uint8_t* line =
        job.crop + ((axis == 0 ? x : y) + job.middle_origin) * job.strides[1 - axis];
    const std::int64_t step = job.strides[axis];
    const std::int64_t channel_stride = job.channel_stride;
    const auto blend_from = [&](int channels) {
      const auto read = [&](int tap, int channel) {
        return converted_sample(line + tap * step, channel_stride, channels, kChannels, channel);
      };
      blend<kChannels>(tables, job.tables[axis], axis == 0 ? y : x, read,
                       middle + job.middle_start + std::int64_t{index} * kChannels);
    };
    job.channels == 1 ? blend_from(1) : blend_from(3);
  }
};

template <class T, int kChannels>
struct SecondPass {
  const std::int32_t* tables;
  const std::uint8_t* middle;
  T* images;
  std::uint32_t height, width;
  bool channels_last;
  ResultFormat format;

  FOVEAL_DEVICE void operator()(const FrameJob& job, std::uint32_t frame,
                                std::uint32_t index) const {
    const std::int64_t plane = std::int64_t{height} * width;
    if (index >= plane) return;
    const std::int64_t y = index / width - job.tables[0].geometry.offset;
    const std::int64_t x =
        (job.flip ? width - 1 - index % width : index % width) - job.tables[1].geometry.offset;
    std::uint8_t pixel[kChannels];
    for (int channel = 0; channel < kChannels; ++channel) pixel[channel] = format.fill[channel];
    if (y >= 0 && y < job.tables[0].geometry.window_size && x >= 0 &&
        x < job.tables[1].geometry.window_size) {
      const int axis = 1 - job.first_axis;
      const std::int64_t row = job.middle_sizes[1] * kChannels;
      const std::int64_t step = axis == 0 ? row : kChannels;
      const std::int64_t line =
          job.middle_start + (axis == 0 ? x * kChannels : y * row) - job.middle_origin * step;
      const auto read = [&](int tap, int channel) {
        return load(middle + (line + tap * step + channel));
      };
      blend<kChannels>(tables, job.tables[axis], axis == 0 ? y : x, read, pixel);
    }
    T* image = images + frame * plane * kChannels;
    for (int channel = 0; channel < kChannels; ++channel) {
      T& result = image[channels_last ? std::int64_t{index} * kChannels + channel
                                      : channel * plane + index];
      if constexpr (std::is_integral_v<T>) {
        result = job.channels == 0 ? 0 : pixel[channel];
      } else {
        result =
            static_cast<T>(job.channels == 0 ? 0.0F : format.normalize(pixel[channel], channel));
      }
    }
  }
};

// The batch's jobs, and the room that they need.
struct Jobs {
  std::vector<FrameJob> frames;
  std::int64_t table_entries = 0;
  std::int64_t middle_bytes = 0;
  std::int64_t most_middle_pixels = 0;

  void add(const Frame& frame, const BatchTarget& target) {
    FrameJob& job = frames.emplace_back();
    if (frame.failed) return;
    job.crop = frame.pixels.data<std::uint8_t>();
    job.channel_stride = frame.pixels.stride(2);
    job.channels = static_cast<int>(frame.pixels.size(2));
    job.first_axis = frame.geometry.vertical_first ? 0 : 1;
    job.flip = frame.geometry.flip;
    for (const int axis : {0, 1}) {
      const AxisGeometry& along = axis == 0 ? frame.geometry.y : frame.geometry.x;
      if (along.crop_size > kMaxBlocks)
        fail_argument("load_batch", "on CUDA a frame's sides must be below 2^31");
      job.strides[axis] = frame.pixels.stride(axis);
      job.crop += along.crop_start * job.strides[axis];
      const AxisFilter filter(target.interpolation, along.crop_size, along.resized_size);
      job.tables[axis] = {along, table_entries};
      table_entries += (2 + filter.max_taps()) * along.window_size;
      job.middle_sizes[axis] = along.window_size;
      if (axis == job.first_axis) continue;
      // The first pass makes only the lines that the second reads. A linear filter's span holds the
      // nearest pixel too.
      job.middle_origin = filter.taps(along.window_start).first;
      job.middle_sizes[axis] =
          filter.taps(along.window_start + along.window_size - 1).end() - job.middle_origin;
    }
    const std::int64_t middle_pixels = job.middle_sizes[0] * job.middle_sizes[1];
    job.middle_start = middle_bytes;
    middle_bytes += middle_pixels * target.format.channels;
    most_middle_pixels = std::max(most_middle_pixels, middle_pixels);
  }
};

template <int kChannels>
void load_frames(const LoadFramesPlan& plan, const Context& context) {
  const BatchTarget& target = plan.target;
  const Stream stream("load_batch", target.images.device(), context);
  // A graph would keep the address of the jobs on the host, and read it after they are gone.
  if (stream.is_capturing()) {
    fail(ErrorCode::kDevice, stream.op(), "cannot be captured in a CUDA graph");
  }
  Jobs planned;
  for (const Frame& frame : plan.frames) planned.add(frame, target);
  const Scratch<FrameJob> jobs(context, std::ssize(planned.frames), stream.device());
  const Scratch<std::int32_t> tables(context, planned.table_entries, stream.device());
  const Scratch<std::uint8_t> middle(context, planned.middle_bytes, stream.device());
  stream.upload(jobs.data(), planned.frames.data(), jobs.span().size_bytes());

  launch_per_frame(stream, jobs, 2 * std::max(target.height, target.width),
                   FillTables{target.interpolation, tables.data()});
  launch_per_frame(stream, jobs, planned.most_middle_pixels,
                   FirstPass<kChannels>{tables.data(), middle.data()});
  visit_dtype<float, Float16, BFloat16, std::uint8_t>(target.images.dtype(), [&]<class T>() {
    launch_per_frame(
        stream, jobs, target.height * target.width,
        SecondPass<T, kChannels>{tables.data(), middle.data(), target.images.data<T>(),
                                 static_cast<std::uint32_t>(target.height),
                                 static_cast<std::uint32_t>(target.width),
                                 target.layout == Layout::kChannelsLast, target.format});
  });
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::ops {

void load_frames_cuda(const LoadFramesPlan& plan, const Context& context) {
  const int channels = plan.target.format.channels;
  if (channels == 1) return cuda::load_frames<1>(plan, context);
  if (channels == 2) return cuda::load_frames<2>(plan, context);
  if (channels == 3) return cuda::load_frames<3>(plan, context);
  cuda::load_frames<4>(plan, context);
}

}  // namespace foveal::ops
