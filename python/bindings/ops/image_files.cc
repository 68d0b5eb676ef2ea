#include <algorithm>
#include <optional>
#include <string>

#include "define.h"
#include "foveal/ops/decode_jpeg.h"
#include "foveal/ops/probe_jpeg.h"
#include "image_sources.h"
#include "specs.h"

namespace foveal::python {
namespace {

// A member of a tar that is read as a stream raises when it is asked.
bool is_seekable(nb::handle file) {
  try {
    return static_cast<bool>(nb::bool_(file.attr("seekable")()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  }
}

// Seeks over what the probe skips if the file allows it, and then puts the position back.
JpegInfo probe_file(Argument argument, nb::handle file) {
  const bool can_seek = is_seekable(file);
  const auto start = can_seek ? nb::cast<std::int64_t>(file.attr("tell")()) : 0;
  std::int64_t position = 0;
  const auto read_into = [&](std::span<std::uint8_t> buffer) {
    const BorrowedSource piece = read_from_file(argument, file, std::ssize(buffer));
    const std::size_t count = std::min(piece.source.bytes().size(), buffer.size());
    std::copy_n(piece.source.bytes().begin(), count, buffer.begin());
    position += static_cast<std::int64_t>(count);
    return count;
  };
  const auto read_at = [&](std::int64_t offset, std::span<std::uint8_t> buffer) -> std::size_t {
    if (can_seek && position < offset) {
      file.attr("seek")(start + offset);
      position = offset;
    }
    while (position < offset) {
      const auto gap = static_cast<std::size_t>(offset - position);
      if (read_into(buffer.first(std::min(gap, buffer.size()))) == 0) return 0;
    }
    return read_into(buffer);
  };
  const auto rewind = [&] {
    if (can_seek) file.attr("seek")(start);
  };
  try {
    JpegInfo info = probe_jpeg_stream(read_at);
    rewind();
    return info;
  } catch (const Error&) {
    rewind();
    throw;
  }
}

JpegInfo probe(Argument argument, nb::handle source) {
  if (is_binary_file(source)) return probe_file(argument, source);
  const BorrowedSource borrowed = borrow_source(argument, source);
  const WithoutGil no_gil;
  return probe_jpeg(borrowed.source);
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

nb::object decode(Call& call, bool strict) {
  DecodeJpegOptions options{.color = call.choice("color", kColors),
                            .apply_orientation = call.flag("apply_orientation"),
                            .region = read_region(call),
                            .allow_truncated = call.flag("allow_truncated"),
                            .max_pixels = call.integer("max_pixels"),
                            .strict = strict,
                            .allow_padding = true};
  const nb::handle source = call["source"];
  const Argument argument = call.argument("source");
  if (call.infers()) {
    return is_spec(source) ? call.infer(options)
                           : to_python(infer_decode_jpeg(probe(argument, source), options));
  }
  // An array goes through the call, which then gives a result of its kind.
  const BorrowedSource borrowed = is_array(source)
                                      ? borrow_source(argument, call.input("source", source))
                                      : borrow_source(argument, source);
  std::optional<std::string> damage;
  std::optional<std::string> suspicion;
  options.on_suspect = [&](const std::string& message) { suspicion = message; };
  options.on_truncated = [&](const std::string& message) { damage = message; };
  const Tensor image = call.run(
      [&](const Context& context) { return decode_jpeg(borrowed.source, options, context); });
  if (damage) warn("TruncatedWarning", *damage);
  if (suspicion) warn("DamageWarning", *suspicion);
  return call.result(image);
}

// Goes through all of a file's data. Returns the message of a sign of damage, or an empty one.
nb::object check_data(Call& call) {
  const BorrowedSource borrowed = borrow_source(call.argument("source"), call["source"]);
  std::string suspicion;
  const DecodeJpegOptions options{.region = Region{0, 0, 1, 1},
                                  .max_pixels = call.integer("max_pixels"),
                                  .strict = call.flag("strict"),
                                  .on_suspect = [&](const std::string& text) { suspicion = text; }};
  call.run([&](const Context& context) { return decode_jpeg(borrowed.source, options, context); });
  return nb::str(to_exception(Error(ErrorCode::kDecode, suspicion)));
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

void bind_jpeg(nb::module_& module) {
  define_operator(module, "probe_jpeg", {}, [](const Call& call) {
    return to_fields(probe(call.argument("source"), call["source"]));
  });
  define_operator(module, "decode_jpeg", {}, [](Call& call) { return decode(call, false); });
  define_variant(module, "decode_jpeg_strictly", "decode_jpeg", {},
                 [](Call& call) { return decode(call, true); });
  define_function(module, "check_image", {"source", "max_pixels", "strict"}, check_data);
  define_function(module, "detect_format", {"source"}, name_format);
}

}  // namespace foveal::python
