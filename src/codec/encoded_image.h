#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "core/scratch.h"
#include "foveal/context.h"
#include "foveal/image.h"

namespace foveal {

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
};

// All of a source's bytes: borrowed, or read from its file. Of a file that is not a JPEG only the
// first few thousand are read, which is enough to tell its format.
class EncodedImage {
 public:
  // The arguments must outlive it.
  EncodedImage(std::string_view op, std::string_view argument, const ImageSource& source,
               const Context& context);

  std::span<const std::uint8_t> bytes() const { return bytes_; }
  const SourceName& name() const { return name_; }

 private:
  SourceName name_;
  Scratch<std::uint8_t> file_contents_;
  std::span<const std::uint8_t> bytes_;
};

}  // namespace foveal
