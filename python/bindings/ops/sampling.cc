#include "call.h"
#include "foveal/ops/affine_grid.h"
#include "foveal/ops/grid_sample.h"
#include "foveal/ops/warp.h"

namespace foveal::python {
namespace {

using nb::handle;

constexpr Choice<SampleMode> kModes[] = {{"bilinear", SampleMode::kBilinear},
                                         {"nearest", SampleMode::kNearest},
                                         {"bicubic", SampleMode::kBicubic}};
constexpr Choice<Padding> kPaddings[] = {
    {"zeros", Padding::kZeros}, {"border", Padding::kBorder}, {"reflection", Padding::kReflection}};
constexpr Choice<Coordinates> kCoordinates[] = {{"normalized", Coordinates::kNormalized},
                                                {"pixel", Coordinates::kPixel}};

Shape read_size(const Call& call, handle size) {
  const std::vector<std::int64_t> values = call.integers("size", size);
  if (values.size() > kMaxRank) {
    call.argument("size").refuse(ErrorCode::kInvalidArgument, "one size for each axis", size);
  }
  return Shape(values);
}

// The options that grid_sample and every warp have.
template <class Options>
Options read_options(const Call& call, handle mode, handle padding, handle layout,
                     handle output_layout) {
  return {.mode = call.choice("mode", mode, kModes),
          .padding = call.choice("padding_mode", padding, kPaddings),
          .layout = call.choice("layout", layout, kLayouts),
          .output_layout = call.optional_choice("output_layout", output_layout, kLayouts)};
}

GridSampleOptions read_grid_options(const Call& call, handle mode, handle padding,
                                    handle align_corners, handle coordinates, handle layout,
                                    handle output_layout) {
  auto options = read_options<GridSampleOptions>(call, mode, padding, layout, output_layout);
  options.align_corners = call.flag("align_corners", align_corners);
  options.coordinates = call.choice("coordinates", coordinates, kCoordinates);
  return options;
}

WarpOptions read_matrix_options(const Call& call, handle size, handle mode, handle padding,
                                handle inverse, handle fill, handle layout, handle output_layout) {
  auto options = read_options<WarpOptions>(call, mode, padding, layout, output_layout);
  options.size = read_size(call, size);
  options.inverse = call.flag("inverse", inverse);
  options.fill = call.real("fill", fill);
  return options;
}

WarpFlowOptions read_flow_options(const Call& call, handle mode, handle padding, handle fill,
                                  handle layout, handle output_layout) {
  auto options = read_options<WarpFlowOptions>(call, mode, padding, layout, output_layout);
  options.fill = call.real("fill", fill);
  return options;
}

// Defines an operator and its backward pass. `read` takes the call and then the options, which come
// after the arrays. The backward pass has three flags in place of `out` (whether to compute the
// input's gradient, whether the coordinates', and `deterministic`), and returns both, or None.
template <class Forward, class Backward, class Options, class... Handles>
void define_sampler(nb::module_& module, const char* name, Forward forward,
                    const char* backward_name, Backward backward,
                    Options (*read)(const Call&, Handles...)) {
  define_operator(
      module, name,
      [=](Call& call, handle input, handle coordinates, Handles... options, handle out) {
        return call.apply(forward, read(call, options...), out, input, coordinates);
      });
  define_operator(
      module, backward_name,
      [=](Call& call, handle grad_output, handle input, handle coordinates, Handles... arguments,
          handle input_grad, handle coordinates_grad, handle deterministic) -> nb::object {
        const Options options = read(call, arguments...);
        if (call.infers()) return call.infer({grad_output, input, coordinates}, options);
        const SampleBackwardOptions wanted{call.flag("input_grad", input_grad),
                                           call.flag("coordinates_grad", coordinates_grad),
                                           call.flag("deterministic", deterministic)};
        const auto names = find_operator(call.op()).inputs;
        const TensorView views[] = {call.input(names[0], grad_output), call.input(names[1], input),
                                    call.input(names[2], coordinates)};
        const SampleGradients gradients = call.run([&](const Context& context) {
          return backward(views[0], views[1], views[2], options, wanted, context);
        });
        const auto to_array = [&](const std::optional<Tensor>& gradient) -> nb::object {
          return gradient ? call.result(*gradient) : nb::none();
        };
        return nb::make_tuple(to_array(gradients.input), to_array(gradients.coordinates));
      });
}

void define_affine_grid(nb::module_& module, const char* name, decltype(&affine_grid) function) {
  define_operator(module, name, [=](Call& call, handle from, handle size, handle align_corners) {
    const AffineGridOptions options{read_size(call, size),
                                    call.flag("align_corners", align_corners)};
    return call.apply(function, options, nb::none(), from);
  });
}

}  // namespace

void bind_sampling(nb::module_& module) {
  define_sampler(module, "grid_sample", grid_sample, "grid_sample_backward", grid_sample_backward,
                 read_grid_options);
  define_sampler(module, "warp_affine", warp_affine, "warp_affine_backward", warp_affine_backward,
                 read_matrix_options);
  define_sampler(module, "warp_perspective", warp_perspective, "warp_perspective_backward",
                 warp_perspective_backward, read_matrix_options);
  define_sampler(module, "warp_flow", warp_flow, "warp_flow_backward", warp_flow_backward,
                 read_flow_options);
  define_affine_grid(module, "affine_grid", affine_grid);
  define_affine_grid(module, "affine_grid_backward", affine_grid_backward);
}

}  // namespace foveal::python
