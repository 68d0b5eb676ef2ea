#include <limits>
#include <tuple>

#include "codec/jpeg/verdict.h"
#include "core/parallel.h"
#include "define.h"
#include "pillow/render.h"
#include "resample/resize_filter.h"
#include "resize_arguments.h"
#include "torch/tensors.h"

namespace foveal::python {
namespace {

// Pillow's calls are serial, and the workers of a loader already fill the cores.
Context one_thread() { return serial(Context{}); }

std::span<const std::uint8_t> bytes_of(nb::handle data) {
  const auto bytes = nb::cast<nb::bytes>(data);
  return {static_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

void require(bool condition) {
  if (!condition) throw Error(ErrorCode::kInvalidArgument, "Image.load: the recipe is not valid");
}

Crop read_crop(nb::handle crop, std::int64_t limit = std::numeric_limits<int>::max()) {
  const Crop read{nb::cast<std::int64_t>(crop[0]), nb::cast<std::int64_t>(crop[1]),
                  nb::cast<bool>(crop[2])};
  require(read.start >= 0 && read.size > 0 && read.size <= limit - read.start);
  return read;
}

ResizedAxis read_axis(nb::handle axis) {
  const ResizedAxis read{read_crop(axis[0]), nb::cast<float>(axis[1]), nb::cast<float>(axis[2]),
                         nb::cast<int>(axis[3])};
  require(read.begin >= 0 && read.begin < read.end &&
          read.end <= static_cast<float>(read.input.size));
  return read;
}

// It borrows from the argument "recipe", whose fields are read by position.
Recipe read_recipe(const Call& call) {
  const nb::handle fields = call["recipe"];
  const nb::object source = fields[0];
  Recipe recipe{.downscale = nb::cast<int>(fields[6]),
                .bands = static_cast<int>(nb::len(nb::object(fields[4]))),  // A letter for each.
                .spare = nb::cast<std::uint8_t>(fields[5])};
  require(recipe.downscale > 0 && 8 % recipe.downscale == 0);
  if (nb::isinstance<nb::bytes>(source)) {
    recipe.source = bytes_of(source);
  } else {
    recipe.source = borrow_pillow_memory(source);
  }
  require(recipe.bands == 1 || recipe.bands == 3 ||
          (recipe.bands == 4 && recipe.source.index() == 1));
  const nb::object resize = fields[1];
  if (resize.is_none()) {
    recipe.x = read_crop(fields[2]);
    recipe.y = read_crop(fields[3]);
    return recipe;
  }
  const ResizedAxis x = read_axis(resize[2]);
  const ResizedAxis y = read_axis(resize[3]);
  const auto starts_with = [&](const ResizedAxis& down, const ResizedAxis& across) {
    return resample::is_vertical_first(call.choice("pass_order", resize[1], kPassOrders),
                                       down.input.size, across.input.size, down.size, across.size);
  };
  const bool is_transposed = nb::cast<bool>(resize[4]);
  const bool vertical_first = is_transposed ? !starts_with(x, y) : starts_with(y, x);
  recipe.resize = {call.choice("filter", resize[0], kResizeModes), vertical_first, x, y};
  recipe.x = read_crop(fields[2], x.size);
  recipe.y = read_crop(fields[3], y.size);
  return recipe;
}

nb::object into_image(const Call& call) {
  const Recipe recipe = read_recipe(call);
  const PillowMemory image = borrow_pillow_memory(call["core"]);
  {
    const WithoutGil no_gil;
    render_image(recipe, image, one_thread());
  }
  return nb::borrow(call["core"]);
}

nb::object as_bytes(const Call& call) {
  const Recipe recipe = read_recipe(call);
  const std::int64_t size = saturating_multiply(recipe.y.size * recipe.x.size, recipe.bands);
  nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, size));
  if (!bytes.is_valid()) throw nb::python_error();
  auto* const samples = reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr()));
  {
    const WithoutGil no_gil;
    render_bytes(recipe, samples, one_thread());
  }
  return bytes;
}

nb::object as_tensor(const Call& call) {
  const Recipe recipe = read_recipe(call);
  const bool scales = call.flag("scaled");
  const Shape shape = scales ? Shape{recipe.bands, recipe.y.size, recipe.x.size}
                             : Shape{recipe.y.size, recipe.x.size, recipe.bands};
  const Array tensor =
      new_torch_tensor("to_tensor", shape, scales ? DType::kFloat32 : DType::kUInt8, {}, {});
  void* const data = writable(tensor.view).data();
  {
    const WithoutGil no_gil;
    scales ? render_planes(recipe, static_cast<float*>(data), one_thread())
           : render_bytes(recipe, static_cast<std::uint8_t*>(data), one_thread());
  }
  return tensor.owner;
}

nb::object judge(const Call& call) {
  const std::span<const std::uint8_t> bytes = bytes_of(call["data"]);
  const codec::JpegVerdict verdict = [&] {
    const WithoutGil no_gil;
    return codec::judge_jpeg(bytes, one_thread());
  }();
  return nb::make_tuple(verdict.end, verdict.is_certain, verdict.header.width,
                        verdict.header.height, verdict.header.channels);
}

}  // namespace

void bind_pillow_recipes(nb::module_& module) {
  define_function(module, "render_image", {"recipe", "core"}, into_image);
  define_function(module, "render_bytes", {"recipe"}, as_bytes);
  define_function(module, "render_tensor", {"recipe", "scaled"}, as_tensor);
  define_function(module, "judge_jpeg", {"data"}, judge);
}

}  // namespace foveal::python
