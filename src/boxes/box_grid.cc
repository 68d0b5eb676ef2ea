#include "boxes/box_grid.h"

#include <bit>
#include <mutex>
#include <numeric>

#include "boxes/box_columns.h"
#include "core/parallel.h"

namespace foveal::boxes {
namespace {

constexpr double kNanosecondsPerBoxAndPass = 4;

// These set only the speed.
constexpr std::uint32_t kMaxLevelsPerAxis = 16;
constexpr std::uint32_t kMinBoxesPerLevel = 128;
constexpr std::uint32_t kCodesPerLevel = 5 << 22;  // Two and a half octaves.

template <class T>
bool has_area(const Box<T>& box) {
  const T area = box.area();
  return box.width() > 0 && area > 0 && area <= std::numeric_limits<T>::max();
}

template <class T>
struct Interval {
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::lowest();

  void include(T value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void include(Interval other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  double length() const { return static_cast<double>(high) - low; }
};

// A threshold that the true IoU of two boxes is above whenever the rounded one is above `limit`.
// Near the subnormal numbers rounding errors have no relative bound, but boxes still have to touch.
template <class T>
T geometric_threshold(T limit, T least_area) {
  const bool is_accurate = limit >= T{1e-3} && least_area >= std::numeric_limits<T>::min() * 0x1p26;
  return is_accurate ? limit * T{0.9999} : 0;
}

template <class T>
T inverse_of(double length) {
  using Limits = std::numeric_limits<T>;
  return static_cast<T>(std::clamp<double>(1 / length, Limits::min(), Limits::max()));
}

// A counting sort, which overwrites `places`, each rank's cell. Counters and slots are met in
// random order, so each has a pass of its own in which its addresses are known ahead.
void sort_by_cell(std::span<const KeyedIndex> ranks, std::span<std::uint32_t> places,
                  std::span<std::uint32_t> starts, KeyedIndex* slots) {
  const auto for_each_place = [places](auto* table, const auto& visit) {
    const std::size_t last = places.size() - 1;
    for (std::size_t i = 0; i <= last; ++i) {
      prefetch(table + places[std::min(i + kPrefetchDistance, last)], 0);
      visit(i, table[places[i]]);
    }
  };
  std::fill(starts.begin(), starts.end(), 0);
  for_each_place(starts.data(), [](std::size_t /*i*/, std::uint32_t& count) { ++count; });
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  for_each_place(starts.data(), [=](std::size_t i, std::uint32_t& end) { places[i] = --end; });
  for_each_place(slots, [=](std::size_t i, KeyedIndex& slot) { slot = ranks[i]; });
}

}  // namespace

// What one pass tells of the boxes that have an area.
template <class T>
struct BoxGrid<T>::Survey {
  Interval<T> x;
  Interval<T> y;
  Interval<T> widths;
  Interval<T> heights;
  T least_area = std::numeric_limits<T>::max();
  std::uint32_t count = 0;

  void include(const Box<T>& box) {
    x.include(box.x1);
    y.include(box.y1);
    widths.include(box.width());
    heights.include(box.height());
    least_area = std::min(least_area, box.area());
    ++count;
  }

