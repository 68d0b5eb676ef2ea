#include "foveal/ops/resize.h"

#include "call.h"
#include "resize_arguments.h"

namespace foveal::python {
namespace {

constexpr Choice<PassOrder> kPassOrders[] = {{"horizontal_first", PassOrder::kHorizontalFirst},
                                             {"pillow_12", PassOrder::kPillow12},
                                             {"pillow_13", PassOrder::kPillow13}};

std::optional<PassOrder> installed_pass_order;  // Guarded by the GIL.

template <auto kFunction>
void define_resize(nb::module_& module, const char* name) {
  define_operator(
      module, name,
      [](Call& call, nb::handle input, nb::handle size, nb::handle mode, nb::handle antialias,
         nb::handle layout, nb::handle output_layout, nb::handle out, nb::handle pass_order) {
        const auto [height, width] = read_image_size(call, size);
        const ResizeOptions options{
            .height = height,
            .width = width,
            .mode = call.choice("mode", mode, kResizeModes),
            .antialias = call.flag("antialias", antialias),
            .layout = call.choice("layout", layout, kLayouts),
            .output_layout = call.optional_choice("output_layout", output_layout, kLayouts),
            .pass_order = read_pass_order(call, pass_order)};
        return call.apply(kFunction, options, out, input);
      });
}

}  // namespace

std::pair<std::int64_t, std::int64_t> read_image_size(const Arguments& arguments, nb::handle size) {
  const std::vector<std::int64_t> sizes = arguments.integers("size", size);
  if (sizes.size() != 2) {
    arguments.argument("size").refuse(ErrorCode::kInvalidArgument, "(height, width)", size);
  }
  return {sizes[0], sizes[1]};
}

PassOrder read_pass_order(const Arguments& arguments, nb::handle order) {
  if (!order.is_none()) return arguments.choice("pass_order", order, kPassOrders);
  if (!installed_pass_order) {
    const nb::object name = nb::module_::import_("foveal._pillow").attr("pass_order")();
    installed_pass_order = arguments.choice("pass_order", name, kPassOrders);
  }
  return *installed_pass_order;
}

void bind_resize(nb::module_& module) {
  define_resize<resize>(module, "resize");
  define_resize<resize_backward>(module, "resize_backward");
}

}  // namespace foveal::python
