#pragma once

#include <cstdint>
#include <vector>

#include "codec/jpeg/markers.h"

namespace foveal::codec {

// Where the segments are that say how the image data is coded, as the parser passes them.
class JpegSegments {
 public:
  struct Segment {
    std::uint8_t code;
    std::int64_t start;  // Of its marker.
    std::int64_t end;    // A scan's includes its data.
  };

  // Takes every marker after the first, in order, up to the end marker.
  void add(const Segment& segment) {
    const std::uint8_t code = segment.code;
    const bool is_kept = code == marker::kQuantizationTables || code == marker::kHuffmanTables ||
                         code == marker::kRestartInterval || code == marker::kStartOfScan;
    const bool is_known = is_kept || marker::is_application(code) || code == marker::kComment ||
                          code == marker::kEndOfImage || (marker::is_frame(code) && !has_frame_);
    has_frame_ = has_frame_ || marker::is_frame(code);
    if (!is_known || segment.start != end_ || kept_.size() == kMaxKept) set_irregular();
    if (is_kept && are_regular_) kept_.push_back(segment);
    end_ = segment.end;
  }

  void set_irregular() { are_regular_ = false; }

  // Whether each follows on the last, and none is out of the ordinary. Only then are all kept.
  bool are_regular() const { return are_regular_; }
  const std::vector<Segment>& kept() const { return kept_; }

 private:
  static constexpr std::size_t kMaxKept = 256;

  std::vector<Segment> kept_;
  std::int64_t end_ = 2;
  bool has_frame_ = false;
  bool are_regular_ = true;
};

}  // namespace foveal::codec
