#include "codec/jpeg/libjpeg/session.h"

#include <jerror.h>

#include <algorithm>
#include <cstring>

#include "codec/jpeg/libjpeg/stray_bytes.h"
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

LibjpegSession::LibjpegSession(std::span<const std::uint8_t> bytes, const JpegFile& file,
                               const DecodeLimits& limits, const Context& context)
    : bytes_(bytes),
      file_(file),
      limits_(limits),
      log_(file.name, limits),
      context_(context),
      judged_bytes_(file.header.first_scan_offset.value_or(0)) {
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
  install_source();

  progress_.progress_monitor = [](j_common_ptr common) {
    LibjpegSession& session = of(common);
    if (++session.progress_calls_ % kProgressCallsPerPoll != 0) return;
    session.in_callback([&] { check_interrupted(session.file_.name.op, session.context_); });
  };
  decompressor_.progress = &progress_;
}

LibjpegSession::~LibjpegSession() { jpeg_destroy_decompress(&decompressor_); }

void LibjpegSession::run(FunctionRef<void(j_decompress_ptr)> calls) {
  if (sigsetjmp(return_point_, 0) != 0) std::rethrow_exception(thrown_);
  calls(&decompressor_);
}

void LibjpegSession::read_header() {
  run([](j_decompress_ptr decompressor) {
    while (jpeg_read_header(decompressor, FALSE) == JPEG_HEADER_TABLES_ONLY) {
      if (decompressor->src->bytes_in_buffer == 0) break;
    }
  });
  if (!file_.scans.has_end_marker)
    end_source_at(std::ssize(without_zero_fill(bytes_, decompressor_)));
  if (decompressor_.restart_interval != 0 && file_.scans.count == 1 && !has_run_out_) {
    pause_source_at(std::min(file_.scans.data_end, std::ssize(bytes_)));
  }
}

void LibjpegSession::finish_scan() {
  const std::int64_t end = file_.scans.data_end;
  const bool has_later_segments =
      end + 1 < std::ssize(bytes_) && bytes_[end + 1] != marker::kEndOfImage;
  // An arithmetic-coded scan ends without complaint at any marker, even one made by damage.
  if (!has_later_segments || !(limits_.strict || file_.header.info.arithmetic)) {
    end_source_at(end);
    const auto read_ahead = static_cast<std::uint8_t>(decompressor_.unread_marker);
    if (read_ahead > marker::kTemporary && !marker::is_restart(read_ahead)) return;
  }
  run([](j_decompress_ptr decompressor) { jpeg_finish_decompress(decompressor); });
}

void LibjpegSession::end_source_at(std::int64_t end) {
  if (has_run_out_ || end >= std::ssize(bytes_)) return;
  if (pause_ != Pause::kNow) {
    source_.bytes_in_buffer = std::max<std::int64_t>(end - position(), 0);
  }
  bytes_ = bytes_.first(end);
}

void LibjpegSession::pause_source_at(std::int64_t offset) {
  if (offset < position()) return;
  source_.bytes_in_buffer = offset - position();
  pause_ = Pause::kAhead;
  pause_offset_ = offset;
}

// Past the end there is an end marker. libjpeg warns if it needed image data there.
void LibjpegSession::give_next_bytes() {
  static constexpr JOCTET kPause[] = {0xFF, marker::kTemporary};
  static constexpr JOCTET kEnd[] = {0xFF, marker::kEndOfImage};
  std::span<const std::uint8_t> next = pause_ == Pause::kAhead ? kPause : kEnd;
  if (pause_ == Pause::kNow && pause_offset_ < std::ssize(bytes_)) {
    next = bytes_.subspan(pause_offset_);
  }
  pause_ = pause_ == Pause::kAhead ? Pause::kNow : Pause::kNone;
  has_run_out_ = next.data() == kEnd;
  source_.next_input_byte = next.data();
  source_.bytes_in_buffer = next.size();
}

int LibjpegSession::real_marker(int code) const {
  if (code != marker::kTemporary || pause_ != Pause::kNow) return code;
  return pause_offset_ + 1 < std::ssize(bytes_) ? bytes_[pause_offset_ + 1] : marker::kEndOfImage;
}

