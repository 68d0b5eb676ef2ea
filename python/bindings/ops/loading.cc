#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "define.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/load_batch.h"
#include "image_sources.h"
#include "numbers.h"
#include "other_formats.h"
#include "package.h"
#include "resize_arguments.h"
#include "specs.h"

namespace foveal::python {
namespace {

constexpr Choice<OnError> kErrorModes[] = {{"raise", OnError::kThrow},
                                           {"record", OnError::kRecord}};
constexpr Choice<Scaling> kScalings[] = {{"divide", Scaling::kDivide},
                                         {"multiply", Scaling::kMultiply}};

// The items of a sequence or an array. With `allows_scalar`, a number is a sequence of one.
nb::list items_of(Argument argument, nb::handle value, std::string_view expected,
                  bool allows_scalar = false) {
  const nb::object plain = as_builtin(value);
  if (allows_scalar && PyNumber_Check(plain.ptr()) != 0) return nb::list(nb::make_tuple(plain));
  if (PySequence_Check(plain.ptr()) == 0 || PyUnicode_Check(plain.ptr())) {
    argument.refuse(ErrorCode::kUnsupportedType, expected, value);
  }
  return nb::list(plain);
}

std::optional<std::vector<Region>> read_crops(const Call& call) {
  const nb::handle crops = call["crops"];
  if (crops.is_none() || (call.infers() && is_spec(crops))) return std::nullopt;
  constexpr std::string_view kExpected = "integers of shape [N, 4]";
  std::vector<Region> regions;
  for (const nb::handle row : items_of(call.argument("crops"), crops, kExpected)) {
    const auto values = PyNumber_Check(row.ptr()) != 0 && PySequence_Check(row.ptr()) == 0
                            ? std::vector<std::int64_t>()
                            : call.integers("crops' rows", row);
    if (values.size() != 4) {
      call.argument("crops").refuse(ErrorCode::kInvalidArgument, kExpected, crops);
    }
    regions.push_back({values[0], values[1], values[2], values[3]});
  }
  return regions;
}

std::optional<std::vector<bool>> read_flips(const Call& call) {
  const nb::handle flips = call["flips"];
  if (flips.is_none() || (call.infers() && is_spec(flips))) return std::nullopt;
  constexpr std::string_view kExpected = "a sequence of booleans";
  std::vector<bool> values;
  for (const nb::handle flip : items_of(call.argument("flips"), flips, kExpected)) {
    if (flip.is_none() || PyFloat_Check(flip.ptr()) || PyList_Check(flip.ptr())) {
      call.argument("flips").refuse(ErrorCode::kUnsupportedType, kExpected, flips);
    }
    values.push_back(call.flag("flips", flip));
  }
  return values;
}

// Narrows the number of sources with a Spec that stands for `crops` or `flips`.
void merge_count(const Call& call, std::string_view name, const DynamicShape& form, Spec& sources) {
  const nb::handle value = call[name];
  if (!is_spec(value)) return;
  const DynamicShape shape = read_spec(call.argument(name), value).shape;
  if (!shape.has_rank() || (sources.shape.has_rank() && sources.shape.rank() == 0)) return;
  if (!sources.shape.has_rank()) sources.shape = {Dim()};
  const int last = form.rank() - 1;
  const auto count = shape.rank() == form.rank() && intersect(shape[last], form[last])
                         ? intersect(shape[0], sources.shape[0])
                         : std::nullopt;
  if (!count) call.argument(name).refuse(ErrorCode::kInvalidArgument, "one per source", value);
  sources.shape[0] = *count;
}

std::vector<std::uint8_t> read_fill(const Call& call) {
  const nb::handle fill = call["fill"];
  constexpr std::string_view kExpected = "an integer from 0 to 255, or one per channel";
  std::vector<std::uint8_t> values;
  for (const nb::handle item : items_of(call.argument("fill"), fill, kExpected, true)) {
    const std::int64_t value = call.integer("fill", item);
    if (value < 0 || value > 255) {
      call.argument("fill").refuse(ErrorCode::kInvalidArgument, kExpected, fill);
    }
    values.push_back(static_cast<std::uint8_t>(value));
  }
  return values;
}

std::optional<std::vector<float>> read_statistic(const Call& call, std::string_view name) {
  const nb::handle statistic = call[name];
  if (statistic.is_none()) return std::nullopt;
  std::vector<float> values;
  for (const nb::handle item :
       items_of(call.argument(name), statistic, "a number, or one per channel", true)) {
    values.push_back(static_cast<float>(call.real(name, item)));
  }
  return values;
}

DType read_dtype(const Call& call) {
  const nb::handle dtype = call["dtype"];
  const nb::object name =
      PyUnicode_Check(dtype.ptr()) ? nb::borrow(dtype) : from_package("dtype_name")(dtype);
  std::string_view text;
  const auto parsed = nb::try_cast(name, text) ? parse_dtype(text) : std::nullopt;
  if (!parsed) {
    call.argument("dtype").refuse(ErrorCode::kUnsupportedType,
                                  "uint8, float16, bfloat16 or float32", dtype);
  }
  return *parsed;
}

// Its rows would pass for as many grey frames.
bool looks_like_one_frame(nb::handle array) {
  const nb::tuple shape(nb::getattr(array, "shape", nb::tuple()));
  return shape.size() == 3 && nb::cast<std::int64_t>(shape[2]) <= 4;
}

nb::list list_sources(const Call& call) {
  const nb::handle sources = call["sources"];
  const bool is_one_source = PyUnicode_Check(sources.ptr()) || nb::hasattr(sources, "read") ||
                             (PyObject_CheckBuffer(sources.ptr()) && !is_array(sources));
  if (is_array(sources) && looks_like_one_frame(sources)) {
    call.argument("sources").refuse(
        ErrorCode::kInvalidArgument,
        "has the shape of one frame [H, W, C]: put it in a list, or pass grey frames as a list");
  }
  const nb::object iterator = nb::steal(is_one_source ? nullptr : PyObject_GetIter(sources.ptr()));
  if (!iterator.is_valid()) {
    // Any other error is that of the caller's own __iter__.
    if (!is_one_source && PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    call.argument("sources").refuse(ErrorCode::kUnsupportedType,
                                    "a sequence of files or frames, even for one image", sources);
  }
  return nb::list(iterator);
}

bool is_pillow_image(nb::handle source) {
  return !PyUnicode_Check(source.ptr()) && !PyBytes_Check(source.ptr()) &&
         nb::hasattr(source, "getbands");
}

// The sources, with what keeps their memory alive.
class BorrowedSources {
 public:
  BorrowedSources(Call& call, const LoadBatchOptions& options) : op_(call.op()) {
    for (const nb::handle source : list_sources(call)) {
      const std::string name = "sources[" + std::to_string(sources_.size()) + "]";
      if (is_pillow_image(source)) {
        keep_pillow_image(call.argument(name), source, options);
      } else if (options.on_error == OnError::kRecord && is_binary_file(source)) {
        keep(read_or_record(call.argument(name), source));
      } else if (!is_array(source)) {
        keep(borrow_source(call.argument(name), source, kFrameOrSource));
      } else if (const TensorView view = call.input(name, source); view.rank() == 1) {
        keep(borrow_source(call.argument(name), view));
      } else {
        sources_.emplace_back(view);
      }
    }
  }

  std::span<const BatchSource> get() const { return sources_; }
  // By index, the exceptions for the files and Pillow images that could not be read.
  const nb::dict& read_errors() const { return read_errors_; }

  // LoadBatchOptions::decode_other. It is called without the GIL.
  Tensor decode_with_pillow(std::int64_t index, const LoadBatchOptions& options) const {
    const auto& source = std::get<ImageSource>(sources_.data()[index]);
    const WithGil gil;
    const std::string name = "sources[" + std::to_string(index) + "]";
    const bool blends = options.interpolation != ResizeMode::kNearest;
    const nb::object frame =
        ask_pillow("load_with_pillow", {op_, name}, source,
                   nb::make_tuple(color_name(options.color), options.apply_orientation,
                                  options.max_pixels, blends));
    return contiguous(borrow_array({op_, "a decoded image"}, frame, Access::kRead).view);
  }

 private:
  static constexpr std::string_view kFrameOrSource =
      "a path, a bytes-like object, a binary file, a Pillow image, a 1-D uint8 array or a uint8 "
      "frame [H, W, C]";

  // A file that cannot be read becomes an empty one, which fails in its own slot.
  BorrowedSource read_or_record(Argument argument, nb::handle file) {
    try {
      return read_from_file(argument, file, -1);
    } catch (const nb::python_error& cause) {
      if (!cause.matches(PyExc_Exception) || cause.matches(PyExc_MemoryError)) throw;
      const nb::object error = to_exception(Error(
          ErrorCode::kFileAccess, std::string(op_) + ": " + std::string(argument.name) +
                                      " cannot be read: " + to_text(nb::repr(cause.value()))));
      error.attr("__cause__") = cause.value();
      read_errors_[nb::int_(sources_.size())] = error;
      return {std::span<const std::uint8_t>(), {}};
    }
  }

  // It is a frame, and so is not turned.
  void keep_pillow_image(Argument argument, nb::handle image, const LoadBatchOptions& options) {
    const nb::object frame = from_package("load_with_pillow")(
        image, false, color_name(options.color), false, options.max_pixels,
        options.interpolation != ResizeMode::kNearest);
    if (!PyUnicode_Check(frame.ptr())) {
      Array array = borrow_array(argument, frame, Access::kRead);
      sources_.emplace_back(array.view);
      owners_.push_back(std::move(array.owner));
      return;
    }
    const std::string message = std::string(op_) + ": " + std::string(argument.name) +
                                " is a Pillow image, and " + to_text(frame);
    if (options.on_error != OnError::kRecord) throw Error(ErrorCode::kDecode, message);
    read_errors_[nb::int_(sources_.size())] = to_exception(Error(ErrorCode::kDecode, message));
    keep({std::span<const std::uint8_t>(), {}});
  }

  void keep(BorrowedSource borrowed) {
    sources_.emplace_back(std::move(borrowed.source));
    owners_.push_back(std::move(borrowed.owner));
  }

  std::string_view op_;
  std::vector<BatchSource> sources_;
  std::vector<nb::object> owners_;
  nb::dict read_errors_;
};

nb::object infer_images(const Call& call, const LoadBatchOptions& options) {
  const nb::handle sources = call["sources"];
  const nb::handle crops = call["crops"];
  Spec spec = is_spec(sources) ? read_spec(call.argument("sources"), sources)
                               : Spec{{Dim(static_cast<std::int64_t>(list_sources(call).size()))}};
  if (is_spec(crops) && (options.resize_shorter || options.letterbox)) {
    call.argument("crops").refuse(ErrorCode::kInvalidArgument,
                                  "None with resize_shorter or letterbox", crops);
  }
  merge_count(call, "crops", {Dim(), 4}, spec);
  merge_count(call, "flips", {Dim()}, spec);
  return to_python(infer_load_batch(spec, options));
}

std::pair<std::int64_t, std::int64_t> read_size(const Call& call) {
  const nb::handle size = call["size"];
  const bool is_number = PyIndex_Check(size.ptr()) != 0 && PyObject_Size(size.ptr()) < 0;
  clear_conversion_error();
  return is_number ? std::pair(call.integer("size"), call.integer("size")) : read_image_size(call);
}

ResizeMode read_interpolation(const Call& call) {
  const nb::handle given = call["interpolation"];
  const nb::object name =
      PyUnicode_CheckExact(given.ptr()) ? nb::borrow(given) : from_package("filter_name")(given);
  return call.choice("interpolation", name, kResizeModes);
}

LoadBatchOptions read_options(const Call& call) {
  const auto [height, width] = read_size(call);
  return {.height = height,
          .width = width,
          .crops = read_crops(call),
          .resize_shorter = call.optional_integer("resize_shorter"),
          .letterbox = call.flag("letterbox"),
          .fill = read_fill(call),
          .flips = read_flips(call),
          .color = call.choice("color", kColors),
          .interpolation = read_interpolation(call),
          .pass_order = read_pass_order(call),
          .mean = read_statistic(call, "mean"),
          .std = read_statistic(call, "std"),
          .scaling = call.choice("scaling", kScalings),
          .dtype = read_dtype(call),
          .output_layout = call.choice("output_layout", kLayouts),
          .apply_orientation = call.flag("apply_orientation"),
          .allow_truncated = call.flag("allow_truncated"),
          .max_pixels = call.integer("max_pixels"),
          .fast = call.flag("fast"),
          .on_error = call.choice("on_error", kErrorModes),
          .strict = call.flag("strict")};
}

nb::object load(Call& call) {
  LoadBatchOptions options = read_options(call);
  if (call.infers()) return infer_images(call, options);

  const BorrowedSources borrowed(call, options);
  // With no array among the sources, the next array, or a torch dtype, decides the results' kind.
  for (const std::string_view name : {"crops", "flips", "out"}) {
    if (!call[name].is_none() && is_array(call[name])) call.input(name);
  }
  if (const nb::handle dtype = call["dtype"]; !PyUnicode_Check(dtype.ptr())) {
    call.input("dtype", from_package("empty_of")(dtype));
  }
  options.decode_other = [&](std::int64_t index) {
    return borrowed.decode_with_pillow(index, options);
  };
  const Output out = call.output();
  const Batch batch = call.run(
      [&](const Context& context) { return load_batch(borrowed.get(), options, out, context); });

  nb::dict errors;
  for (const auto& [index, error] : batch.errors) errors[nb::int_(index)] = to_exception(error);
  errors.update(borrowed.read_errors());
  for (const auto& [index, message] : batch.truncated) warn("TruncatedWarning", message);
  for (const auto& [index, message] : batch.suspect) warn("DamageWarning", message);
  return nb::make_tuple(call.result(batch.images), call.result(batch.transforms), errors);
}

}  // namespace

void bind_loading(nb::module_& module) { define_operator(module, "load_batch", {"out"}, load); }

}  // namespace foveal::python
