#pragma once

#include <csetjmp>
#include <cstdint>
#include <exception>
#include <forward_list>
#include <optional>
#include <span>
#include <string>

#include "codec/decoder.h"
#include "codec/jpeg/libjpeg/coefficient_plane.h"
#include "codec/jpeg/libjpeg/libjpeg.h"
#include "codec/source_name.h"
#include "foveal/context.h"
#include "foveal/function_ref.h"

namespace foveal::codec {

// One use of libjpeg's decompressor on bytes in memory. It turns libjpeg's errors into exceptions,
// judges its warnings, and keeps it from printing.
class LibjpegSession {
 public:
  LibjpegSession(std::span<const std::uint8_t> bytes, const SourceName& name,
                 const DecodeLimits& limits, const Context& context);
  LibjpegSession(const LibjpegSession&) = delete;
  LibjpegSession& operator=(const LibjpegSession&) = delete;
  ~LibjpegSession();

  jpeg_decompress_struct* operator->() { return &decompressor_; }

  // Every call into libjpeg goes through here. An error leaves `calls` by longjmp, so it must hold
  // nothing that has a destructor.
  void run(FunctionRef<void(j_decompress_ptr)> calls);

  // Throws, unless the limits allow damage. `problem` reads like "is truncated".
  void report_damage(const std::string& problem);
  // The message of the first error that was held back.
  const std::optional<std::string>& damage() const { return damage_; }

 private:
  template <class Pointer>
  static LibjpegSession& of(Pointer decompressor) {
    return *static_cast<LibjpegSession*>(decompressor->client_data);
  }

  // Runs C++ inside a callback. No exception may cross libjpeg's frames, so it jumps over them.
  template <class Body>
  auto in_callback(const Body& body);

  void install_source(std::span<const std::uint8_t> bytes);
  void install_coefficient_planes();
  std::string library_message();
  [[noreturn]] void on_error();
  void on_warning();

  const SourceName& name_;
  DecodeLimits limits_;
  const Context& context_;

  jpeg_decompress_struct decompressor_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  std::forward_list<CoefficientPlane> planes_;
  unsigned progress_calls_ = 0;
  bool has_run_out_ = false;
  std::optional<std::string> damage_;

  sigjmp_buf return_point_;
  std::exception_ptr thrown_;
};

}  // namespace foveal::codec
