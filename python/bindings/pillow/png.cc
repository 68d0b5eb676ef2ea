#include <limits>

#include "codec/png/decoder.h"
#include "core/arithmetic.h"
#include "core/parallel.h"
#include "define.h"
#include "pillow/memory.h"

namespace foveal::python {
namespace {

constexpr codec::SourceName kName{"Image.load", "the file", {}};

void require(bool condition) {
  if (!condition) kName.fail(ErrorCode::kInvalidArgument, "does not fit the image");
}

// `stream` is the data of a file's IDAT chunks, and `layout` its IHDR fields. The pixels go into
// `core`, or if that is None into new bytes, as words. Any flaw is an error.
nb::object decode_stream(const Call& call) {
  const auto bytes = nb::cast<nb::bytes>(call["stream"]);
  const std::span stream(static_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const nb::handle layout = call["layout"];
  const codec::PngHeader header = codec::png_header(
      {nb::cast<std::int64_t>(layout[0]), nb::cast<std::int64_t>(layout[1]),
       nb::cast<unsigned>(layout[2]), nb::cast<unsigned>(layout[3]), nb::cast<bool>(layout[4])},
      kName);
  const codec::ImageHeader& image = header.image;
  const Region whole{0, 0, image.height, image.width};
  const Context context = serial(Context{});
  const auto decoder = codec::open_png_stream(
      header, stream, kName,
      {.max_pixels = std::numeric_limits<std::int64_t>::max(), .strict = true}, context);
  // Pillow has four bytes for a pixel of several bands, and repeats the grey beside an alpha.
  const auto format = image.channels == 1 ? codec::RowFormat::kUnchanged : codec::RowFormat::kRgba;
  const std::int64_t pixel_bytes = image.row_channels(format) * size_of(image.row_dtype(format));

  if (call["core"].is_none()) {
    const std::int64_t stride = image.width * pixel_bytes;
    nb::object words =
        nb::steal(PyBytes_FromStringAndSize(nullptr, saturating_multiply(image.height, stride)));
    if (!words.is_valid()) throw nb::python_error();
    auto* const rows = reinterpret_cast<std::uint8_t*>(PyBytes_AsString(words.ptr()));
    {
      const WithoutGil no_gil;
      decoder->start(whole, format, 1);
      decoder->read_rows(rows, stride, image.height);
    }
    return words;
  }
  const PillowMemory memory = borrow_pillow_memory(call["core"]);
  require(memory.height == image.height && memory.width == image.width &&
          memory.pixel_bytes == pixel_bytes);
  {
    const WithoutGil no_gil;
    decoder->start(whole, format, 1);
    for (std::int64_t y = 0; y < image.height; ++y) decoder->read_rows(memory.rows[y], 0, 1);
  }
  return nb::borrow(call["core"]);
}

}  // namespace

void bind_pillow_png(nb::module_& module) {
  define_function(module, "decode_png_stream", {"stream", "layout", "core"}, decode_stream);
}

}  // namespace foveal::python
