#include "foveal/runtime.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "define.h"
#include "foveal/registry.h"

namespace foveal::python {
namespace {

nb::dict describe_build() {
  const BuildInfo build = build_info();
  nb::dict info;
  info["version"] = build.version;
  info["simd"] = build.simd;
  info["jpeg"] = build.jpeg;
  info["cuda"] = build.cuda.empty() ? nb::none() : nb::cast(build.cuda);
  return info;
}

nb::list describe_operators() {
  nb::list described;
  for (const Operator* op : operators()) {
    nb::list dtypes;
    for (const DType dtype : op->dtypes) dtypes.append(to_string(dtype));
    nb::dict entry;
    entry["name"] = op->name;
    entry["inputs"] = std::vector(op->inputs.begin(), op->inputs.end());
    entry["attributes"] = std::vector(op->attributes.begin(), op->attributes.end());
    entry["dtypes"] = dtypes;
    entry["has_rule"] = op->rule != nullptr;
    entry["has_cuda_kernel"] = op->has_cuda_kernel;
    described.append(entry);
  }
  return described;
}

nb::object set_threads(const Call& call) {
  const std::int64_t count = call.integer("n");
  if (count < 1 || count > kMaxThreads) {
    call.argument("n").refuse(ErrorCode::kInvalidArgument,
                              "from 1 to " + std::to_string(kMaxThreads), call["n"]);
  }
  set_num_threads(static_cast<int>(count));
  return nb::none();
}

}  // namespace

void bind_runtime(nb::module_& module) {
  module.attr("VERSION") = FOVEAL_VERSION;
  module.attr("CUDA_DIGEST") = FOVEAL_CUDA_DIGEST;
  module.attr("MAX_RANK") = kMaxRank;
  module.def("build_info", describe_build);
  module.def("operators", describe_operators);
  module.def("get_num_threads", get_num_threads);
  define_function(module, "set_num_threads", {"n"}, set_threads);
  module.def("simd_targets", simd_targets);
  module.def("set_simd_target", set_simd_target, nb::arg("name"));
}

}  // namespace foveal::python
