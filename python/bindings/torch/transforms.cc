#include <algorithm>
#include <span>
#include <vector>

#include "define.h"
#include "like_torch/blur.h"
#include "like_torch/color.h"
#include "like_torch/samples.h"
#include "like_torch/tones.h"
#include "torch/hook_arguments.h"

// For the hooks on torchvision's transforms of tensors. Each writes to `out`, which has the
// original's strides, and says whether it did.
namespace foveal::python {
namespace {

using like_torch::Rescaling;

enum class Operation { kGrayscale, kBlend, kSaturation, kHue, kSharpness };
enum class Toning { kAutocontrast, kEqualize, kSolarize };

constexpr Choice<Rescaling> kRescalings[] = {{"quotient", Rescaling::kQuotient},
                                             {"product", Rescaling::kProduct}};
constexpr Choice<Operation> kOperations[] = {{"grayscale", Operation::kGrayscale},
                                             {"blend", Operation::kBlend},
                                             {"saturation", Operation::kSaturation},
                                             {"hue", Operation::kHue},
                                             {"sharpness", Operation::kSharpness}};
constexpr Choice<Toning> kTonings[] = {{"autocontrast", Toning::kAutocontrast},
                                       {"equalize", Toning::kEqualize},
                                       {"solarize", Toning::kSolarize}};

nb::object normalize(Call& call) {
  const TensorView input = readable(call, "input");
  const MutableTensorView output = new_output(call);
  require(call, input.rank() >= 3 && input.dtype() == DType::kFloat32 &&
                    output.dtype() == input.dtype() && output.shape() == input.shape());
  const std::vector<float> mean = for_each_channel(call, "mean", input.size(input.rank() - 3));
  const std::vector<float> std = for_each_channel(call, "std", input.size(input.rank() - 3));
  require(call, std::ranges::count(std, 0.0F) == 0);
  return nb::bool_(call.run([&](const Context& context) {
    return like_torch::normalize(input, mean, std, output, context);
  }));
}

nb::object convert(Call& call) {
  const TensorView input = readable(call, "input");
  const MutableTensorView output = new_output(call);
  const Rescaling rescaling = call.choice("rescaling", kRescalings);
  const bool widens = input.dtype() == DType::kUInt8;
  require(call, output.shape() == input.shape() &&
                    output.dtype() == (widens ? DType::kFloat32 : DType::kUInt8) &&
                    (widens || input.dtype() == DType::kFloat32));
  return nb::bool_(call.run([&](const Context& context) {
    return widens ? like_torch::to_floats(input, rescaling, output, context)
                  : like_torch::to_bytes(input, output, context);
  }));
}

nb::object adjust(Call& call) {
  const TensorView input = readable(call, "input");
  const int rank = input.rank();
  require(call, rank >= 3);
  const std::int64_t channels = input.size(rank - 3);
  std::span<const float> levels;
  if (!call["levels"].is_none()) {
    const TensorView given = dense(call, "levels", rank);
    const std::int64_t count = given.element_count();
    require(call, given.dtype() == DType::kFloat32 &&
                      count * channels * input.size(rank - 2) * input.size(rank - 1) ==
                          input.element_count());
    levels = {given.data<float>(), static_cast<std::size_t>(count)};
  }
  const like_torch::ColorImages images{input, new_output(call),
                                       call.choice("transforms", kTransforms)};
  const Operation adjustment = call.choice("adjustment", kOperations);
  const double factor = call.real("factor");
  const bool makes_gray = adjustment == Operation::kGrayscale;
  const bool takes_gray = adjustment == Operation::kBlend || adjustment == Operation::kSharpness;
  Shape shape = input.shape();
  if (makes_gray) shape[rank - 3] = 1;
  const DType dtype = images.output.dtype();
  require(call, images.output.shape() == shape &&
                    (channels == 3 || (channels == 1 && takes_gray)) &&
                    (dtype == input.dtype() || (makes_gray && dtype == DType::kFloat32)));
  return nb::bool_(call.run([&](const Context& context) {
    if (adjustment == Operation::kHue) return like_torch::adjust_hue(images, factor, context);
    if (adjustment == Operation::kSharpness) {
      return std::min(shape[rank - 2], shape[rank - 1]) >= 3 &&
             like_torch::adjust_sharpness(images, factor, context);
    }
    if (makes_gray) {
      like_torch::to_grayscale(images, context);
    } else if (adjustment == Operation::kSaturation) {
      like_torch::adjust_saturation(images, factor, context);
    } else {
      like_torch::blend_with_levels(images, factor, levels, context);
    }
    return true;
  }));
}

nb::object tone(Call& call) {
  const like_torch::ColorImages images{readable(call, "input"), new_output(call),
                                       call.choice("transforms", kTransforms)};
  const Toning toning = call.choice("toning", kTonings);
  const double threshold = call.real("threshold");
  const DType dtype = images.input.dtype();
  require(call, images.output.shape() == images.input.shape() && images.output.dtype() == dtype &&
                    (dtype == DType::kUInt8 ||
                     (dtype == DType::kFloat32 && toning != Toning::kEqualize)) &&
                    std::fabs(threshold) <= std::numeric_limits<float>::max());
  return nb::bool_(call.run([&](const Context& context) {
    if (!like_torch::has_layers(images.output)) return false;
    if (toning == Toning::kAutocontrast) {
      like_torch::autocontrast(images, context);
    } else if (toning == Toning::kEqualize) {
      like_torch::equalize(images, context);
    } else {
      like_torch::solarize(images, static_cast<float>(threshold), context);
    }
    return true;
  }));
}

nb::object round_blur(Call& call) {
  const TensorView input = dense(call, "input", 4);
  const TensorView blurred = dense(call, "blurred", 4);
  const TensorView kernel = dense(call, "kernel", 2);
  const MutableTensorView output = new_output(call);
  require(call, input.dtype() == DType::kUInt8 && output.dtype() == DType::kUInt8 &&
                    blurred.dtype() == DType::kFloat32 && kernel.dtype() == DType::kFloat32 &&
                    blurred.shape() == input.shape() && output.shape() == input.shape() &&
                    output.is_contiguous());
  for (const int axis : {0, 1}) {
    require(call, kernel.size(axis) % 2 == 1 && kernel.size(axis) / 2 < input.size(axis + 1));
  }
  call.run([&](const Context& context) {
    like_torch::round_blur(input, blurred, kernel, output, context);
  });
  return nb::none();
}

}  // namespace

void bind_torchvision_transforms(nb::module_& module) {
  define_function(module, "normalize_like_torchvision", {"input", "mean", "std", "out"}, normalize);
  define_function(module, "convert_like_torchvision", {"input", "rescaling", "out"}, convert);
  define_function(module, "adjust_like_torchvision",
                  {"input", "adjustment", "factor", "levels", "transforms", "out"}, adjust);
  define_function(module, "tone_like_torchvision",
                  {"input", "toning", "threshold", "transforms", "out"}, tone);
  define_function(module, "round_blur_like_torchvision", {"input", "blurred", "kernel", "out"},
                  round_blur);
}

}  // namespace foveal::python
