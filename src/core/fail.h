#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "foveal/error.h"

namespace foveal {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Throws "op: " followed by the parts. Cold, so that checks cost their callers only a branch.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, std::string_view op,
                                                 const Parts&... parts) {
  throw Error(code, concat(op, ": ", parts...));
}

template <class... Parts>
[[noreturn]] void fail_argument(std::string_view op, const Parts&... parts) {
  fail(ErrorCode::kInvalidArgument, op, parts...);
}

template <class... Parts>
[[noreturn]] void fail_type(std::string_view op, const Parts&... parts) {
  fail(ErrorCode::kUnsupportedType, op, parts...);
}

}  // namespace foveal
