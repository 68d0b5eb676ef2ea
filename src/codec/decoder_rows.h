#pragma once

#include <cstdint>
#include <string_view>

#include "codec/decoder.h"
#include "core/parallel.h"
#include "image/row_stream.h"

namespace foveal::codec {

// The rows of a decoder that has been started on 8-bit samples, as the source of a resize.
class DecoderRows final : public image::RowStream<std::uint8_t> {
 public:
  DecoderRows(std::string_view op, Decoder& decoder, std::int64_t row_length, std::int64_t batch,
              const Context& context)
      : RowStream(context, row_length, batch), op_(op), decoder_(decoder) {
    set_row_offset(Decoder::kCachedRowOffset);
  }

  void write(std::int64_t /*first*/, std::int64_t count, std::uint8_t* rows,
             std::int64_t stride) override {
    check_interrupted(op_, context());
    decoder_.read_rows(rows, stride, count);
  }

 private:
  std::string_view op_;
  Decoder& decoder_;
};

}  // namespace foveal::codec
