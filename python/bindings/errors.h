#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "foveal/error.h"

namespace foveal::python {

namespace nb = nanobind;

// Names an argument of a Python call in errors.
struct Argument {
  std::string_view op;
  std::string_view name;

  // Throws "op: name problem".
  [[noreturn]] void refuse(ErrorCode code, std::string_view problem) const;
  // Throws "op: name must be expected, got <repr of value>".
  [[noreturn]] void refuse(ErrorCode code, std::string_view expected, nb::handle value) const;
};

// str(value) in UTF-8. Lone surrogates, as in a file name that is not UTF-8, are escaped: for them
// nb::str::c_str gives null.
std::string to_text(nb::handle value);

// Clears the Python error of a failed conversion, if there is one, so that a refusal can take its
// place. One that is no Exception, such as KeyboardInterrupt, is thrown instead.
void clear_conversion_error();

// The instance of foveal.Error's subclass that stands for `error`.
nb::object to_exception(const Error& error);

void register_error_translation();

}  // namespace foveal::python
