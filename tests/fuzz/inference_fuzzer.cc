// Every operator's shape function, on sizes up to the limits of int64. Whatever it infers for known
// shapes must lie inside what it infers for ranges around them. Slices have layout_fuzzer.cc.

#include <cmath>
#include <string_view>
#include <vector>

#include "draw.h"
#include "foveal/foveal.h"
#include "require.h"

namespace foveal::test {
namespace {

// Up to the last enumerator.
template <class Enum>
Enum draw_enum(Input& input, Enum last) {
  return static_cast<Enum>(input.ConsumeIntegralInRange(0, static_cast<int>(last)));
}

double draw_real(Input& input) {
  return input.PickValueInArray<double>({0.5, 0, 1, -1, 1e300, INFINITY, NAN});
}

// One, or one for each of a few items.
template <class Draw>
auto draw_list(Input& input, const Draw& draw) {
  std::vector<decltype(draw(input))> values(input.PickValueInArray<std::size_t>({1, 0, 2, 3}));
  std::ranges::generate(values, [&] { return draw(input); });
  return values;
}

std::vector<double> draw_reals(Input& input) { return draw_list(input, draw_real); }

std::vector<double> draw_coefficients(Input& input) {
  return std::vector(input.ConsumeIntegralInRange<std::size_t>(6, 8), draw_real(input));
}

DType draw_dtype(Input& input) {
  if (input.ConsumeBool()) return draw_enum(input, DType::kComplex128);
  return input.ConsumeBool() ? DType::kUInt8 : DType::kFloat32;
}

Shape draw_sizes(Input& input) {
  Shape sizes = Shape::filled(input.ConsumeIntegralInRange(0, 6), 0);
  std::ranges::generate(sizes, [&] { return draw_integer(input); });
  return sizes;
}

Spec draw_known_spec(Input& input) {
  Shape shape = draw_sizes(input);
  for (std::int64_t& size : shape) size = std::min(size < 0 ? ~size : size, Dim::kUnbounded - 1);
  return {shape, draw_dtype(input)};
}

// Draws the fields that a shape function reads, whichever of them the struct has.
template <class Options>
Options draw_fields(Input& input) {
  Options options{};
#define FOVEAL_DRAW(field, value) \
  if constexpr (requires { options.field; }) options.field = value
  FOVEAL_DRAW(layout, draw_enum(input, Layout::kChannelsLast));
  FOVEAL_DRAW(output_layout, draw_enum(input, Layout::kChannelsLast));
  FOVEAL_DRAW(size, draw_sizes(input));
  FOVEAL_DRAW(input_shape, draw_sizes(input));
  FOVEAL_DRAW(height, draw_integer(input));
  FOVEAL_DRAW(width, draw_integer(input));
  FOVEAL_DRAW(output_size, (std::array{draw_integer(input), draw_integer(input)}));
  FOVEAL_DRAW(max_output_per_class, draw_integer(input));
  FOVEAL_DRAW(max_pixels, draw_integer(input));
  FOVEAL_DRAW(sampling_ratio, draw_integer(input));
  FOVEAL_DRAW(iou_threshold, draw_real(input));
  FOVEAL_DRAW(spatial_scale, draw_real(input));
  FOVEAL_DRAW(multi_label, input.ConsumeBool());
  FOVEAL_DRAW(antialias, input.ConsumeBool());
  FOVEAL_DRAW(color, draw_enum(input, Color::kUnchanged));
  FOVEAL_DRAW(dtype, draw_dtype(input));
  FOVEAL_DRAW(adjustment, draw_enum(input, Adjustment::kInvert));
  FOVEAL_DRAW(parameter, draw_reals(input));
  FOVEAL_DRAW(sigma, draw_list(input, draw_reals));
  FOVEAL_DRAW(coefficients, draw_list(input, draw_coefficients));
  FOVEAL_DRAW(forward, draw_fields<decltype(options.forward)>(input));
  if constexpr (requires { options.dilation; }) {
    for (auto* pair : {&options.stride, &options.padding, &options.dilation}) {
      if (input.ConsumeBool()) *pair = {draw_integer(input), draw_integer(input)};
    }
  } else if constexpr (std::is_same_v<Options, NormalizeOptions>) {
    options.mean = draw_reals(input);
    options.std = draw_reals(input);
  } else if constexpr (std::is_same_v<Options, ResizeOptions>) {
    options.mode = draw_enum(input, ResizeMode::kHamming);
  } else {
    FOVEAL_DRAW(mode, draw_enum(input, SampleMode::kBicubic));
  }
  if (input.ConsumeBool()) return options;
  FOVEAL_DRAW(depth, draw_integer(input));
  FOVEAL_DRAW(kernel_size, draw_sizes(input));
  FOVEAL_DRAW(max_output, draw_integer(input));
  FOVEAL_DRAW(score_threshold, draw_real(input));
  FOVEAL_DRAW(resize_shorter, draw_integer(input));
  FOVEAL_DRAW(region, (Region{draw_integer(input), draw_integer(input), draw_integer(input),
                              draw_integer(input)}));
  return options;
}

template <class Options>
std::any draw_any(Input& input) {
  return draw_fields<Options>(input);
}

// An operator takes the options of the first entry that its name starts with.
constexpr std::pair<std::string_view, std::any (*)(Input&)> kOptionsByName[] = {
    {"adjust", draw_any<AdjustOptions>},
    {"affine_grid", draw_any<AffineGridOptions>},
    {"batched_nms", draw_any<NmsOptions>},
    {"decode_detections", draw_any<DecodeDetectionsOptions>},
    {"decode_image", draw_any<DecodeImageOptions>},
    {"decode_jpeg", draw_any<DecodeJpegOptions>},
    {"deform_conv2d", draw_any<DeformConv2dOptions>},
    {"gaussian_blur", draw_any<GaussianBlurOptions>},
    {"grid_sample", draw_any<GridSampleOptions>},
    {"load_batch", draw_any<LoadBatchOptions>},
    {"nms", draw_any<NmsOptions>},
    {"normalize", draw_any<NormalizeOptions>},
    {"onnx_nms", draw_any<OnnxNmsOptions>},
    {"pillow_transform", draw_any<PillowTransformOptions>},
    {"resize", draw_any<ResizeOptions>},
    {"roi_align_backward", draw_any<RoiAlignBackwardOptions>},
    {"roi_align", draw_any<RoiAlignOptions>},
    {"roi_pool_backward", draw_any<RoiPoolBackwardOptions>},
    {"roi_pool", draw_any<RoiPoolOptions>},
    {"rotated_nms", draw_any<NmsOptions>},
    {"warp_flow", draw_any<WarpFlowOptions>},
    {"warp", draw_any<WarpOptions>},
};

std::any draw_options(Input& input, std::string_view op) {
  for (const auto& [prefix, draw] : kOptionsByName) {
    if (op.starts_with(prefix)) return draw(input);
  }
  return {};
}

std::optional<Spec> try_infer(const Operator& op, std::span<const Spec> inputs,
                              const std::any& options) {
  try {
    return infer(op.name, inputs, options);
  } catch (const Error& error) {
    require(
        error.code() == ErrorCode::kInvalidArgument || error.code() == ErrorCode::kUnsupportedType,
        "a refusal is a bad argument or a bad type");
    // Those of adjust name its function, such as posterize.
    require(
        op.name == "adjust" ||
            std::string_view(error.what()).starts_with(op.name.substr(0, op.name.find("_back"))),
        "a refusal names the operator");
    return std::nullopt;
  }
}

bool encloses(const DynamicShape& outer, const DynamicShape& inner) {
  if (!outer.has_rank()) return true;
  return inner.has_rank() && std::ranges::equal(outer.dims(), inner.dims(), [](Dim a, Dim b) {
           return 0 <= a.lo && b.lo <= b.hi && hull(a, b) == a;
         });
}

void infer_known_and_vague(Input& input) {
  const Operator& op =
      *operators()[input.ConsumeIntegralInRange<std::size_t>(0, operators().size() - 1)];
  if (op.rule == nullptr) return;
  const std::any options = draw_options(input, op.name);
  std::vector<Spec> known(op.inputs.size());
  std::ranges::generate(known, [&] { return draw_known_spec(input); });
  std::vector<Spec> vague = known;
  for (Spec& spec : vague) spec.shape = widen(input, spec.shape.known().value());

  const std::optional<Spec> narrow = try_infer(op, known, options);
  const std::optional<Spec> wide = try_infer(op, vague, options);
  if (!narrow) return;
  require(wide.has_value(), "ranges around a valid input are valid");
  require(wide->dtype == narrow->dtype && encloses(wide->shape, narrow->shape),
          "inference is sound");
  require(wide->max_bytes().value_or(Dim::kUnbounded) >= narrow->max_bytes().value_or(0),
          "the bound on the bytes is sound");
}

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  foveal::test::Input input(data, size);
  foveal::test::infer_known_and_vague(input);
  return 0;
}