  void include(const Survey& other) {
    x.include(other.x);
    y.include(other.y);
    widths.include(other.widths);
    heights.include(other.heights);
    least_area = std::min(least_area, other.least_area);
    count += other.count;
  }
};

template <class T>
BoxGrid<T>::BoxGrid(const Box<T>* boxes, std::span<const KeyedIndex> ranks, T limit,
                    const Context& context) {
  Survey survey;
  std::mutex mutex;
  parallel_for(context, std::ssize(ranks), kNanosecondsPerBoxAndPass,
               [&](std::int64_t begin, std::int64_t end) {
                 Survey part;
                 // One class's boxes lie far apart, and this pass is the first to read them.
                 for (std::int64_t i = begin; i < end; ++i) {
                   const std::int64_t ahead =
                       std::min<std::int64_t>(i + kPrefetchDistance, end - 1);
                   prefetch(boxes + index_of(ranks[ahead]), 0);
                   const Box<T>& box = boxes[index_of(ranks[i])];
                   if (has_area(box)) part.include(box);
                 }
                 const std::lock_guard lock(mutex);
                 survey.include(part);
               });
  const T threshold = geometric_threshold(limit, survey.least_area);
  least_ratio_ = threshold;
  most_ratio_ = threshold > 0 ? 1 / threshold : std::numeric_limits<T>::infinity();
  half_reach_ = T{0.5005} * (1 - threshold) / (1 + threshold);
  if (survey.count == 0) return;

  Scratch<KeyedIndex> with_area;
  if (survey.count < ranks.size()) {
    with_area = Scratch<KeyedIndex>(context, survey.count);
    std::copy_if(ranks.begin(), ranks.end(), with_area.begin(),
                 [&](KeyedIndex rank) { return has_area(boxes[index_of(rank)]); });
    ranks = with_area.span();
  }

  choose_levels(survey);
  // Each box's level, and then its cell.
  const Scratch<std::uint32_t> places(context, survey.count);
  assign_levels(boxes, ranks, places.data(), context);
  cell_starts_ = Scratch<std::uint32_t>(context, std::int64_t{choose_cells(survey)} + 1);
  assign_cells(boxes, ranks, places.data(), context);

  slots_ = Scratch<KeyedIndex>(context, survey.count);
  sort_by_cell(ranks, places.span(), cell_starts_.span(), slots_.data());
}

template <class T>
void BoxGrid<T>::assign_levels(const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                               std::uint32_t* places, const Context& context) {
  std::mutex mutex;
  parallel_for(context, std::ssize(ranks), kNanosecondsPerBoxAndPass,
               [&](std::int64_t begin, std::int64_t end) {
                 const SizeLevels widths = widths_;  // Copies that no store can alias.
                 const SizeLevels heights = heights_;
                 std::vector<Level> part(levels_.size());
                 for (std::int64_t i = begin; i < end; ++i) {
                   const Box<T> box = boxes[index_of(ranks[i])];
                   places[i] = heights.level_near(box.height()) * widths.count +
                               widths.level_near(box.width());
                   Level& level = part[places[i]];
                   ++level.box_count;
                   // A branch that is rarely taken does not wait for the last box's store, as a
                   // maximum would.
                   if (box.width() > level.x.largest) level.x.largest = box.width();
                   if (box.height() > level.y.largest) level.y.largest = box.height();
                 }
                 const std::lock_guard lock(mutex);
                 for (std::size_t i = 0; i < part.size(); ++i) {
                   levels_[i].box_count += part[i].box_count;
                   levels_[i].x.largest = std::max(levels_[i].x.largest, part[i].x.largest);
                   levels_[i].y.largest = std::max(levels_[i].y.largest, part[i].y.largest);
                 }
               });
}

template <class T>
void BoxGrid<T>::assign_cells(const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                              std::uint32_t* places, const Context& context) const {
  parallel_for(context, std::ssize(ranks), kNanosecondsPerBoxAndPass,
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t i = begin; i < end; ++i) {
                   const Box<T> box = boxes[index_of(ranks[i])];
                   const Level& level = levels_[places[i]];
                   places[i] =
                       level.first_cell +
                       level.ring_cell(level.y.cell(Extent::between(box.y1, box.y2).center),
                                       level.x.cell(Extent::between(box.x1, box.x2).center));
                 }
               });
}

template <class T>
void BoxGrid<T>::choose_levels(const Survey& survey) {
  const auto levels_for = [](Interval<T> sizes) {
    SizeLevels levels{SizeLevels::code(sizes.low), SizeLevels::code(sizes.high)};
    levels.count = std::min((levels.most - levels.least) / kCodesPerLevel + 1, kMaxLevelsPerAxis);
    return levels;
  };
  widths_ = levels_for(survey.widths);
  heights_ = levels_for(survey.heights);
  while (widths_.count * heights_.count > std::max(survey.count / kMinBoxesPerLevel, 1U)) {
    --(widths_.count > heights_.count ? widths_ : heights_).count;
  }
  for (SizeLevels* axis : {&widths_, &heights_}) {
    axis->scale = (std::uint64_t{axis->count} << 32) / (axis->most - axis->least + 1);
  }
  levels_.resize(widths_.count * heights_.count);
}

template <class T>
std::uint32_t BoxGrid<T>::choose_cells(const Survey& survey) {
  std::uint32_t cells = 0;
  for (Level& level : levels_) {
    if (level.box_count == 0) continue;
    // The units here are the distances within which two of the largest boxes overlap.
    const double across = std::max(2.0 * half_reach_ * level.x.largest, 1e-300);
    const double down = std::max(2.0 * half_reach_ * level.y.largest, 1e-300);
    const auto units = [](double length, double unit) { return std::max(1.0, length / unit); };
    const double density =
        level.box_count / units(survey.x.length(), across) / units(survey.y.length(), down);
    // Each row is another run to start, and its height adds boxes to test. Columns cost no runs.
    const double row_height = std::clamp(std::sqrt(30 / density), 0.5, 8.0);
    const double column_width = std::clamp(1 / (density * row_height), 0.125, 1.0);
    level.x.cells_per_unit = inverse_of<T>(column_width * across);
    level.y.cells_per_unit = inverse_of<T>(row_height * down);

    level.first_cell = cells;
    level.ring_size = std::bit_ceil(level.box_count);
    // Steps of the golden ratio spread any number of rows evenly round the ring.
    level.row_step = static_cast<std::uint32_t>(level.ring_size * 0.6180339887498949) | 1U;
    cells += level.ring_size;
  }
  return cells;
}

template class BoxGrid<float>;
template class BoxGrid<double>;

}  // namespace foveal::boxes
