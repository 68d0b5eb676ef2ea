#include "define.h"
#include "foveal/ops/affine_grid.h"
#include "foveal/ops/grid_sample.h"
#include "foveal/ops/warp.h"
#include "numbers.h"

namespace foveal::python {
namespace {

constexpr Choice<Padding> kPaddings[] = {
    {"zeros", Padding::kZeros}, {"border", Padding::kBorder}, {"reflection", Padding::kReflection}};
constexpr Choice<Coordinates> kCoordinates[] = {{"normalized", Coordinates::kNormalized},
                                                {"pixel", Coordinates::kPixel}};

std::vector<double> read_fills(const Call& call) {
  std::vector<double> fills = read_numbers(call.argument("fill"), call["fill"]);
  if (fills.empty()) call.argument("fill").refuse(ErrorCode::kInvalidArgument, "must not be empty");
  return fills;
}

// The options that grid_sample and every warp have.
template <class Options>
Options read_options(const Call& call) {
  return {.mode = call.choice("mode", kSampleModes),
          .padding = call.choice("padding_mode", kPaddings),
          .layout = call.choice("layout", kLayouts),
          .output_layout = call.optional_choice("output_layout", kLayouts)};
}

GridSampleOptions read_grid_options(const Call& call) {
  auto options = read_options<GridSampleOptions>(call);
  options.align_corners = call.flag("align_corners");
  options.coordinates = call.choice("coordinates", kCoordinates);
  return options;
}

WarpOptions read_matrix_options(const Call& call) {
  auto options = read_options<WarpOptions>(call);
  options.size = call.shape("size");
  options.inverse = call.flag("inverse");
  options.channel_fills = read_fills(call);
  return options;
}

WarpFlowOptions read_flow_options(const Call& call) {
  auto options = read_options<WarpFlowOptions>(call);
  options.channel_fills = read_fills(call);
  return options;
}

// Defines an operator and its backward pass, which returns the gradients of the input and of the
// coordinates, or None for one whose flag is false. `coordinates_grad` names the second flag.
template <class Forward, class Backward, class Options>
void define_sampler(nb::module_& module, const std::string& name, Forward forward,
                    Backward backward, const char* coordinates_grad, Options (*read)(const Call&)) {
  define_operator(module, name.c_str(), {"out"},
                  [=](Call& call) { return call.apply(forward, read(call)); });
  const auto differentiate = [=](Call& call) -> nb::object {
    const Options options = read(call);
    if (call.infers()) return call.infer(options);
    const SampleBackwardOptions wanted{call.flag("input_grad"), call.flag(coordinates_grad),
                                       call.flag("deterministic")};
    const auto views = call.inputs<3>();
    const SampleGradients gradients = call.run([&](const Context& context) {
      return backward(views[0], views[1], views[2], options, wanted, context);
    });
    const auto to_array = [&](const std::optional<Tensor>& gradient) -> nb::object {
      return gradient ? call.result(*gradient) : nb::none();
    };
    return nb::make_tuple(to_array(gradients.input), to_array(gradients.coordinates));
  };
  define_operator(module, (name + "_backward").c_str(),
                  {"input_grad", coordinates_grad, "deterministic"}, differentiate);
}

void define_affine_grid(nb::module_& module, const char* name, decltype(&affine_grid) function) {
  define_operator(module, name, {}, [=](Call& call) {
    return call.apply(function, AffineGridOptions{call.shape("size"), call.flag("align_corners")});
  });
}

}  // namespace

void bind_sampling(nb::module_& module) {
  define_sampler(module, "grid_sample", grid_sample, grid_sample_backward, "grid_grad",
                 read_grid_options);
  define_sampler(module, "warp_affine", warp_affine, warp_affine_backward, "matrix_grad",
                 read_matrix_options);
  define_sampler(module, "warp_perspective", warp_perspective, warp_perspective_backward,
                 "matrix_grad", read_matrix_options);
  define_sampler(module, "warp_flow", warp_flow, warp_flow_backward, "flow_grad",
                 read_flow_options);
  define_affine_grid(module, "affine_grid", affine_grid);
  define_affine_grid(module, "affine_grid_backward", affine_grid_backward);
}

}  // namespace foveal::python
