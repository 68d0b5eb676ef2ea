#include "foveal/ops/resize.h"

#include "define.h"
#include "package.h"
#include "resize_arguments.h"

namespace foveal::python {
namespace {

std::optional<PassOrder> installed_pass_order;  // Guarded by the GIL.

ResizeOptions read_options(const Call& call) {
  const std::vector<std::int64_t> size = call.integers("size");
  if (size.size() != 2 && size.size() != 3) {
    call.argument("size").refuse(ErrorCode::kInvalidArgument,
                                 "(height, width) or (depth, height, width)", call["size"]);
  }
  return {.height = size[size.size() - 2],
          .width = size.back(),
          .mode = call.choice("mode", kResizeModes),
          .antialias = call.flag("antialias"),
          .layout = call.choice("layout", kLayouts),
          .output_layout = call.optional_choice("output_layout", kLayouts),
          .pass_order = read_pass_order(call),
          .align_corners = call.flag("align_corners"),
          .depth = size.size() == 3 ? std::optional(size[0]) : std::nullopt};
}

}  // namespace

std::pair<std::int64_t, std::int64_t> read_image_size(const Arguments& arguments) {
  const std::vector<std::int64_t> sizes = arguments.integers("size");
  if (sizes.size() != 2) {
    arguments.argument("size").refuse(ErrorCode::kInvalidArgument, "(height, width)",
                                      arguments["size"]);
  }
  return {sizes[0], sizes[1]};
}

PassOrder read_pass_order(const Arguments& arguments) {
  if (const auto given = arguments.optional_choice("pass_order", kPassOrders)) return *given;
  if (!installed_pass_order) {
    const nb::object name = from_package("installed_pass_order")();
    installed_pass_order = arguments.choice("pass_order", name, kPassOrders);
  }
  return *installed_pass_order;
}

void bind_resize(nb::module_& module) {
  define_operator(module, "resize", {"out"},
                  [](Call& call) { return call.apply(resize, read_options(call)); });
  define_operator(module, "resize_backward", {"out"},
                  [](Call& call) { return call.apply(resize_backward, read_options(call)); });
}

}  // namespace foveal::python
