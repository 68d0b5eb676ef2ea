#pragma once

#include <vector>

#include "errors.h"

// Arguments that are a number, or a sequence or an array of them.
namespace foveal::python {

std::vector<double> read_numbers(Argument argument, nb::handle value);

// How a flat sequence is read where rows are expected.
enum class Flat { kRow, kColumn };

// It may also be a sequence of sequences.
std::vector<std::vector<double>> read_rows(Argument argument, nb::handle value, Flat flat);

}  // namespace foveal::python