std::int64_t LibjpegSession::position() const {
  if (pause_ == Pause::kNow) return pause_offset_;
  return has_run_out_ ? std::ssize(bytes_) : source_.next_input_byte - bytes_.data();
}

void LibjpegSession::install_source() {
  source_.next_input_byte = bytes_.data();
  source_.bytes_in_buffer = bytes_.size();
  source_.init_source = [](j_decompress_ptr) {};
  source_.term_source = [](j_decompress_ptr) {};
  source_.resync_to_restart = jpeg_resync_to_restart;
  source_.skip_input_data = [](j_decompress_ptr decompressor, long count) {
    jpeg_source_mgr& source = *decompressor->src;
    const auto skipped = std::min<std::size_t>(std::max(count, 0L), source.bytes_in_buffer);
    source.next_input_byte += skipped;
    source.bytes_in_buffer -= skipped;
  };
  source_.fill_input_buffer = [](j_decompress_ptr decompressor) -> boolean {
    of(decompressor).give_next_bytes();
    return TRUE;
  };
  decompressor_.src = &source_;
}

std::string LibjpegSession::library_message() {
  char text[JMSG_LENGTH_MAX] = {};
  const auto code = static_cast<std::size_t>(errors_.msg_code);
  const char* format = code < std::size(kLibraryMessages) ? kLibraryMessages[code] : nullptr;
  if (format == nullptr || std::strstr(format, "%s") != nullptr) {
    return concat("libjpeg's error ", code);
  }
  int* n = errors_.msg_parm.i;
  if (code == JWRN_MUST_RESYNC) n[0] = real_marker(n[0]);
  if (code == JWRN_EXTRANEOUS_DATA) n[1] = real_marker(n[1]);
  std::snprintf(text, sizeof text, format, n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);
  return text;
}

void LibjpegSession::on_error() {
  switch (errors_.msg_code) {
    case JERR_OUT_OF_MEMORY:
      file_.name.fail(ErrorCode::kOutOfMemory, "needs more memory than there is");
    case JERR_FRACT_SAMPLE_NOTIMPL:
      file_.name.fail_decode("has sampling factors in a fractional ratio, which is unsupported");
    default:
      file_.name.fail_decode(has_run_out_ ? "is truncated: " : "is damaged: ", library_message());
  }
}

void LibjpegSession::on_warning() {
  if (log_.has_damage()) return;
  const int warning = errors_.msg_code;
  if (warning == JWRN_EXTRANEOUS_DATA)
    return on_stray_bytes(static_cast<unsigned>(errors_.msg_parm.i[0]));
  if (warning == JWRN_JFIF_MAJOR) return log_.irregularity(library_message());
  if (warning == JWRN_ADOBE_XFORM) return log_.suspicion(library_message());
  if (warning == JWRN_NOT_SEQUENTIAL) {
    // Some cameras write zeros into these unused fields. Damage there runs on into the data.
    const bool is_blank =
        (decompressor_.Ss | decompressor_.Se | decompressor_.Ah | decompressor_.Al) == 0 &&
        source_.bytes_in_buffer > 0 && *source_.next_input_byte != 0;
    return is_blank ? log_.irregularity(library_message()) : log_.suspicion(library_message());
  }
  const bool is_cut = (warning == JWRN_HIT_MARKER || warning == JWRN_MUST_RESYNC) &&
                      real_marker(decompressor_.unread_marker) == marker::kEndOfImage;
  log_.damage(is_cut ? "is truncated: its data ends before the image does"
                     : "is damaged or truncated: " + library_message());
}

void LibjpegSession::on_stray_bytes(std::int64_t count) {
  const StrayBytes verdict =
      judge_stray_bytes(bytes_.first(position()), count, judged_bytes_, file_, decompressor_);
  judged_bytes_ = std::max(judged_bytes_, position());
  if (verdict == StrayBytes::kZeroFill) {
    log_.damage("is truncated: zeros stand in place of the end of its image data");
  } else if (verdict == StrayBytes::kSuspect) {
    log_.suspicion(concat(count, " bytes are left over before offset ", position()));
  } else if (verdict == StrayBytes::kHarmless || !limits_.allow_padding) {
    log_.irregularity(library_message());
  }
}

}  // namespace foveal::codec
