#include "codec/jpeg/tokenizer.h"

#include <algorithm>
#include <array>

namespace foveal::codec::jpeg {
namespace {

// A chunk's tokens stay in the second-level cache.
constexpr int kChunkBytes = 64 << 10;
// The streams do not keep pace, so the last one needs more bytes than its part has.
constexpr int window_for(int chunk_bytes) { return chunk_bytes + chunk_bytes / 8 + 4096; }
// After a chunk whose streams have not met, so many get only one.
constexpr int kChunksAlone = 7;
// Rounds between two looks at where the streams are.
constexpr int kRoundsTogether = 32;
constexpr int kRoundsAlone = 16;
constexpr int kFirstTokens = kRoundsTogether * kStepsPerRound;
constexpr int kReach = kRoundsTogether * kMaxRoundBytes + 16;
static_assert(kReach <= ScanBytes::kPadding);

// The streams of one chunk.
class Streams {
 public:
  Streams(const StreamInput& input, int position, std::uint32_t state)
      : input_(input), limit_(8 * (input.bytes.size() - (input.bytes.has_end() ? 0 : kReach))) {
    streams_[0].position = position;
    streams_[0].state = state;
  }

  // Until each stream has covered its part of `size` bytes, and `overlap` bytes of the next.
  void run_together(int size, int overlap) {
    const int part = (size - overlap) / kStreams;
    if (part < overlap) return;
    count_ = kStreams;
    for (int i = 1; i < kStreams; ++i) {
      streams_[i].position = starts_[i] = 8 * i * part;
      streams_[i].end = i * TokenBuffer::kCapacity;
    }
    const bool has_end = input_.bytes.has_end();
    while (true) {
      bool is_done = true;
      for (int i = 0; i < kStreams; ++i) {
        // One that has passed the end idles in the padding.
        if (has_end) streams_[i].position = std::min(streams_[i].position, limit_);
        if (!has_room(i) || (!has_end && streams_[i].position >= limit_)) return;
        is_done =
            is_done && streams_[i].position >= std::min(8 * ((i + 1) * part + overlap), limit_);
      }
      if (is_done) return;
      step_together(input_, streams_, kRoundsTogether);
      if (streams_[0].end == kFirstTokens) refuse_long_tokens(streams_[0]);
    }
  }

  // Lists the tokens that are right. Returns the stream of the last.
  const TokenStream& join(std::vector<TokenChunk::Run>& runs) {
    int leader = 0;
    int begin = 0;
    for (int i = 1; i < count_; ++i) {
      const std::optional<int> meeting = meet(leader, i);
      if (!meeting) continue;
      if (!add_runs(leader, begin, runs)) return streams_[leader];
      leader = i;
      have_met_ = true;
      begin = *meeting;
    }
    // A short rest is better finished now than left for a chunk of its own.
    if (input_.bytes.has_end() || count_ == 1) {
      while (step(leader)) continue;
    }
    if (add_runs(leader, begin, runs) && is_in_gap(streams_[leader].position)) end_invalid(runs);
    return streams_[leader];
  }

  // Whether there were several, and the first did all the work.
  bool were_in_vain() const { return count_ > 1 && !have_met_; }

 private:
  // Tables that no encoder would choose make most tokens take the slow step, and libjpeg-turbo's
  // loop is then the faster.
  static void refuse_long_tokens(const TokenStream& stream) {
    const auto gap_bits = std::ssize(stream.events) * ScanBytes::kGapBits;
    if (stream.position - gap_bits > kFirstTokens * token::kWindowBits) throw Irregular{};
  }

  bool has_room(int i) const {
    return streams_[i].end + kRoundsTogether * kStepsPerRound <= (i + 1) * TokenBuffer::kCapacity;
  }

  bool step(int i) {
    if (streams_[i].position >= limit_ || !has_room(i)) return false;
    step_alone(input_, streams_[i], kRoundsAlone);
    return true;
  }

