#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "codec/source_name.h"

namespace foveal::codec {

// A file that is open for reading. A pipe or a terminal is refused, since it could block for ever.
class InputFile {
 public:
  InputFile(const std::string& path, const SourceName& name);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::int64_t size() const;
  // One system call's worth: 0 only at the end.
  std::size_t read_some(std::int64_t offset, std::span<std::uint8_t> buffer) const;
  // Less than the whole buffer only at the end.
  std::size_t read(std::int64_t offset, std::span<std::uint8_t> buffer) const;

 private:
  [[noreturn]] void fail(int error_number) const;

  SourceName name_;
  int descriptor_ = -1;
};

}  // namespace foveal::codec
