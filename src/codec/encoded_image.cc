#include "codec/encoded_image.h"

#include <algorithm>
#include <array>

#include "codec/formats.h"
#include "codec/input_file.h"

namespace foveal::codec {

EncodedImage::EncodedImage(std::string_view op, std::string_view argument,
                           const ImageSource& source, const Context& context)
    : name_{op, argument, source.path()}, bytes_(source.bytes()) {
  if (!source.is_path()) return;
  const InputFile file(source.path(), name_);
  std::array<std::uint8_t, kSniffedBytes> head{};
  const auto head_size = static_cast<std::int64_t>(file.read(0, head));
  file_contents_ = {context, has_decoder(head) ? std::max(file.size(), head_size) : head_size};
  std::copy_n(head.begin(), head_size, file_contents_.begin());
  const std::size_t rest = file.read(head_size, file_contents_.span().subspan(head_size));
  bytes_ = file_contents_.span().first(head_size + rest);
}

}  // namespace foveal::codec
