#pragma once

#include "array.h"

namespace foveal::python {

namespace dlpack {
struct ExchangeApi;
}

// The fast, C-level protocol of an array type, or null if it has none that can borrow.
const dlpack::ExchangeApi* find_exchange_api(nb::handle type);

// Borrows through `api` or, if that is null, through __dlpack__.
Array borrow_dlpack_array(Argument argument, nb::handle array, Access access,
                          const dlpack::ExchangeApi* api = nullptr, void* stream = nullptr);

}  // namespace foveal::python
