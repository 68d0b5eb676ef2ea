#include "layout/shuffle_plan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <span>

#include "core/arithmetic.h"

namespace foveal::layout {
namespace {

// A segment may read the bytes between two that the view holds, if they are no further apart than
// this. Those lie on the same pages.
constexpr std::int64_t kMaxGap = 64;

struct Pick {
  std::int64_t source;
  std::size_t place;
};

// Covers ascending bytes of the source that have no wide gap.
bool add_segments(std::span<const Pick> picks, std::int64_t from_stride, Shuffle& shuffle) {
  const std::int64_t low = picks.front().source;
  const std::int64_t high = picks.back().source;
  // A segment over fewer bytes than its own reaches into the columns that come next.
  const std::int64_t excess = std::max<std::int64_t>(kBlockBytes - 1 - (high - low), 0);
  shuffle.margin = std::max(shuffle.margin, divide_up(excess, std::abs(from_stride)));
  const std::int64_t latest = excess > 0 && from_stride > 0 ? low : high - (kBlockBytes - 1);
  for (auto pick = picks.begin(); pick != picks.end();) {
    if (shuffle.segment_count == kMaxSegments) return false;
    Shuffle::Segment& segment = shuffle.segments[static_cast<std::size_t>(shuffle.segment_count++)];
    segment.offset = std::min(pick->source, latest);
    segment.picks.fill(0x80);
    for (; pick != picks.end() && pick->source < segment.offset + kBlockBytes; ++pick) {
      segment.picks[pick->place] = static_cast<std::uint8_t>(pick->source - segment.offset);
    }
  }
  return true;
}

}  // namespace

bool plan_shuffle(const Group& group, std::int64_t from_stride, Shuffle& shuffle) {
  if (from_stride == 0 || std::abs(from_stride) > kMaxGap) return false;
  shuffle.columns = kBlockBytes / group.bytes();
  shuffle.margin = kBlockBytes % group.bytes() != 0 ? 1 : 0;
  shuffle.segment_count = 0;

  std::array<Pick, kBlockBytes> storage{};
  std::size_t count = 0;
  for (std::int64_t column = 0; column < shuffle.columns; ++column) {
    for (const std::int64_t offset : std::span(group.from_offsets).first(group.cells)) {
      for (std::int64_t byte = 0; byte < group.cell_bytes; ++byte, ++count) {
        storage[count] = {column * from_stride + offset + byte, count};
      }
    }
  }
  const std::span picks = std::span(storage).first(count);
  std::sort(picks.begin(), picks.end(), [](Pick a, Pick b) { return a.source < b.source; });

  for (std::size_t first = 0, end = 1; end <= count; ++end) {
    if (end < count && picks[end].source - picks[end - 1].source <= kMaxGap) continue;
    if (!add_segments(picks.subspan(first, end - first), from_stride, shuffle)) return false;
    first = end;
  }
  const int moves_per_cell = std::has_single_bit(std::uint64_t(group.cell_bytes)) ? 1 : 2;
  return shuffle.segment_count < shuffle.columns * group.cells * moves_per_cell;
}

}  // namespace foveal::layout
