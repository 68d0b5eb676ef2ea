#include "foveal/dtype.h"

#include <algorithm>
#include <array>
#include <ostream>

#include "core/fail.h"
#include "core/visit_dtype.h"

namespace foveal {
namespace {

constexpr std::array<std::string_view, 15> kNames = {
    "bool",  "uint8",   "int8",     "uint16",  "int16",   "uint32",    "int32",     "uint64",
    "int64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

}  // namespace

std::string to_string(DType dtype) {
  if (is_opaque(dtype)) return "void" + std::to_string(8 * size_of(dtype));
  return std::string(kNames.at(static_cast<std::size_t>(dtype)));
}

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

void fail_no_kernel(DType dtype) { fail_type("foveal", "no kernel takes ", dtype); }

}  // namespace foveal
