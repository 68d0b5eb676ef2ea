#pragma once

#include "foveal/context.h"

namespace foveal::python {

// Runs work on torch's intra-op threads, which spin long after an operator and so would fight a
// second pool. It is null if the torch that is loaded, if any, does not lend them.
Executor* find_torch_threads();

// False in a forked child, where they may hang, or make a child of its own hang.
bool may_start_torch_threads();

}  // namespace foveal::python
