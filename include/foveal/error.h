#pragma once

#include <stdexcept>
#include <string>

namespace foveal {

enum class ErrorCode {
  kInvalidArgument,
  kUnsupportedType,
  kDecode,  // The bytes are not an image that can be decoded.
  kFileNotFound,
  kFileAccess,  // The file exists but cannot be read.
  kOutOfMemory,
  kDevice,       // A back end is missing or reported a failure.
  kInterrupted,  // Context::interrupted asked for the call to stop.
};

// The one exception type. Its message names the operator, the argument, what was expected and what
// came: "grid_sample: grid's last dimension must be 2 for a 4-D input, got 3".
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace foveal
