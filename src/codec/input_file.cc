#include "codec/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace foveal::codec {

InputFile::InputFile(const std::string& path, const SourceName& name) : name_(name) {
  if (path.empty()) name_.fail(ErrorCode::kFileNotFound, "is an empty path");
  if (path.find('\0') != std::string::npos) {
    fail_argument(name.op, name.argument, " must be a path without a null character");
  }
  do {
    descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  } while (descriptor_ < 0 && errno == EINTR);
  if (descriptor_ < 0) fail(errno);
}

InputFile::~InputFile() { close(descriptor_); }

std::int64_t InputFile::size() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) fail(errno);
  return status.st_size;
}

std::size_t InputFile::read_some(std::int64_t offset, std::span<std::uint8_t> buffer) const {
  constexpr std::size_t kMaxBytesPerCall = std::size_t{1} << 30;
  while (true) {
    const ssize_t count =
        pread(descriptor_, buffer.data(), std::min(buffer.size(), kMaxBytesPerCall), offset);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail(errno);
  }
}

std::size_t InputFile::read(std::int64_t offset, std::span<std::uint8_t> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::size_t count =
        read_some(offset + static_cast<std::int64_t>(filled), buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

void InputFile::fail(int error_number) const {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      name_.fail(ErrorCode::kFileNotFound, "does not exist");
    case EISDIR:
      name_.fail(ErrorCode::kFileAccess, "is a directory");
    case ENOMEM:
      name_.fail(ErrorCode::kOutOfMemory, "cannot be read for lack of memory");
    case ESPIPE:
      name_.fail(ErrorCode::kFileAccess, "is not a regular file: read it, and pass its bytes");
    default:
      name_.fail(ErrorCode::kFileAccess,
                 "cannot be read: ", std::generic_category().message(error_number));
  }
}

}  // namespace foveal::codec
