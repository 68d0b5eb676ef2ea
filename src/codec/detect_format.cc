#include <array>

#include "codec/formats.h"
#include "codec/input_file.h"
#include "foveal/image.h"

namespace foveal {

std::string_view detect_format(const ImageSource& source) {
  if (!source.is_path()) return codec::sniff_format(source.bytes());
  std::array<std::uint8_t, codec::kSniffedBytes> head{};
  const codec::InputFile file(source.path(), {"detect_format", "source", source.path()});
  return codec::sniff_format(std::span(head).first(file.read(0, head)));
}

}  // namespace foveal
