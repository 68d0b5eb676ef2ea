#pragma once

#include <string>
#include <string_view>

#include "core/fail.h"

namespace foveal::codec {

// How errors speak of a source. What it refers to must outlive it.
struct SourceName {
  std::string_view op;
  std::string_view argument;  // Such as "source" or "sources[3]".
  std::string_view path;      // Empty for bytes.

  // "decode_jpeg: source 'a.jpg' " followed by the parts, which read like "is truncated".
  template <class... Parts>
  std::string describe(const Parts&... parts) const {
    return path.empty() ? concat(op, ": ", argument, ' ', parts...)
                        : concat(op, ": ", argument, " '", path, "' ", parts...);
  }

  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) const {
    throw Error(code, describe(parts...));
  }

  template <class... Parts>
  [[noreturn]] void fail_decode(const Parts&... parts) const {
    fail(ErrorCode::kDecode, parts...);
  }
};

}  // namespace foveal::codec
