#include <optional>
#include <string>
#include <vector>

#include "define.h"
#include "file_stream.h"
#include "foveal/ops/contiguous.h"
#include "foveal/ops/decode_image.h"
#include "foveal/ops/decode_jpeg.h"
#include "foveal/ops/encode_jpeg.h"
#include "foveal/ops/probe_image.h"
#include "foveal/ops/probe_jpeg.h"
#include "image_sources.h"
#include "other_formats.h"
#include "specs.h"

namespace foveal::python {
namespace {

JpegInfo read_jpeg_info(Argument argument, nb::handle source) {
  if (is_binary_file(source)) return FileStream(argument, source).run(probe_jpeg_stream);
  const BorrowedSource borrowed = borrow_source(argument, source);
  const WithoutGil no_gil;
  return probe_jpeg(borrowed.source);
}

// In the order of foveal.ImageInfo's fields.
nb::tuple to_fields(const ImageInfo& info) {
  return nb::make_tuple(nb::str(info.format.data(), info.format.size()), info.height, info.width,
                        info.channels, info.bit_depth, info.orientation, info.display_height(),
                        info.display_width(), info.has_palette);
}

// In the order of foveal.JpegInfo's fields.
nb::tuple to_fields(const JpegInfo& info) {
  constexpr const char* kProcesses[] = {"baseline", "extended", "progressive", "lossless"};
  constexpr const char* kColorSpaces[] = {"gray", "ycbcr", "rgb", "cmyk", "ycck", "unknown"};
  return nb::make_tuple(info.height, info.width, info.channels, info.precision, info.progressive(),
                        info.orientation, info.display_height(), info.display_width(),
                        kProcesses[static_cast<int>(info.process)], info.arithmetic,
                        info.hierarchical, kColorSpaces[static_cast<int>(info.color_space)],
                        info.subsampling.c_str());
}

std::optional<Region> read_region(const Call& call) {
  const nb::handle region = call["region"];
  if (region.is_none()) return std::nullopt;
  const std::vector<std::int64_t> values = call.integers("region", region);
  if (values.size() != 4) {
    call.argument("region").refuse(ErrorCode::kInvalidArgument, "(top, left, height, width)",
                                   region);
  }
  return Region{values[0], values[1], values[2], values[3]};
}

DecodeImageOptions read_decode_options(const Call& call, Color color, bool strict) {
  return {.color = color,
          .apply_orientation = call.flag("apply_orientation"),
          .region = read_region(call),
          .allow_truncated = call.flag("allow_truncated"),
          .max_pixels = call.integer("max_pixels"),
          .strict = strict,
          .allow_padding = true};
}

// An array goes through the call, which then gives a result of its kind.
BorrowedSource borrow_source_argument(Call& call) {
  const nb::handle source = call["source"];
  const Argument argument = call.argument("source");
  return is_array(source) ? borrow_source(argument, call.input("source", source))
                          : borrow_source(argument, source);
}

nb::object run_decoder(Call& call, decltype(decode_image) decode, const ImageSource& source,
                       DecodeImageOptions options) {
  std::optional<std::string> damage;
  std::optional<std::string> suspicion;
  options.on_suspect = [&](const std::string& message) { suspicion = message; };
  options.on_truncated = [&](const std::string& message) { damage = message; };
  const Tensor image =
      call.run([&](const Context& context) { return decode(source, options, context); });
  if (damage) warn("TruncatedWarning", *damage);
  if (suspicion) warn("DamageWarning", *suspicion);
  return call.result(image);
}

nb::object decode_only_jpeg(Call& call) {
  const DecodeImageOptions options =
      read_decode_options(call, call.choice("color", kColors), false);
  if (!call.infers())
    return run_decoder(call, decode_jpeg, borrow_source_argument(call).source, options);
  if (is_spec(call["source"])) return call.infer(options);
  return to_python(
      infer_decode_jpeg(read_jpeg_info(call.argument("source"), call["source"]), options));
}

nb::object decode_other_format(Call& call, const ImageSource& source,
                               const DecodeImageOptions& options) {
  const Argument argument = call.argument("source");
  const Array array = borrow_array(
      argument,
      ask_pillow(
          "decode_with_pillow", argument, source,
          nb::make_tuple(color_name(options.color), options.apply_orientation, options.max_pixels)),
      Access::kRead);
  const TensorView& whole = array.view;
  const Spec spec{infer_decode_image({.height = whole.size(0),
                                      .width = whole.size(1),
                                      .channels = static_cast<int>(whole.size(2))},
                                     options)
                      .shape,
                  whole.dtype()};
  if (call.infers()) return to_python(spec);
  const Region region = options.region.value_or(Region{});
  const Strides& strides = whole.byte_strides();
  const TensorView part(
      whole.data<std::byte>() + region.top * strides[0] + region.left * strides[1], whole.dtype(),
      spec.shape.known().value(), strides);
  return call.result(
      call.run([&](const Context& context) { return contiguous(part, {}, context); }));
}

nb::object decode_any_image(Call& call, bool strict) {
  const DecodeImageOptions options =
      read_decode_options(call, call.choice("color", kColorsWithAlpha), strict);
  if (call.infers() && is_spec(call["source"])) return call.infer(options);
  const BorrowedSource borrowed = borrow_source_argument(call);
  try {
    if (call.infers()) return to_python(infer_decode_image(probe_image(borrowed.source), options));
    return run_decoder(call, decode_image, borrowed.source, options);
  } catch (const Error& error) {
    if (strict || error.code() != ErrorCode::kDecode || !is_other_format(borrowed.source)) throw;
  }
  return decode_other_format(call, borrowed.source, options);
}

nb::object probe_any_image(const Call& call) {
  const nb::handle source = call["source"];
  const Argument argument = call.argument("source");
  if (is_binary_file(source)) {
    FileStream stream(argument, source);
    try {
      return to_fields(stream.run(probe_image_stream));
    } catch (const Error& error) {
      const auto contents =
          error.code() == ErrorCode::kDecode ? stream.contents_of_other_format() : std::nullopt;
      if (!contents) throw;
      return ask_pillow("probe_with_pillow", argument, *contents);
    }
  }
  const BorrowedSource borrowed = borrow_source(argument, source);
  try {
    return to_fields([&] {
      const WithoutGil no_gil;
      return probe_image(borrowed.source);
    }());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDecode || !is_other_format(borrowed.source)) throw;
  }
  return ask_pillow("probe_with_pillow", argument, borrowed.source);
}

nb::object encode(Call& call) {
  constexpr Choice<Subsampling> kSubsamplings[] = {
      {"4:4:4", Subsampling::k444}, {"4:2:2", Subsampling::k422}, {"4:2:0", Subsampling::k420}};
  const EncodeJpegOptions options{.quality = call.integer("quality"),
                                  .subsampling = call.choice("subsampling", kSubsamplings),
                                  .progressive = call.flag("progressive"),
                                  .optimize = call.flag("optimize")};
  const TensorView image = call.input("image");
  const std::vector<std::uint8_t> file =
      call.run([&](const Context& context) { return encode_jpeg(image, options, context); });
  return nb::bytes(file.data(), file.size());
}

// Goes through all the data of a JPEG or a PNG. Returns the message of a sign of damage, or an
// empty one.
nb::object check_data(Call& call) {
  const BorrowedSource borrowed = borrow_source(call.argument("source"), call["source"]);
  std::string suspicion;
  const DecodeImageOptions options{
      .region = Region{0, 0, 1, 1},
      .max_pixels = call.integer("max_pixels"),
      .strict = call.flag("strict"),
      .on_suspect = [&](const std::string& text) { suspicion = text; }};
  call.run([&](const Context& context) { return decode_image(borrowed.source, options, context); });
  return nb::str(to_exception(Error(ErrorCode::kDecode, suspicion)));
}

// Of a JPEG or a PNG in memory, and 0 for any other format. It is too quick to let the GIL go.
nb::object count_pixels(const Call& call) {
  const BorrowedSource borrowed = borrow_source(call.argument("source"), call["source"]);
  const std::string_view format = detect_format(borrowed.source);
  if (format != "JPEG" && format != "PNG") return nb::int_(0);
  const ImageInfo info = probe_image(borrowed.source);
  return nb::int_(info.height * info.width);
}

nb::object name_format(const Call& call) {
  const BorrowedSource borrowed = borrow_source(call.argument("source"), call["source"]);
  const std::string_view format = [&] {
    const WithoutGil no_gil;
    return detect_format(borrowed.source);
  }();
  return format.empty() ? nb::str("") : nb::str(format.data(), format.size());
}

}  // namespace

void bind_image_files(nb::module_& module) {
  define_operator(module, "probe_jpeg", {}, [](const Call& call) {
    return to_fields(read_jpeg_info(call.argument("source"), call["source"]));
  });
  define_operator(module, "probe_image", {}, probe_any_image);
  define_operator(module, "decode_jpeg", {}, decode_only_jpeg);
  define_operator(module, "decode_image", {},
                  [](Call& call) { return decode_any_image(call, false); });
  define_variant(module, "decode_image_strictly", "decode_image", {},
                 [](Call& call) { return decode_any_image(call, true); });
  define_operator(module, "encode_jpeg", {}, encode);
  define_function(module, "check_image", {"source", "max_pixels", "strict"}, check_data);
  define_function(module, "count_pixels", {"source"}, count_pixels);
  define_function(module, "detect_format", {"source"}, name_format);
}

}  // namespace foveal::python
