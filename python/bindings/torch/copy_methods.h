#pragma once

#include <cstdint>

#include "errors.h"

// torch's built-in clone, contiguous, reshape and flatten, as a Python program calls them. The C
// function behind each is swapped, so the objects stay themselves in every table that holds them.
namespace foveal::python {

// Before a call that may copy, gate(tensor, is_clone[, keywords]) gives None or a context manager
// for the call to run in. It is not asked about a view of fewer elements than `fewest_elements`
// while `settings.thresholds` is true. Returns whether this torch can be watched.
bool watch_copy_methods(nb::handle tensor_type, nb::handle functions, nb::handle gate,
                        nb::handle settings, std::int64_t fewest_elements);

void unwatch_copy_methods();

}  // namespace foveal::python
