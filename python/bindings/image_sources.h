#pragma once

#include "arguments.h"
#include "foveal/image.h"
#include "foveal/tensor.h"

namespace foveal::python {

inline constexpr Choice<Color> kColors[] = {
    {"rgb", Color::kRgb}, {"gray", Color::kGray}, {"unchanged", Color::kUnchanged}};
inline constexpr Choice<Color> kColorsWithAlpha[] = {
    kColors[0], kColors[1], kColors[2], {"rgba", Color::kRgba}};

constexpr const char* color_name(Color color) {
  return kColorsWithAlpha[static_cast<int>(color)].first.data();
}

// A source with what keeps its bytes alive and in place. Destroying it needs the GIL.
struct BorrowedSource {
  ImageSource source;
  nb::object owner;
};

// Whether it is a NumPy array, a torch tensor or another DLPack array.
bool is_array(nb::handle object);

// Whether borrow_source would call its read().
bool is_binary_file(nb::handle object);

inline constexpr std::string_view kSourceKinds =
    "a path, a bytes-like object, a binary file or a 1-D uint8 array";

// One of those kinds. A binary file is read to its end. The error for any other says `expected`.
BorrowedSource borrow_source(Argument argument, nb::handle object,
                             std::string_view expected = kSourceKinds);

// The same for an array that the caller has borrowed, and keeps alive.
BorrowedSource borrow_source(Argument argument, const TensorView& array);

// What a binary file's read(count) returns, as a bytes-like object.
BorrowedSource read_from_file(Argument argument, nb::handle file, std::int64_t count);

// Issues foveal.TruncatedWarning or foveal.DamageWarning. It throws if warnings are errors.
void warn(const char* category, const std::string& message);

}  // namespace foveal::python
