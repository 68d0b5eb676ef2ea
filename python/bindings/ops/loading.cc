#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "call.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/load_batch.h"
#include "image_sources.h"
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
  const nb::object plain =
      nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
  if (allows_scalar && PyNumber_Check(plain.ptr()) != 0) return nb::list(nb::make_tuple(plain));
  if (PySequence_Check(plain.ptr()) == 0 || PyUnicode_Check(plain.ptr())) {
    argument.refuse(ErrorCode::kUnsupportedType, expected, value);
  }
  return nb::list(plain);
}

std::optional<std::vector<Region>> read_crops(const Call& call, nb::handle crops) {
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

std::optional<std::vector<bool>> read_flips(const Call& call, nb::handle flips) {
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
void merge_count(const Call& call, std::string_view name, nb::handle value,
                 const DynamicShape& form, Spec& sources) {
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

std::vector<std::uint8_t> read_fill(const Call& call, nb::handle fill) {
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

std::optional<std::vector<float>> read_statistic(const Call& call, std::string_view name,
                                                 nb::handle statistic) {
  if (statistic.is_none()) return std::nullopt;
  std::vector<float> values;
  for (const nb::handle item :
       items_of(call.argument(name), statistic, "a number, or one per channel", true)) {
    values.push_back(static_cast<float>(call.real(name, item)));
  }
  return values;
}

nb::object loading_helper(const char* name) {
  return nb::module_::import_("foveal._loading").attr(name);
}

DType read_dtype(const Call& call, nb::handle dtype) {
  const nb::object name =
      PyUnicode_Check(dtype.ptr()) ? nb::borrow(dtype) : loading_helper("_dtype_name")(dtype);
  std::string_view text;
  const auto parsed = nb::try_cast(name, text) ? parse_dtype(text) : std::nullopt;
  if (!parsed) {
    call.argument("dtype").refuse(ErrorCode::kUnsupportedType,
                                  "uint8, float16, bfloat16 or float32", dtype);
  }
  return *parsed;
}

nb::list list_sources(const Call& call, nb::handle sources) {
  const bool is_one_source = PyUnicode_Check(sources.ptr()) || nb::hasattr(sources, "read") ||
                             (PyObject_CheckBuffer(sources.ptr()) && !is_array(sources));
  const nb::object iterator = nb::steal(is_one_source ? nullptr : PyObject_GetIter(sources.ptr()));
  if (!iterator.is_valid()) {
    PyErr_Clear();
    call.argument("sources").refuse(ErrorCode::kUnsupportedType,
                                    "a sequence of files or frames, even for one image", sources);
  }
  return nb::list(iterator);
}

// The sources, with what keeps their memory alive.
class BorrowedSources {
 public:
  BorrowedSources(Call& call, nb::handle sources, OnError on_error) : op_(call.op()) {
    for (const nb::handle source : list_sources(call, sources)) {
      const std::string name = "sources[" + std::to_string(sources_.size()) + "]";
      if (on_error == OnError::kRecord && is_binary_file(source)) {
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
  // By index, the exceptions for the files whose read() failed.
  const nb::dict& read_errors() const { return read_errors_; }

  // LoadBatchOptions::decode_other. It is called without the GIL.
  Tensor decode_with_pillow(std::int64_t index, const LoadBatchOptions& options) const {
    const auto& source = std::get<ImageSource>(sources_.data()[index]);
    const nb::gil_scoped_acquire gil;
    const std::string& path = source.path();
    const nb::bytes data = source.is_path()
                               ? nb::bytes(path.data(), path.size())
                               : nb::bytes(source.bytes().data(), source.bytes().size());
    const nb::object frame =
        nb::module_::import_("foveal._pillow")
            .attr("decode")(data, source.is_path(), options.color == Color::kGray,
                            options.apply_orientation, options.max_pixels);
    if (!PyUnicode_Check(frame.ptr())) {
      return contiguous(borrow_array({op_, "a decoded image"}, frame, Access::kRead).view);
    }
    const std::string format(detect_format(source));
    throw Error(ErrorCode::kDecode,
                std::string(op_) + ": sources[" + std::to_string(index) + "] " +
                    (source.is_path() ? "'" + path + "' " : "") +
                    (format.empty() ? "is not a JPEG" : "has the format " + format) + ", and " +
                    nb::cast<std::string>(frame));
  }

 private:
  static constexpr std::string_view kFrameOrSource =
      "a path, a bytes-like object, a binary file, a 1-D uint8 array or a uint8 frame [H, W, C]";

  // A file that cannot be read becomes an empty one, which fails in its own slot.
  BorrowedSource read_or_record(Argument argument, nb::handle file) {
    try {
      return read_from_file(argument, file, -1);
    } catch (const nb::python_error& cause) {
      if (!cause.matches(PyExc_Exception) || cause.matches(PyExc_MemoryError)) throw;
      const nb::object error = to_exception(
          Error(ErrorCode::kFileAccess, std::string(op_) + ": " + std::string(argument.name) +
                                            " cannot be read: " + nb::repr(cause.value()).c_str()));
      error.attr("__cause__") = cause.value();
      read_errors_[nb::int_(sources_.size())] = error;
      return {std::span<const std::uint8_t>(), {}};
    }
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

nb::object infer_images(const Call& call, nb::handle sources, nb::handle crops, nb::handle flips,
                        const LoadBatchOptions& options) {
  Spec spec = is_spec(sources)
                  ? read_spec(call.argument("sources"), sources)
                  : Spec{{Dim(static_cast<std::int64_t>(list_sources(call, sources).size()))}};
  if (is_spec(crops) && (options.resize_shorter || options.letterbox)) {
    call.argument("crops").refuse(ErrorCode::kInvalidArgument,
                                  "None with resize_shorter or letterbox", crops);
  }
  merge_count(call, "crops", crops, {Dim(), 4}, spec);
  merge_count(call, "flips", flips, {Dim()}, spec);
  return to_python(infer_load_batch(spec, options));
}

}  // namespace

void bind_loading(nb::module_& module) {
  define_operator(module, "load_batch",
                  [](Call& call, nb::handle sources, nb::handle size, nb::handle crops,
                     nb::handle resize_shorter, nb::handle letterbox, nb::handle fill,
                     nb::handle flips, nb::handle color, nb::handle interpolation, nb::handle mean,
                     nb::handle deviation, nb::handle dtype, nb::handle output_layout,
                     nb::handle apply_orientation, nb::handle allow_truncated,
                     nb::handle max_pixels, nb::handle fast, nb::handle on_error, nb::handle out,
                     nb::handle pass_order, nb::handle scaling, nb::handle strict) -> nb::object {
                    const auto [height, width] = read_image_size(call, size);
                    LoadBatchOptions options{
                        .height = height,
                        .width = width,
                        .crops = read_crops(call, crops),
                        .resize_shorter = call.optional_integer("resize_shorter", resize_shorter),
                        .letterbox = call.flag("letterbox", letterbox),
                        .fill = read_fill(call, fill),
                        .flips = read_flips(call, flips),
                        .color = call.choice("color", color, kColors),
                        .interpolation = call.choice("interpolation", interpolation, kResizeModes),
                        .pass_order = read_pass_order(call, pass_order),
                        .mean = read_statistic(call, "mean", mean),
                        .std = read_statistic(call, "std", deviation),
                        .scaling = call.choice("scaling", scaling, kScalings),
                        .dtype = read_dtype(call, dtype),
                        .output_layout = call.choice("output_layout", output_layout, kLayouts),
                        .apply_orientation = call.flag("apply_orientation", apply_orientation),
                        .allow_truncated = call.flag("allow_truncated", allow_truncated),
                        .max_pixels = call.integer("max_pixels", max_pixels),
                        .fast = call.flag("fast", fast),
                        .on_error = call.choice("on_error", on_error, kErrorModes),
                        .strict = call.flag("strict", strict)};
                    if (call.infers()) return infer_images(call, sources, crops, flips, options);

                    const BorrowedSources borrowed(call, sources, options.on_error);
                    // With no array among the sources, the next array, or a torch dtype, decides
                    // the results' kind.
                    for (const nb::handle array : {crops, flips, out}) {
                      if (!array.is_none() && is_array(array)) call.input("an argument", array);
                    }
                    if (!PyUnicode_Check(dtype.ptr()))
                      call.input("dtype", loading_helper("_empty_of")(dtype));
                    options.decode_other = [&](std::int64_t index) {
                      return borrowed.decode_with_pillow(index, options);
                    };
                    const Output destination = call.output(out);
                    const Batch batch = call.run([&](const Context& context) {
                      return load_batch(borrowed.get(), options, destination, context);
                    });

                    nb::dict errors;
                    for (const auto& [index, error] : batch.errors)
                      errors[nb::int_(index)] = to_exception(error);
                    errors.update(borrowed.read_errors());
                    for (const auto& [index, message] : batch.truncated) warn_truncated(message);
                    return nb::make_tuple(call.result(batch.images), call.result(batch.transforms),
                                          errors);
                  });
}

}  // namespace foveal::python
