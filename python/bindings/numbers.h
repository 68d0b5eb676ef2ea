#pragma once

#include <vector>

#include "errors.h"

// Arguments that are a number, or a sequence or an array of them.
namespace foveal::python {

// An array as nested lists, and an array's scalar as a number. Anything else stays as it is.
nb::object as_builtin(nb::handle value);

// Strings and bytes do not count.
bool is_sequence(nb::handle value);

std::vector<double> read_numbers(Argument argument, nb::handle value);

// How a flat sequence is read where rows are expected.
enum class Flat { kRow, kColumn };

// It may also be a sequence of sequences.
std::vector<std::vector<double>> read_rows(Argument argument, nb::handle value, Flat flat);

}  // namespace foveal::python
