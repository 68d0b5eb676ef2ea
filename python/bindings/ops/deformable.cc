#include "define.h"
#include "foveal/ops/deform_conv2d.h"
#include "foveal/ops/deformable_attention.h"
#include "numpy_arrays.h"
#include "package.h"
#include "specs.h"

namespace foveal::python {
namespace {

DeformConv2dOptions read_options(const Call& call) {
  return {call.pair("stride"), call.pair("padding"), call.pair("dilation")};
}

// The BLAS of the library that the input is from.
auto product_for(const Call& call) {
  return [&call](const Tensor& a, const Tensor& b, const Tensor& result) {
    const WithGil gil;
    const auto array = [&](const Tensor& matrices) {
      return to_numpy_array(call.op(), matrices, {});
    };
    from_package("multiply_matrices")(array(a), array(b), array(result), call["input"]);
  };
}

template <class... Gradients>
nb::object results_or_none(const Call& call, const Gradients&... gradients) {
  return nb::make_tuple((gradients ? call.result(*gradients) : nb::none())...);
}

nb::object convolve(Call& call) {
  const DeformConv2dOptions options = read_options(call);
  if (call.infers()) {
    return to_python(infer_deform_conv2d(call.spec("input"), call.spec("offset"),
                                         call.spec("weight"), call.optional_spec("bias"),
                                         call.optional_spec("mask"), options));
  }
  const auto views = call.inputs<3>();
  const auto bias = call.optional_input("bias");
  const auto mask = call.optional_input("mask");
  return call.result(call.run([&](const Context& context) {
    return deform_conv2d(views[0], views[1], views[2], bias, mask, options, product_for(call),
                         context);
  }));
}

nb::object convolve_backward(Call& call) {
  const DeformConv2dOptions options = read_options(call);
  if (call.infers()) return call.infer(options);
  const DeformConv2dBackwardOptions wanted{call.flag("input_grad"), call.flag("offset_grad"),
                                           call.flag("weight_grad"), call.flag("bias_grad"),
                                           call.flag("mask_grad")};
  const auto views = call.inputs<4>();
  const auto bias = call.optional_input("bias");
  const auto mask = call.optional_input("mask");
  const DeformConv2dGradients all = call.run([&](const Context& context) {
    return deform_conv2d_backward(views[0], views[1], views[2], views[3], bias, mask, options,
                                  product_for(call), wanted, context);
  });
  return results_or_none(call, all.input, all.offset, all.weight, all.bias, all.mask);
}

nb::object attend(Call& call) {
  if (call.infers()) return call.infer();
  const auto views = call.inputs<4>();
  return call.result(call.run([&](const Context& context) {
    return deformable_attention(views[0], views[1], views[2], views[3], context);
  }));
}

nb::object attend_backward(Call& call) {
  if (call.infers()) return call.infer();
  const DeformableAttentionBackwardOptions wanted{
      call.flag("value_grad"), call.flag("locations_grad"), call.flag("weights_grad")};
  const auto views = call.inputs<5>();
  const DeformableAttentionGradients all = call.run([&](const Context& context) {
    return deformable_attention_backward(views[0], views[1], views[2], views[3], views[4], wanted,
                                         context);
  });
  return results_or_none(call, all.value, all.locations, all.weights);
}

}  // namespace

void bind_deformable(nb::module_& module) {
  define_operator(module, "deform_conv2d", {}, convolve);
  define_operator(module, "deform_conv2d_backward",
                  {"input_grad", "offset_grad", "weight_grad", "bias_grad", "mask_grad"},
                  convolve_backward);
  define_operator(module, "deformable_attention", {}, attend);
  define_operator(module, "deformable_attention_backward",
                  {"value_grad", "locations_grad", "weights_grad"}, attend_backward);
}

}  // namespace foveal::python
