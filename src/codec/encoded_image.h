#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "codec/source_name.h"
#include "core/scratch.h"
#include "foveal/context.h"
#include "foveal/image.h"

namespace foveal::codec {

// All of a source's bytes: borrowed, or read from its file. Of a file that has no decoder only the
// first few are read, which is enough to tell its format.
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

}  // namespace foveal::codec
