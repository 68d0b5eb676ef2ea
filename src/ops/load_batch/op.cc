#include <cmath>

#include "core/checks.h"
#include "core/overlap.h"
#include "foveal/ops/load_batch.h"
#include "image/color.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/load_batch/files.h"
#include "ops/load_batch/loader.h"

namespace foveal {
namespace {

constexpr std::string_view kOp = ops::kLoadBatchName;
constexpr std::string_view kInputs[] = {"sources"};
constexpr std::string_view kAttributes[] = {"size",
                                            "crops",
                                            "resize_shorter",
                                            "letterbox",
                                            "fill",
                                            "flips",
                                            "color",
                                            "interpolation",
                                            "mean",
                                            "std",
                                            "dtype",
                                            "output_layout",
                                            "apply_orientation",
                                            "allow_truncated",
                                            "max_pixels",
                                            "fast",
                                            "on_error",
                                            "pass_order",
                                            "scaling",
                                            "strict"};
constexpr DType kSourceDTypes[] = {DType::kUInt8};
constexpr DType kResultDTypes[] = {DType::kUInt8, DType::kFloat16, DType::kBFloat16,
                                   DType::kFloat32};

constexpr Descriptor<ops::LoadFramesPlan> kLoadBatch({.name = kOp,
                                                      .inputs = kInputs,
                                                      .attributes = kAttributes,
                                                      .dtypes = kSourceDTypes,
                                                      .rule = type_erased<infer_load_batch>},
                                                     ops::load_frames_cpu,
                                                     FOVEAL_IF_CUDA(ops::load_frames_cuda));

// Any number, if the sources decide.
Dim channels_of(Color color) {
  return color == Color::kUnchanged ? Dim(1, ops::ResultFormat::kMaxChannels)
                                    : Dim(image::color_channels(color, 0));
}

// Returns what is then known of the channels.
template <class T>
Dim check_per_channel(std::string_view name, const std::vector<T>& values, Dim channels) {
  if (values.size() == 1) return channels;
  const std::optional<Dim> known = intersect(channels, std::ssize(values));
  if (!known) {
    fail_argument(kOp, name, " must have 1 value", channels.hi > 1 ? concat(" or ", channels) : "",
                  ", got ", values.size());
  }
  return *known;
}

void check_statistic(std::string_view name, const std::optional<std::vector<float>>& values,
                     bool may_be_zero, const LoadBatchOptions& options) {
  if (!values) return;
  if (options.dtype == DType::kUInt8) fail_argument(kOp, name, " needs a float dtype, got uint8");
  for (const float value : *values) {
    if (!std::isfinite(value) || (value == 0 && !may_be_zero)) {
      fail_argument(kOp, name, " must be finite", may_be_zero ? "" : " and not 0", ", got ", value);
    }
  }
}

void check_options(const LoadBatchOptions& options) {
  if (options.height < 1 || options.width < 1) {
    fail_argument(kOp, "size must be at least (1, 1), got ", Shape{options.height, options.width});
  }
  const int geometries =
      (options.crops ? 1 : 0) + (options.resize_shorter ? 1 : 0) + (options.letterbox ? 1 : 0);
  if (geometries > 1) {
    fail_argument(kOp, "at most one of crops, resize_shorter and letterbox may be given, got ",
                  geometries);
  }
  if (options.resize_shorter) check_at_least(kOp, "resize_shorter", *options.resize_shorter, 1);
  check_at_least(kOp, "max_pixels", options.max_pixels, 1);
  if (options.color == Color::kRgba) {
    fail_argument(kOp, "color must be 'rgb', 'gray' or 'unchanged', got 'rgba'");
  }
  check_dtype(kOp, "dtype", options.dtype, kResultDTypes);
  check_statistic("mean", options.mean, true, options);
  check_statistic("std", options.std, false, options);
}

Spec infer_images(const Spec& sources, Dim channels, const LoadBatchOptions& options) {
  check_options(options);
  if (sources.shape.has_rank() && sources.shape.rank() == 0) {
    fail_argument(kOp, "sources must have shape [N, ...], got ", sources.shape);
  }
  Dim count = sources.shape.has_rank() ? sources.shape[0] : Dim();
  if (options.crops) {
    count =
        check_same(kOp, "the number of sources and of crops", count, std::ssize(*options.crops));
  }
  if (options.flips) {
    count =
        check_same(kOp, "the number of sources and of flips", count, std::ssize(*options.flips));
  }
  channels = check_per_channel("fill", options.fill, channels);
  if (options.mean) channels = check_per_channel("mean", *options.mean, channels);
  if (options.std) channels = check_per_channel("std", *options.std, channels);
  if (options.output_layout == Layout::kChannelsFirst) {
    return {{count, channels, options.height, options.width}, options.dtype};
  }
  return {{count, options.height, options.width, channels}, options.dtype};
}

// The first source that can be read decides, if the options do not.
int channel_count(std::span<const BatchSource> sources, const LoadBatchOptions& options,
                  Dim inferred) {
  for (std::int64_t index = 0; options.color == Color::kUnchanged && index < std::ssize(sources);
       ++index) {
    const std::optional<std::int64_t> channels =
        ops::probe_channels(sources.data()[index], index, options);
    if (channels && *channels <= ops::ResultFormat::kMaxChannels)
      return static_cast<int>(*channels);
  }
  return static_cast<int>(inferred.lo);
}

int channel_axis(const LoadBatchOptions& options) {
  return options.output_layout == Layout::kChannelsFirst ? 1 : 3;
}

ops::ResultFormat result_format(const LoadBatchOptions& options, std::int64_t channels) {
  ops::ResultFormat format{{.channels = static_cast<int>(channels), .scaling = options.scaling}};
  for (int channel = 0; channel < format.channels; ++channel) {
    const auto pick = [=](const auto& values) {
      return values.data()[values.size() > 1 ? channel : 0];
    };
    if (options.letterbox) format.fill[channel] = pick(options.fill);
    if (options.mean) format.mean[channel] = pick(*options.mean);
    if (options.std) format.std[channel] = pick(*options.std);
  }
  return format;
}

// Checks each frame, and that all the sources are on one device and apart from `out`.
void check_sources(std::span<const BatchSource> sources, Color color, Device device,
                   const Output& out) {
  for (std::int64_t index = 0; index < std::ssize(sources); ++index) {
    const std::string argument = ops::source_argument(index);
    const codec::SourceName name{kOp, argument, {}};
    const auto* frame = std::get_if<TensorView>(&sources.data()[index]);
    if (frame != nullptr) ops::checked_frame(*frame, color, name);
    const auto bytes = frame != nullptr ? std::span<const std::uint8_t>()
                                        : std::get<ImageSource>(sources.data()[index]).bytes();
    const TensorView memory =
        frame != nullptr ? *frame : TensorView(bytes.data(), {std::ssize(bytes)});
    if (memory.device() != device) {
      name.fail(ErrorCode::kInvalidArgument, "must be on ", device, " with sources[0], got ",
                memory.device());
    }
    if (out && may_overlap(*out, memory)) fail_argument(kOp, "out must not overlap ", argument);
  }
}

}  // namespace

const Operator& load_batch_operator() { return kLoadBatch; }

Spec infer_load_batch(const Spec& sources, const LoadBatchOptions& options) {
  return infer_images(sources, channels_of(options.color), options);
}

Batch load_batch(std::span<const BatchSource> sources, const LoadBatchOptions& options,
                 const Output& out, const Context& context) {
  const std::int64_t count = std::ssize(sources);
  const Spec listed{{Dim(count)}, DType::kUInt8};
  const Dim inferred = infer_load_batch(listed, options).shape[channel_axis(options)];
  const auto* first = count > 0 ? std::get_if<TensorView>(sources.data()) : nullptr;
  const Device device = first != nullptr ? first->device() : Device();
  check_sources(sources, options.color, device, out);
  const Spec spec = infer_images(listed, channel_count(sources, options, inferred), options);

  // The sources have been checked, so an empty tensor on their device stands for them.
  const TensorView stand_in(nullptr, DType::kUInt8, {0}, device);
  Batch batch{prepare_output(kLoadBatch, spec, {stand_in}, out, context),
              context.allocator->allocate_result({count, 2, 3}, DType::kFloat64, {}),
              {},
              {}};
  if (count == 0) return batch;
  write_dense(batch.images, context, [&](const MutableTensorView& images) {
    const ops::BatchTarget target{images,
                                  options.output_layout,
                                  options.height,
                                  options.width,
                                  result_format(options, images.size(channel_axis(options))),
                                  options.interpolation,
                                  options.fast};
    const std::vector<ops::Frame> frames =
        ops::load_files_and_plan_frames(sources, options, target, batch, context);
    if (!frames.empty()) kLoadBatch.launch(images.device(), {frames, target}, context);
  });
  return batch;
}

}  // namespace foveal
