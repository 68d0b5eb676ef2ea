#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image_sources.h"
#include "other_formats.h"

namespace foveal::python {

// A binary file as a stream for a probe. It seeks over what that skips if the file allows it.
class FileStream {
 public:
  FileStream(Argument argument, nb::handle file)
      : argument_(argument),
        file_(file),
        can_seek_(is_seekable(file)),
        start_(can_seek_ ? nb::cast<std::int64_t>(file.attr("tell")()) : 0) {}

  // Returns probe(read), and then puts the position back if it can.
  template <class Probe>
  auto run(const Probe& probe) {
    try {
      auto info = probe(ReadAt([this](std::int64_t offset, std::span<std::uint8_t> buffer) {
        return read_at(offset, buffer);
      }));
      rewind();
      return info;
    } catch (const Error&) {
      rewind();
      throw;
    }
  }

  // After a probe that has failed: all the bytes, if they are of another format.
  std::optional<std::vector<std::uint8_t>> contents_of_other_format() {
    if (!is_other_format(head_)) return std::nullopt;
    std::vector<std::uint8_t> contents = can_seek_ ? std::vector<std::uint8_t>() : head_;
    const BorrowedSource rest = read_from_file(argument_, file_, -1);
    contents.insert(contents.end(), rest.source.bytes().begin(), rest.source.bytes().end());
    rewind();
    return contents;
  }

 private:
  // A probe refuses another format within so many bytes.
  static constexpr std::int64_t kHeadBytes = 64;

  // A member of a tar that is read as a stream raises when it is asked.
  static bool is_seekable(nb::handle file) {
    try {
      return static_cast<bool>(nb::bool_(file.attr("seekable")()));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      return false;
    }
  }

  std::size_t read_into(std::span<std::uint8_t> buffer) {
    const BorrowedSource piece = read_from_file(argument_, file_, std::ssize(buffer));
    const auto bytes =
        piece.source.bytes().first(std::min(piece.source.bytes().size(), buffer.size()));
    std::ranges::copy(bytes, buffer.begin());
    if (position_ < kHeadBytes) head_.insert(head_.end(), bytes.begin(), bytes.end());
    position_ += std::ssize(bytes);
    return bytes.size();
  }

  std::size_t read_at(std::int64_t offset, std::span<std::uint8_t> buffer) {
    if (can_seek_ && position_ < offset) {
      file_.attr("seek")(start_ + offset);
      position_ = offset;
    }
    while (position_ < offset) {
      const auto gap = static_cast<std::size_t>(offset - position_);
      if (read_into(buffer.first(std::min(gap, buffer.size()))) == 0) return 0;
    }
    return read_into(buffer);
  }

  void rewind() const {
    if (can_seek_) file_.attr("seek")(start_);
  }

  Argument argument_;
  nb::handle file_;
  bool can_seek_;
  std::int64_t start_;
  std::int64_t position_ = 0;
  std::vector<std::uint8_t> head_;
};

}  // namespace foveal::python