  // Steps the leader until it is where stream i was before one of its tokens, which it returns.
  std::optional<int> meet(int leader, int i) {
    const TokenStream& stream = streams_[leader];
    const std::uint32_t* const tokens = input_.buffer.tokens;
    const int first = i * TokenBuffer::kCapacity;
    const int end = streams_[i].end;
    int next = first;
    int position = starts_[i];
    do {
      if (stream.position >= limit_) break;
      // No token has 64 bits, so as many as this cannot overshoot.
      while (const int count =
                 std::min(std::max(stream.position - position + 63, 0) / 64, end - next)) {
        for (const int stop = next + count; next < stop; ++next) {
          position += token::kLength.of(tokens[next]);
        }
      }
      const std::uint32_t state = next == first ? 0 : token::kState.of(tokens[next - 1]);
      if (position == stream.position &&
          input_.tables.base[state] == input_.tables.base[stream.state]) {
        return next;
      }
    } while (next < end && step(leader));
    return std::nullopt;
  }

  // Adds stream i's tokens from `begin` on. Returns whether the scan goes on after them.
  bool add_runs(int i, int begin, std::vector<TokenChunk::Run>& runs) const {
    for (const auto [token, kind] : streams_[i].events) {
      if (token < begin) continue;
      runs.push_back({begin, token, kind});
      begin = token + 1;
      if (kind == Break::kRestart) continue;
      if (kind == Break::kInvalid) end_invalid(runs);
      return false;
    }
    runs.push_back({begin, streams_[i].end, Break::kNone});
    return true;
  }

  // The token before an invalid one may have taken some of its bits from a gap.
  static void end_invalid(std::vector<TokenChunk::Run>& runs) {
    const auto is_empty = [](const TokenChunk::Run& run) { return run.begin == run.end; };
    while (runs.size() > 1 && is_empty(runs.back())) runs.pop_back();
    if (!is_empty(runs.back())) --runs.back().end;
    runs.back().then = Break::kInvalid;
  }

  bool is_in_gap(int position) const {
    const std::vector<int>& gaps = input_.bytes.gaps();
    const auto gap = std::ranges::upper_bound(gaps, position - ScanBytes::kGapBits);
    return gap != gaps.end() && *gap < position;
  }

  StreamInput input_;
  // No stream takes a step from this bit on, unless it idles.
  int limit_;
  int count_ = 1;
  bool have_met_ = false;
  std::array<TokenStream, kStreams> streams_;
  std::array<int, kStreams> starts_{};
};

// A stream that has found the codes still has to find its place in the MCU.
int overlap_for(const Coding& coding) {
  const std::int64_t mcu_bytes = std::ssize(coding.scans[0].data) / coding.frame.mcu_count();
  return static_cast<int>(std::min<std::int64_t>(64 + 3 * mcu_bytes, 2048));
}

}  // namespace

Tokenizer::Tokenizer(const Coding& coding, std::string_view op, const Context& context)
    : context_(context),
      poller_(op, context),
      tables_(std::make_unique<TokenTables>(coding)),
      bytes_(coding.scans[0].data, window_for(kChunkBytes), context),
      overlap_(overlap_for(coding)) {}

std::shared_ptr<const TokenChunk> Tokenizer::next_chunk() {
  const int done = position_ / 8;
  // Chunks are of equal size, so that the last is not too small to split.
  const std::int64_t rest = bytes_.size() - done + bytes_.unread() + 1;
  int size = static_cast<int>(rest / divide_up(rest, kChunkBytes));
  poller_.before_work(2.0 * size);
  bytes_.slide(done, window_for(size));
  if (bytes_.has_end()) size = bytes_.size();

  auto chunk = std::make_shared<TokenChunk>(TokenChunk{
      {context_, 1}, bytes_.start() + position_ % 8, bytes_.start() + 8 * bytes_.size()});
  Streams streams({*tables_, bytes_, chunk->buffer[0]}, position_ % 8, state_);
  if (chunks_alone_ > 0) {
    --chunks_alone_;
  } else {
    streams.run_together(size, overlap_);
  }
  const TokenStream& last = streams.join(chunk->runs);
  if (streams.were_in_vain()) chunks_alone_ = kChunksAlone;
  position_ = last.position;
  state_ = last.state;
  return chunk;
}

}  // namespace foveal::codec::jpeg
