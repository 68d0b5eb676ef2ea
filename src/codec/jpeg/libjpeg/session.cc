#include "codec/jpeg/libjpeg/session.h"

#include <jerror.h>

#include <algorithm>
#include <cstring>

#include "codec/jpeg/markers.h"
#include "core/parallel.h"

namespace foveal::codec {
namespace {

// libjpeg reports progress once for each row, of pixels or of blocks.
constexpr unsigned kProgressCallsPerPoll = 256;

// jerror.h expands to the messages when it is included again like this. libjpeg's own table comes
// with jpeg_std_error, whose use of stderr keeps Debian's static library out of a shared object.
constexpr const char* kLibraryMessages[] = {
#define JCOPYRIGHT ""
#define JCOPYRIGHT_SHORT ""
#define JVERSION ""
#define JMESSAGE(code, text) text,
#include <jerror.h>
};

// Whether every pixel still comes out as it was meant to.
bool is_harmless(int warning) {
  return warning == JWRN_EXTRANEOUS_DATA || warning == JWRN_JFIF_MAJOR ||
         warning == JWRN_ADOBE_XFORM || warning == JWRN_NOT_SEQUENTIAL;
}

}  // namespace

template <class Body>
auto LibjpegSession::in_callback(const Body& body) {
  try {
    return body();
  } catch (...) {
    thrown_ = std::current_exception();
  }
  siglongjmp(return_point_, 1);
}

LibjpegSession::LibjpegSession(std::span<const std::uint8_t> bytes, const SourceName& name,
                               const DecodeLimits& limits, const Context& context)
    : name_(name), limits_(limits), context_(context) {
  decompressor_.client_data = this;
  decompressor_.err = &errors_;
  errors_.reset_error_mgr = [](j_common_ptr) {};
  errors_.error_exit = [](j_common_ptr common) {
    of(common).in_callback([&] { of(common).on_error(); });
  };
  errors_.emit_message = [](j_common_ptr common, int level) {
    if (level < 0) of(common).in_callback([&] { of(common).on_warning(); });
  };
  try {
    run([](j_decompress_ptr decompressor) { jpeg_create_decompress(decompressor); });
  } catch (...) {
    jpeg_destroy_decompress(&decompressor_);
    throw;
  }
  decompressor_.mem->max_memory_to_use = 0;  // No limit, whatever JPEGMEM says.
  install_source(bytes);
  install_coefficient_planes();

  progress_.progress_monitor = [](j_common_ptr common) {
    LibjpegSession& session = of(common);
    if (++session.progress_calls_ % kProgressCallsPerPoll != 0) return;
    session.in_callback([&] { check_interrupted(session.name_.op, session.context_); });
  };
  decompressor_.progress = &progress_;
}

LibjpegSession::~LibjpegSession() { jpeg_destroy_decompress(&decompressor_); }

void LibjpegSession::run(FunctionRef<void(j_decompress_ptr)> calls) {
  if (sigsetjmp(return_point_, 0) != 0) std::rethrow_exception(thrown_);
  calls(&decompressor_);
}

void LibjpegSession::install_source(std::span<const std::uint8_t> bytes) {
  source_.next_input_byte = bytes.data();
  source_.bytes_in_buffer = bytes.size();
  source_.init_source = [](j_decompress_ptr) {};
  source_.term_source = [](j_decompress_ptr) {};
  source_.resync_to_restart = jpeg_resync_to_restart;
  source_.skip_input_data = [](j_decompress_ptr decompressor, long count) {
    jpeg_source_mgr& source = *decompressor->src;
    const auto skipped = std::min<std::size_t>(std::max(count, 0L), source.bytes_in_buffer);
    source.next_input_byte += skipped;
    source.bytes_in_buffer -= skipped;
  };
  // Past the end there is an end marker. libjpeg warns if it needed image data there.
  source_.fill_input_buffer = [](j_decompress_ptr decompressor) -> boolean {
    static constexpr JOCTET kEnd[] = {0xFF, marker::kEndOfImage};
    of(decompressor).has_run_out_ = true;
    decompressor->src->next_input_byte = kEnd;
    decompressor->src->bytes_in_buffer = sizeof kEnd;
    return TRUE;
  };
  decompressor_.src = &source_;
}

void LibjpegSession::install_coefficient_planes() {
  decompressor_.mem->request_virt_barray = [](j_common_ptr common, int /*pool*/, boolean /*zero*/,
                                              JDIMENSION blocks_per_row, JDIMENSION rows,
                                              JDIMENSION /*rows_at_once*/) {
    LibjpegSession& session = of(common);
    return reinterpret_cast<jvirt_barray_ptr>(session.in_callback(
        [&] { return &session.planes_.emplace_front(session.context_, rows, blocks_per_row); }));
  };
  decompressor_.mem->access_virt_barray = [](j_common_ptr common, jvirt_barray_ptr plane,
                                             JDIMENSION first, JDIMENSION count,
                                             boolean /*write*/) {
    JBLOCKARRAY rows = reinterpret_cast<CoefficientPlane*>(plane)->rows(first, count);
    if (rows == nullptr) ERREXIT(common, JERR_BAD_VIRTUAL_ACCESS);
    return rows;
  };
}

std::string LibjpegSession::library_message() {
  char text[JMSG_LENGTH_MAX] = {};
  const auto code = static_cast<std::size_t>(errors_.msg_code);
  const char* format = code < std::size(kLibraryMessages) ? kLibraryMessages[code] : nullptr;
  if (format == nullptr || std::strstr(format, "%s") != nullptr) {
    return concat("libjpeg's error ", code);
  }
  const int* n = errors_.msg_parm.i;
  std::snprintf(text, sizeof text, format, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
  return text;
}

void LibjpegSession::on_error() {
  switch (errors_.msg_code) {
    case JERR_OUT_OF_MEMORY:
      name_.fail(ErrorCode::kOutOfMemory, "needs more memory than there is");
    case JERR_FRACT_SAMPLE_NOTIMPL:
      name_.fail_decode("has sampling factors in a fractional ratio, which is unsupported");
    default:
      name_.fail_decode(has_run_out_ ? "is truncated: " : "is damaged: ", library_message());
  }
}

void LibjpegSession::on_warning() {
  const int warning = errors_.msg_code;
  if (is_harmless(warning)) {
    if (limits_.strict) name_.fail_decode("is irregular: ", library_message());
  } else if (!damage_) {
    const bool is_cut = (warning == JWRN_HIT_MARKER || warning == JWRN_MUST_RESYNC) &&
                        decompressor_.unread_marker == marker::kEndOfImage;
    report_damage(is_cut ? "is truncated: its data ends before the image does"
                         : "is damaged or truncated: " + library_message());
  }
}

void LibjpegSession::report_damage(const std::string& problem) {
  if (!limits_.allow_truncated) name_.fail_decode(problem);
  if (!damage_) damage_ = name_.describe(problem);
}

}  // namespace foveal::codec
