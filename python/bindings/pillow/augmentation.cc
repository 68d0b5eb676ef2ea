// Pillow's operations on its own images. Those that take a core "result" fill and return it.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "adjustments.h"
#include "core/parallel.h"
#include "define.h"
#include "image/adjust.h"
#include "image/blend.h"
#include "image/box_blur.h"
#include "image/filter.h"
#include "image/gray.h"
#include "image/histogram.h"
#include "image/hsv.h"
#include "image/table.h"
#include "image/transform.h"
#include "pillow/memory.h"

namespace foveal::python {
namespace {

using image::MutablePixels;

// Pillow's sums of such numbers stay finite, and its casts of them defined.
constexpr double kMaxNumber = 1e9;

void require(const Call& call, std::string_view name, bool condition) {
  if (!condition) call.argument(name).refuse(ErrorCode::kInvalidArgument, "is not supported");
}

MutablePixels read_pixels(const Call& call, std::string_view name) {
  const PillowMemory memory = borrow_pillow_memory(call[name]);
  require(call, name, memory.bands != 2);  // Those lie in a pixel's first and last bytes.
  MutablePixels pixels{memory.rows[0], memory.height,     memory.width, 0,
                       memory.bands,   memory.pixel_bytes};
  if (memory.stride_at(0) > 0 && memory.evenly_spaced_rows(0) == memory.height) {
    pixels.row_stride = memory.stride_at(0);
  } else {
    pixels.scattered_rows = memory.rows;
  }
  return pixels;
}

MutablePixels read_like(const Call& call, std::string_view name, const MutablePixels& model,
                        int channels) {
  const MutablePixels pixels = read_pixels(call, name);
  require(
      call, name,
      pixels.height == model.height && pixels.width == model.width && pixels.channels == channels);
  return pixels;
}

// Only Python's own numbers, since Pillow asks others for __round__, __float__ or __index__.
double read_number(const Call& call, std::string_view name, nb::handle value) {
  require(call, name, PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr()));
  int overflow = 0;
  const double number = PyFloat_Check(value.ptr())
                            ? PyFloat_AsDouble(value.ptr())
                            : static_cast<double>(PyLong_AsLongAndOverflow(value.ptr(), &overflow));
  require(call, name, overflow == 0 && std::abs(number) <= kMaxNumber);
  return number;
}

double read_number(const Call& call, std::string_view name) {
  return read_number(call, name, call[name]);
}

// Calls take(index, number) for a list or tuple of `count` numbers.
template <class Take>
void read_each(const Call& call, std::string_view name, int count, const Take& take) {
  PyObject* const items = call[name].ptr();
  require(call, name, PyList_CheckExact(items) || PyTuple_CheckExact(items));
  require(call, name, PySequence_Size(items) == count);
  const auto item = PyList_CheckExact(items) ? PyList_GetItem : PyTuple_GetItem;
  for (int i = 0; i < count; ++i) take(i, read_number(call, name, item(items, i)));
}

// On one thread: Pillow's calls are serial, and the workers of a loader already fill the cores.
template <class Kernel, class... Parameters>
nb::object fill_result(const Call& call, const Kernel& kernel, const Parameters&... arguments) {
  {
    const WithoutGil no_gil;
    kernel(arguments..., serial(Context{}));
  }
  return nb::borrow(call["result"]);
}

nb::object adjust(const Call& call) {
  const MutablePixels from = read_pixels(call, "core");
  require(call, "core", from.channels <= 3);
  return fill_result(call, image::adjust, from, call.choice("adjustment", kAdjustments),
                     read_number(call, "parameter"),
                     read_like(call, "result", from, from.channels));
}

nb::object blend(const Call& call) {
  const MutablePixels first = read_pixels(call, "first");
  const auto kernel = [](const auto&... arguments) { image::blend(arguments...); };
  return fill_result(call, kernel, image::Pixels(first),
                     read_like(call, "second", first, first.channels),
                     static_cast<float>(read_number(call, "alpha")),
                     read_like(call, "result", first, first.channels));
}

nb::object blur(const Call& call) {
  const MutablePixels from = read_pixels(call, "core");
  const MutablePixels to = read_like(call, "result", from, from.channels);
  float radii[2];
  read_each(call, "radii", 2, [&](int i, double radius) {
    require(call, "radii", radius >= 0 && radius <= image::kMaxBlurRadius);
    radii[i] = static_cast<float>(radius);
  });
  return call.flag("is_gaussian")
             ? fill_result(call, image::gaussian_box_blur, from, radii[0], radii[1], to)
             : fill_result(call, image::box_blur, from, radii[0], radii[1], 1, to);
}

nb::object convert(const Call& call) {
  struct Conversion {
    decltype(&image::to_gray) kernel;
    bool is_from_gray;
    int channels;
  };
  static constexpr Choice<Conversion> kConversions[] = {
      {"to_gray", {image::to_gray, false, 1}},
      {"from_gray", {image::from_gray, true, 3}},
      {"to_hsv", {image::rgb_to_hsv, false, 3}},
      {"from_hsv", {image::hsv_to_rgb, false, 3}}};
  const Conversion conversion = call.choice("conversion", kConversions);
  const MutablePixels from = read_pixels(call, "core");
  require(call, "core", (from.channels == 1) == conversion.is_from_gray);
  return fill_result(call, conversion.kernel, from,
                     read_like(call, "result", from, conversion.channels));
}

nb::object filter(const Call& call) {
  const MutablePixels from = read_pixels(call, "core");
  const std::int64_t size = call.integer("size");
  require(call, "size", size == 3 || size == 5);
  const auto scale = static_cast<float>(read_number(call, "scale"));
  require(call, "scale", std::abs(scale) >= 1 / kMaxNumber);
  image::Filter kernel{.size = static_cast<int>(size),
                       .offset = static_cast<float>(read_number(call, "offset"))};
  read_each(call, "weights", kernel.size * kernel.size,
            [&](int i, double weight) { kernel.weights[i] = static_cast<float>(weight) / scale; });
  return fill_result(call, image::apply_filter, from, kernel,
                     read_like(call, "result", from, from.channels));
}

nb::object histogram(const Call& call) {
  const MutablePixels pixels = read_pixels(call, "core");
  const auto counts = [&] {
    const WithoutGil no_gil;
    return image::histograms(pixels, serial(Context{}));
  }();
  nb::list all;
  for (int c = 0; c < pixels.channels; ++c) {
    for (const std::int64_t count : counts[c]) all.append(count);
  }
  return all;
}

nb::object mean(const Call& call) {
  const MutablePixels pixels = read_pixels(call, "core");
  const int level = [&] {
    const WithoutGil no_gil;
    return image::mean_gray(pixels, serial(Context{}));
  }();
  return nb::int_(level);
}

nb::object point(const Call& call) {
  const MutablePixels from = read_pixels(call, "core");
  image::Tables tables{};
  read_each(call, "table", 256 * from.channels, [&](int i, double entry) {
    tables[i / 256][i % 256] = static_cast<std::uint8_t>(std::rint(std::clamp(entry, 0.0, 255.0)));
  });
  return fill_result(call, image::apply_tables, from, tables,
                     read_like(call, "result", from, from.channels));
}

// On it a position may be 0 / 0, which Pillow takes for one within the image.
bool meets_horizon(const image::Transform& map, const MutablePixels& result) {
  const double across = map.coefficients[6] * static_cast<double>(result.width);
  const double down = map.coefficients[7] * static_cast<double>(result.height);
  return 1 + std::min(across, 0.0) + std::min(down, 0.0) < 1e-6;
}

nb::object transform(const Call& call) {
  const MutablePixels from = read_pixels(call, "core");
  const MutablePixels to = read_pixels(call, "result");
  const MutablePixels fill = read_pixels(call, "fill");
  require(call, "result", to.channels == from.channels && fill.channels == from.channels);
  image::Transform map{.is_perspective = nb::len(call["coefficients"]) == 8,
                       .mode = call.choice("mode", kSampleModes)};
  read_each(call, "coefficients", map.is_perspective ? 8 : 6,
            [&](int i, double coefficient) { map.coefficients[i] = coefficient; });
  require(call, "coefficients", !meets_horizon(map, to));
  std::memcpy(map.fill.data(), fill.data, fill.step);
  return fill_result(call, image::apply_transform, from, map, to);
}

}  // namespace

void bind_pillow_augmentation(nb::module_& module) {
  define_function(module, "adjust_core", {"core", "adjustment", "parameter", "result"}, adjust);
  define_function(module, "blend_cores", {"first", "second", "alpha", "result"}, blend);
  define_function(module, "blur_core", {"core", "radii", "is_gaussian", "result"}, blur);
  define_function(module, "convert_core", {"core", "conversion", "result"}, convert);
  define_function(module, "filter_core", {"core", "size", "scale", "offset", "weights", "result"},
                  filter);
  define_function(module, "count_core", {"core"}, histogram);
  define_function(module, "mean_of_core", {"core"}, mean);
  define_function(module, "point_core", {"core", "table", "result"}, point);
  define_function(module, "transform_core", {"core", "coefficients", "mode", "fill", "result"},
                  transform);
}

}  // namespace foveal::python
