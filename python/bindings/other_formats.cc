#include "other_formats.h"

#include <filesystem>
#include <string>
#include <system_error>

#include "package.h"

namespace foveal::python {

bool is_other_format(const ImageSource& source) {
  std::error_code ignored;
  const std::string_view format = detect_format(source);
  const bool is_empty =
      source.is_path() ? std::filesystem::is_empty(source.path(), ignored) : source.bytes().empty();
  return !is_empty && format != "JPEG" && format != "PNG";
}

nb::object ask_pillow(const char* function, Argument argument, const ImageSource& source,
                      const nb::tuple& options) {
  const std::string& path = source.path();
  const nb::bytes data = source.is_path() ? nb::bytes(path.data(), path.size())
                                          : nb::bytes(source.bytes().data(), source.bytes().size());
  nb::object result = from_package(function)(data, source.is_path(), *options);
  if (!PyUnicode_Check(result.ptr())) return result;
  const std::string format(detect_format(source));
  argument.refuse(ErrorCode::kDecode,
                  (source.is_path() ? "'" + path + "' " : "") +
                      (format.empty() ? "is not a JPEG or a PNG" : "has the format " + format) +
                      ", and " + to_text(result));
}

}  // namespace foveal::python
