#include "pillow/memory.h"

#include <cstddef>
#include <cstring>

#include "foveal/error.h"

namespace foveal::python {
namespace {

// The start of the struct behind `im.ptr`, which Pillow hands to C extensions. Its Arrow export
// would need no such knowledge, but refuses large images and costs a microsecond more.
template <std::size_t kModeBytes>
struct Imaging {
  char mode[kModeBytes];
  int type;
  int depth;
  int bands;
  int width;
  int height;
  void* palette;
  std::uint8_t** rows_of_bytes;
  std::uint8_t** rows_of_words;
  std::uint8_t** rows;
  char* block;
  void* blocks;
  int pixel_bytes;
  int row_bytes;
};

constexpr int kUInt8Type = 0;
// The mode is a number from Pillow 12 on, and was a string before.
constexpr std::size_t kModeAsNumber = 4;
constexpr std::size_t kModeAsString = 7;

// No pointer is followed unless every field agrees with the others, and with what Python says.
template <std::size_t kModeBytes>
bool read_as(const void* pointer, PillowMemory& memory) {
  Imaging<kModeBytes> image;
  std::memcpy(&image, pointer, sizeof(image));
  const bool is_grey = memory.bands == 1;
  const bool agrees =
      image.type == kUInt8Type && image.bands == memory.bands && image.width == memory.width &&
      image.height == memory.height && image.pixel_bytes == memory.pixel_bytes &&
      image.row_bytes == memory.width * memory.pixel_bytes && image.rows != nullptr &&
      image.rows == (is_grey ? image.rows_of_bytes : image.rows_of_words);
  if (agrees) memory.rows = image.rows;
  return agrees;
}

}  // namespace

std::int64_t PillowMemory::evenly_spaced_rows(std::int64_t first) const {
  const std::int64_t stride = stride_at(first);
  std::int64_t end = first + 1;
  while (end < height && rows[end] - rows[end - 1] == stride) ++end;
  return end - first;
}

PillowMemory borrow_pillow_memory(nb::handle core) {
  const nb::object capsule = core.attr("ptr");
  const nb::object size = core.attr("size");
  const int bands = nb::cast<int>(core.attr("bands"));
  PillowMemory memory{.height = nb::cast<std::int64_t>(size[1]),
                      .width = nb::cast<std::int64_t>(size[0]),
                      .bands = bands,
                      .pixel_bytes = bands == 1 ? 1 : 4};
  constexpr const char* kName = "Pillow Imaging";
  if (PyCapsule_IsValid(capsule.ptr(), kName) != 0 && memory.height > 0 && memory.width > 0) {
    const void* pointer = PyCapsule_GetPointer(capsule.ptr(), kName);
    if (read_as<kModeAsNumber>(pointer, memory) || read_as<kModeAsString>(pointer, memory)) {
      return memory;
    }
  }
  throw Error(ErrorCode::kUnsupportedType,
              "the image must have 8-bit pixels, in a layout of Pillow's that foveal knows");
}

}  // namespace foveal::python
