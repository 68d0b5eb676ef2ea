#pragma once

#include <csetjmp>
#include <cstdint>
#include <exception>
#include <span>
#include <string>

#include "codec/decoder.h"
#include "codec/flaw_log.h"
#include "codec/jpeg/file.h"
#include "codec/jpeg/libjpeg/libjpeg.h"
#include "foveal/context.h"
#include "foveal/function_ref.h"

namespace foveal::codec {

// One use of libjpeg's decompressor on bytes in memory. It turns libjpeg's errors into exceptions,
// judges its warnings, and keeps it from printing.
class LibjpegSession {
 public:
  // `bytes` are the file's, or a copy at the same offsets. The arguments must outlive it.
  LibjpegSession(std::span<const std::uint8_t> bytes, const JpegFile& file,
                 const DecodeLimits& limits, const Context& context);
  LibjpegSession(const LibjpegSession&) = delete;
  LibjpegSession& operator=(const LibjpegSession&) = delete;
  ~LibjpegSession();

  jpeg_decompress_struct* operator->() { return &decompressor_; }

  // Every call into libjpeg goes through here. An error leaves `calls` by longjmp, so it must hold
  // nothing that has a destructor.
  void run(FunctionRef<void(j_decompress_ptr)> calls);

  // Up to the first scan's data.
  void read_header();
  // As it has from the start of the rows on, if there are several.
  bool has_read_all_scans() { return jpeg_input_complete(&decompressor_) != FALSE; }
  // After the last row of a sole scan: makes libjpeg account for the rest of that scan's data. It
  // reads the segments behind that only if the limits are strict.
  void finish_scan();

  FlawLog& log() { return log_; }
  const FlawLog& log() const { return log_; }

 private:
  template <class Pointer>
  static LibjpegSession& of(Pointer decompressor) {
    return *static_cast<LibjpegSession*>(decompressor->client_data);
  }

  // Runs C++ inside a callback. No exception may cross libjpeg's frames, so it jumps over them.
  template <class Body>
  auto in_callback(const Body& body);

  // Keeps the bytes from `end` on from libjpeg.
  void end_source_at(std::int64_t end);
  void install_source();
  void pause_source_at(std::int64_t offset);
  void give_next_bytes();
  // The file's marker that libjpeg means by a code.
  int real_marker(int code) const;
  std::string library_message();
  [[noreturn]] void on_error();
  void on_warning();
  void on_stray_bytes(std::int64_t count);
  // Of libjpeg in the bytes.
  std::int64_t position() const;

  std::span<const std::uint8_t> bytes_;
  const JpegFile& file_;
  DecodeLimits limits_;
  FlawLog log_;
  const Context& context_;

  jpeg_decompress_struct decompressor_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  unsigned progress_calls_ = 0;
  bool has_run_out_ = false;
  // libjpeg reports the stray bytes before restart markers only when it next looks for a marker,
  // which it does not if it has read ahead into the last. So a marker that means nothing is slipped
  // in after the scan's data: the pause.
  enum class Pause { kNone, kAhead, kNow };
  Pause pause_ = Pause::kNone;
  std::int64_t pause_offset_ = 0;
  std::int64_t judged_bytes_;  // Any stray bytes of the scans before here have been accounted for.

  sigjmp_buf return_point_;
  std::exception_ptr thrown_;
};

}  // namespace foveal::codec
