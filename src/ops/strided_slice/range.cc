#include "ops/strided_slice/range.h"

#include <algorithm>
#include <limits>
#include <span>

namespace foveal::ops {
namespace {

constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();

struct KnownRange {
  KnownRange(const SliceRange& range, std::int64_t from, std::int64_t to, std::int64_t by)
      : begin(!range.open_begin ? from : (by > 0 ? kMin : kMax)),
        end(!range.open_end ? to : (by > 0 ? kMax : kMin)),
        step(by) {}
  explicit KnownRange(const SliceRange& range)
      : KnownRange(range, range.begin.value_or(0), range.end.value_or(0), *range.step) {}

  // Going backwards, -1 stands for the place before the first element.
  std::int64_t position(std::int64_t index, std::int64_t size) const {
    const std::int64_t shift = step > 0 ? 0 : -1;
    return std::clamp(index < 0 ? index + size : index, shift, size + shift);
  }

  std::int64_t distance(std::int64_t size) const {
    const std::int64_t forwards = position(end, size) - position(begin, size);
    return step > 0 ? forwards : -forwards;
  }

  std::int64_t length(std::int64_t size) const {
    const std::int64_t covered = distance(size);
    if (covered <= 0) return 0;
    const std::int64_t steps = (covered - 1) / step;
    return (step > 0 ? steps : -steps) + 1;
  }

  // The distance is linear in the size except where a bound stops being clamped, so the extremes
  // lie there or at the ends. x[-3:5] on sizes 0 to 9 takes 0 1 2 3 3 3 2 1 0 0 elements.
  Dim length(Dim size) const {
    Dim lengths = hull(length(size.lo), length(size.hi));
    for (const std::int64_t bound : {begin, end}) {
      const std::int64_t bend = std::min(bound < 0 ? ~bound : bound, kMax - 1);
      for (const std::int64_t candidate : {bend, bend + 1}) {
        if (size.contains(candidate)) lengths = hull(lengths, length(candidate));
      }
    }
    const bool keeps_growing = distance(kMax) > std::max<std::int64_t>(distance(kMax - 1), 0);
    if (!size.is_bounded() && keeps_growing) lengths.hi = Dim::kUnbounded;
    return lengths;
  }

  std::int64_t begin;
  std::int64_t end;
  std::int64_t step;
};

// An unknown value gives its longest and its shortest result at one of these.
constexpr std::int64_t kExtremeBounds[] = {kMin, kMax};
constexpr std::int64_t kExtremeSteps[] = {1, -1, kMax, kMin};

std::span<const std::int64_t> value_or(const std::optional<std::int64_t>& value,
                                       std::span<const std::int64_t> extremes) {
  return value ? std::span(&*value, 1) : extremes;
}

}  // namespace

Dim SliceRange::length(Dim size) const {
  if (is_known() && size.is_known()) return KnownRange(*this).length(size.lo);
  std::optional<Dim> lengths;
  for (const std::int64_t by : value_or(step, kExtremeSteps)) {
    for (const std::int64_t from : value_or(begin, kExtremeBounds)) {
      for (const std::int64_t to : value_or(end, kExtremeBounds)) {
        const Dim more = KnownRange(*this, from, to, by).length(size);
        lengths = hull(lengths.value_or(more), more);
      }
    }
  }
  return *lengths;
}

std::int64_t SliceRange::first(std::int64_t size) const {
  const KnownRange range(*this);
  return range.position(range.begin, size);
}

}  // namespace foveal::ops
