#include "dlpack_result.h"
#include "errors.h"
#include "package.h"

namespace foveal::python {

void bind_runtime(nb::module_& module);
void bind_image_files(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_resize(nb::module_& module);
void bind_augmentation(nb::module_& module);
void bind_detection(nb::module_& module);
void bind_deformable(nb::module_& module);
void bind_pillow_augmentation(nb::module_& module);
void bind_pillow_recipes(nb::module_& module);
void bind_pillow_png(nb::module_& module);
void bind_torch_support(nb::module_& module);
void bind_torch_operators(nb::module_& module);
void bind_torch_warps(nb::module_& module);
void bind_torchvision_transforms(nb::module_& module);

}  // namespace foveal::python

NB_MODULE(_core, module) {
  using namespace foveal::python;
  register_error_translation();
  module.def_submodule("shape_functions", "Each operator's, with the operator's parameters.");
  bind_package(module);
  bind_dlpack_result(module);
  bind_runtime(module);
  bind_image_files(module);
  bind_loading(module);
  bind_layout(module);
  bind_sampling(module);
  bind_resize(module);
  bind_augmentation(module);
  bind_detection(module);
  bind_deformable(module);
  bind_pillow_augmentation(module);
  bind_pillow_recipes(module);
  bind_pillow_png(module);
  bind_torch_support(module);
  bind_torch_operators(module);
  bind_torch_warps(module);
  bind_torchvision_transforms(module);
}
