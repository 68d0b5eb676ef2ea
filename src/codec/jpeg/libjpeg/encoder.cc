#include "codec/jpeg/libjpeg/encoder.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <new>
#include <utility>

#include "codec/jpeg/libjpeg/libjpeg.h"
#include "core/fail.h"
#include "core/parallel.h"
#include "foveal/function_ref.h"

namespace foveal::codec {
namespace {

constexpr std::string_view kName = "encode_jpeg";
constexpr std::size_t kFirstRoom = 1 << 14;
constexpr JDIMENSION kStripRows = 16;

// One use of libjpeg's compressor, which writes to a vector.
class Compressor {
 public:
  Compressor() {
    state_.client_data = this;
    state_.err = &errors_;
    errors_.reset_error_mgr = [](j_common_ptr) {};
    errors_.emit_message = [](j_common_ptr, int) {};
    errors_.error_exit = [](j_common_ptr state) { siglongjmp(of(state).return_point_, 1); };
    destination_.init_destination = [](j_compress_ptr state) { of(state).grow(); };
    destination_.empty_output_buffer = [](j_compress_ptr state) -> boolean {
      of(state).grow();
      return TRUE;
    };
    destination_.term_destination = [](j_compress_ptr) {};
  }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(&state_); }

  // Pillow's calls, in its order.
  void start(const TensorView& image, const EncodeJpegOptions& options) {
    const bool is_gray = image.rank() == 2 || image.size(2) == 1;
    run([&] {
      jpeg_create_compress(&state_);
      state_.mem->max_memory_to_use = 0;  // No limit, whatever JPEGMEM says.
      state_.dest = &destination_;
      state_.image_height = static_cast<JDIMENSION>(image.size(0));
      state_.image_width = static_cast<JDIMENSION>(image.size(1));
      state_.input_components = is_gray ? 1 : 3;
      state_.in_color_space = is_gray ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&state_);
      jpeg_set_quality(&state_, static_cast<int>(options.quality), TRUE);
      state_.comp_info[0].h_samp_factor = options.subsampling == Subsampling::k444 ? 1 : 2;
      state_.comp_info[0].v_samp_factor = options.subsampling == Subsampling::k420 ? 2 : 1;
      if (options.progressive) jpeg_simple_progression(&state_);
      state_.optimize_coding = options.optimize ? TRUE : FALSE;
      jpeg_start_compress(&state_, TRUE);
    });
  }

  // Returns whether there are more rows.
  bool write_strip(const std::uint8_t* pixels) {
    const std::size_t stride = std::size_t{state_.image_width} * state_.input_components;
    const JDIMENSION count = std::min(kStripRows, state_.image_height - state_.next_scanline);
    std::array<JSAMPROW, kStripRows> rows{};
    for (JDIMENSION y = 0; y < count; ++y) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libjpeg only reads them.
      rows[y] = const_cast<JSAMPROW>(pixels) + (state_.next_scanline + y) * stride;
    }
    run([&] { jpeg_write_scanlines(&state_, rows.data(), count); });
    return state_.next_scanline < state_.image_height;
  }

  std::vector<std::uint8_t> finish() {
    run([&] { jpeg_finish_compress(&state_); });
    file_.resize(file_.size() - destination_.free_in_buffer);
    return std::move(file_);
  }

 private:
  template <class Pointer>
  static Compressor& of(Pointer state) {
    return *static_cast<Compressor*>(state->client_data);
  }

  // An error leaves `calls` by longjmp. The arguments have been checked, so it is for lack of
  // memory.
  void run(FunctionRef<void()> calls) {
    if (sigsetjmp(return_point_, 0) != 0) fail(ErrorCode::kOutOfMemory, kName, "out of memory");
    calls();
  }

  void grow() {
    const std::size_t filled = file_.size();
    try {
      file_.resize(std::max(2 * filled, kFirstRoom));
      destination_.next_output_byte = file_.data() + filled;
      destination_.free_in_buffer = file_.size() - filled;
      return;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
      // No exception may cross libjpeg.
    }
    siglongjmp(return_point_, 1);
  }

  jpeg_compress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::vector<std::uint8_t> file_;
  sigjmp_buf return_point_;
};

}  // namespace

std::vector<std::uint8_t> encode_with_libjpeg(const TensorView& image,
                                              const EncodeJpegOptions& options,
                                              const Context& context) {
  Compressor compressor;
  compressor.start(image, options);
  do {
    check_interrupted(kName, context);
  } while (compressor.write_strip(image.data<std::uint8_t>()));
  return compressor.finish();
}

}  // namespace foveal::codec
