#include "codec/jpeg/sequential.h"

#include <algorithm>
#include <limits>

namespace foveal::codec::jpeg {
namespace {

// F.2.1.3.1, on the differences in a group's first row.
void predict_dc(const Frame& frame, int first, int count, DcPredictions& predictions,
                std::int16_t* group) {
  const int across = frame.horizontal;
  std::int16_t luma = predictions[0];
  for (int lane = first * across; lane < (first + count) * across; lane += across) {
    for (int down = 0; down < frame.vertical; ++down) {
      std::int16_t* const blocks = group + down * across * kGroupMcus + lane;
      blocks[0] = luma += blocks[0];
      if (across == 2) blocks[1] = luma += blocks[1];
    }
  }
  predictions[0] = luma;
  for (int component = 1; component < frame.components; ++component) {
    std::int16_t* const blocks = group + frame.lane_of(frame.luma_blocks() + component - 1, first);
    std::int16_t chroma = predictions[component];
    for (int i = 0; i < count; ++i) blocks[i] = chroma += blocks[i];
    predictions[component] = chroma;
  }
}

}  // namespace

McuReader::McuReader(const Coding& coding, Tokenizer& tokenizer)
    : coding_(&coding), tokenizer_(&tokenizer) {
  const int interval = coding.scans[0].restart_interval;
  place_.next_restart = interval != 0 ? interval : std::numeric_limits<std::int64_t>::max();
}

// Moves on to the next token. Returns what stands in the way, if anything does.
Break McuReader::settle() {
  while (true) {
    if (place_.chunk == chunks_.size()) {
      if (!keeps_chunks_) drop_passed_chunks();
      chunks_.push_back(tokenizer_->next_chunk());
    }
    const TokenChunk::Run& run = chunks_[place_.chunk]->runs[place_.run];
    if (run.begin + place_.token < run.end) return Break::kNone;
    if (run.then != Break::kNone) return run.then;
    next_run();
  }
}

void McuReader::next_run() {
  place_.token = 0;
  if (++place_.run < chunks_[place_.chunk]->runs.size()) return;
  place_.run = 0;
  ++place_.chunk;
}

void McuReader::drop_passed_chunks() {
  chunks_.erase(chunks_.begin(), chunks_.begin() + static_cast<std::ptrdiff_t>(place_.chunk));
  place_.chunk = 0;
}

// Passes up to `most` MCUs of one restart interval to take(range, mcus wanted, mcus done).
template <class Take>
int McuReader::take_mcus(std::int64_t most, const Take& take) {
  if (place_.mcu == place_.next_restart) {
    if (settle() != Break::kRestart) throw Irregular{};
    next_run();
    place_.predictions = {};
    place_.next_restart += coding_->scans[0].restart_interval;
  }
  const auto count = static_cast<int>(std::min(most, place_.next_restart - place_.mcu));
  for (int done = 0; done < count;) {
    if (settle() != Break::kNone) throw Irregular{};
    const TokenChunk& chunk = *chunks_[place_.chunk];
    const TokenChunk::Run& run = chunk.runs[place_.run];
    TokenRange range{chunk.buffer.data(), run.begin + place_.token, run.end};
    const int ended = take(range, count - done, done);
    place_.token = range.begin - run.begin;
    place_.mcu += ended;
    done += ended;
  }
  return count;
}

void McuReader::skip_to(std::int64_t mcu) {
  constexpr std::int64_t kMostAtOnce = 1 << 13;
  while (place_.mcu < mcu) {
    take_mcus(std::min(mcu - place_.mcu, kMostAtOnce), [&](TokenRange& range, int mcus, int) {
      return skip_coefficients(frame(), range, mcus, place_.predictions);
    });
  }
}

void McuReader::read(int count, int first, std::int16_t* group) {
  for (const int end = first + count; first < end;) {
    const int taken = take_mcus(end - first, [&](TokenRange& range, int mcus, int done) {
      return store_coefficients(frame(), range, mcus, first + done, group);
    });
    predict_dc(frame(), first, taken, place_.predictions, group);
    first += taken;
  }
}

McuReader McuReader::split_off(std::int64_t next, std::int64_t end) {
  drop_passed_chunks();
  const Place start = place_;
  keeps_chunks_ = true;
  skip_to(next);
  const Place resumption = place_;
  skip_to(end);
  keeps_chunks_ = false;

  McuReader part = *this;
  part.tokenizer_ = nullptr;
  part.place_ = start;
  place_ = resumption;
  return part;
}

Remainder McuReader::finish() {
  skip_to(frame().mcu_count());
  const TokenChunk& chunk = *chunks_[place_.chunk];
  const TokenChunk::Run& run = chunk.runs[place_.run];
  if (run.then == Break::kEnd && run.begin + place_.token == run.end) {
    return tokenizer_->remainder_after(chunk.window_end - ScanBytes::kGapBits);
  }
  // A break's own token follows its run.
  const std::uint32_t* const tokens = chunk.buffer[0].tokens;
  std::uint32_t bits = 0;
  for (std::size_t i = 0; i <= place_.run; ++i) {
    const auto [begin, end, then] = chunk.runs[i];
    const int stop = i == place_.run ? begin + place_.token : end + (then != Break::kNone ? 1 : 0);
    for (int next = begin; next < stop; ++next) bits += token::kLength.of(tokens[next]);
  }
  return tokenizer_->remainder_after(chunk.start + bits);
}

SequentialSource::SequentialSource(McuReader& reader, const McuWindow& window,
                                   const Context& context)
    : reader_(reader),
      window_(window),
      row_(window.top),
      column_(window.left),
      group_(context, reader.frame().group_size() + 1) {
  std::ranges::fill(group_, 0);
}

// A group runs on into the next rows, so that a narrow window leaves no lanes empty.
CoefficientSource::Group SequentialSource::next_group() {
  const std::int64_t columns = reader_.frame().mcu_columns();
  int filled = 0;
  while (filled < kGroupMcus && row_ < window_.bottom) {
    reader_.skip_to(row_ * columns + column_);
    const auto count =
        static_cast<int>(std::min<std::int64_t>(kGroupMcus - filled, window_.right - column_));
    reader_.read(count, filled, group_.data());
    filled += count;
    column_ += count;
    if (column_ == window_.right) {
      column_ = window_.left;
      ++row_;
    }
  }
  return {group_.data(), filled};
}

}  // namespace foveal::codec::jpeg
