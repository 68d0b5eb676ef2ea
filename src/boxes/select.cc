#include "boxes/select.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "boxes/suppress.h"
#include "core/counting_sort.h"
#include "core/parallel.h"
#include "core/scratch.h"

namespace foveal::boxes {
namespace {

constexpr double kNanosecondsPerBox = 25;

// Up to about a thousand boxes, a scan is no slower than a grid. Below a threshold of 0 even
// distant boxes overlap.
bool suits_scan(std::size_t count, double iou_threshold) {
  return count <= 1024 || iou_threshold < 0;
}

// The same ranks, with those of one class next to each other and in the same order.
class ClassGroups {
 public:
  ClassGroups(const std::int64_t* classes, std::span<const KeyedIndex> ranks,
              const Context& context)
      : grouped_(context, std::ssize(ranks)) {
    const auto class_of = [=](KeyedIndex rank) { return classes[index_of(rank)]; };
    std::int64_t least = class_of(ranks[0]);
    std::int64_t most = least;
    for (const KeyedIndex rank : ranks) {
      least = std::min(least, class_of(rank));
      most = std::max(most, class_of(rank));
    }
    const auto offset = [=](std::int64_t id) {
      return static_cast<std::uint64_t>(id) - static_cast<std::uint64_t>(least);
    };
    if (offset(most) < 2 * ranks.size() + 128) {
      starts_ = counting_sort(
          ranks, grouped_.data(), static_cast<std::int64_t>(offset(most)) + 1,
          [=](KeyedIndex rank) { return offset(class_of(rank)); }, context);
      starts_.erase(std::unique(starts_.begin(), starts_.end()), starts_.end());
      return;
    }
    // Ids that are too far apart to count are sorted, by one half and then by the other.
    std::copy(ranks.begin(), ranks.end(), grouped_.begin());
    const Scratch<KeyedIndex> order(context, grouped_.size());
    for (const int shift : {0, 32}) {
      for (std::int64_t i = 0; i < order.size(); ++i) {
        order[i] =
            keyed_index(static_cast<std::uint32_t>(offset(class_of(grouped_[i])) >> shift), i);
      }
      sort_by_key(order.span(), context);
      for (KeyedIndex& entry : order) entry = grouped_[index_of(entry)];
      std::copy(order.begin(), order.end(), grouped_.begin());
    }
    for (std::uint32_t i = 0; i < ranks.size(); ++i) {
      if (i == 0 || class_of(grouped_[i]) != class_of(grouped_[i - 1])) starts_.push_back(i);
    }
    starts_.push_back(static_cast<std::uint32_t>(ranks.size()));
  }

  std::int64_t size() const { return std::ssize(starts_) - 1; }
  std::span<KeyedIndex> operator[](std::int64_t group) const {
    return {grouped_.data() + starts_[group], grouped_.data() + starts_[group + 1]};
  }

 private:
  Scratch<KeyedIndex> grouped_;
  std::vector<std::uint32_t> starts_;
};

template <class T>
void suppress(std::string_view op, const Box<T>* boxes, std::span<const KeyedIndex> ranks, T limit,
              bool* suppressed, const Context& context) {
  if (suits_scan(ranks.size(), limit))
    return suppress_by_scan(op, boxes, ranks, limit, suppressed, context);
  Scratch<KeyedIndex> room;
  ranks = suppress_by_best(boxes, ranks, limit, suppressed, room, context);
  if (!ranks.empty()) suppress_by_grid(op, boxes, ranks, limit, suppressed, context);
}

template <class T>
void suppress(std::string_view op, const RotatedBox<T>* boxes, std::span<const KeyedIndex> ranks,
              T limit, bool* suppressed, const Context& context) {
  suppress_rotated(op, boxes, ranks, limit, suppressed, context);
}

// How many boxes a class has, going by the range of a sample of their ids.
std::size_t estimate_class_size(const std::int64_t* classes, std::span<const KeyedIndex> ranks) {
  if (classes == nullptr) return ranks.size();
  constexpr std::size_t kSamples = 64;
  std::int64_t least = classes[index_of(ranks[0])];
  std::int64_t most = least;
  for (std::size_t i = 0; i < ranks.size(); i += ranks.size() / kSamples + 1) {
    least = std::min(least, classes[index_of(ranks[i])]);
    most = std::max(most, classes[index_of(ranks[i])]);
  }
  const std::uint64_t range = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  return ranks.size() / (std::min<std::uint64_t>(range, ranks.size()) + 1);
}

template <class T, class B>
void mark_by_class(const Selection<T, B>& selection, std::span<KeyedIndex> ranks, bool is_sorted,
                   bool* suppressed, const Context& context) {
  const T limit = iou_limit<T>(selection.iou_threshold);
  const auto mark = [&](std::span<KeyedIndex> group) {
    if (!is_sorted && suits_scan(group.size(), limit)) sort_by_key(group, context);
    suppress(selection.op, selection.boxes, group, limit, suppressed, context);
  };
  if (selection.classes == nullptr) return mark(ranks);

  const ClassGroups groups(selection.classes, ranks, context);
  // A class with most of the boxes gets all the threads to itself.
  const auto dominates = [&](std::int64_t group) {
    return groups[group].size() > ranks.size() * 3 / 4;
  };
  for (std::int64_t group = 0; group < groups.size(); ++group) {
    if (dominates(group)) mark(groups[group]);
  }
  const double boxes_each = static_cast<double>(ranks.size()) / static_cast<double>(groups.size());
  parallel_for(context, groups.size(), boxes_each * kNanosecondsPerBox,
               [&](std::int64_t begin, std::int64_t end) {
                 check_interrupted(selection.op, context);
                 for (std::int64_t group = begin; group < end; ++group) {
                   if (!dominates(group)) mark(groups[group]);
                 }
               });
}

// The whole answer, in place. A grid needs no order, so then only the kept boxes are sorted.
template <class T, class B>
std::span<KeyedIndex> kept_among(const Selection<T, B>& selection, std::span<KeyedIndex> ranks,
                                 const Context& context) {
  if (iou_limit<T>(selection.iou_threshold) == 1) {
    sort_by_key(ranks, context);
    return ranks;
  }
  const Scratch<bool> flags(context, std::int64_t{index_of(ranks.back())} + 1);
  bool* const suppressed = flags.data();
  const bool needs_order =
      std::is_same_v<B, RotatedBox<T>> ||
      suits_scan(estimate_class_size(selection.classes, ranks), selection.iou_threshold);
  if (needs_order) sort_by_key(ranks, context);
  mark_by_class(selection, ranks, needs_order, suppressed, context);
  ranks = filter_ranks(ranks, ranks.data(),
                       [=](KeyedIndex rank) { return !suppressed[index_of(rank)]; });
  if (!needs_order) sort_by_key(ranks, context);
  return ranks;
}

// What happens to the best candidates does not depend on the rest. So where few results are wanted,
// this tries ever more of the best, and returns the first kept boxes that suffice, in scratch.
template <class T, class B>
std::span<KeyedIndex> kept_among_best(const Selection<T, B>& selection,
                                      std::span<const KeyedIndex> candidates,
                                      Scratch<KeyedIndex>& room, const Context& context) {
  const auto wanted = static_cast<double>(selection.max_output);
  for (double count = 2 * wanted + 32; 3 * count < static_cast<double>(candidates.size());) {
    if (room.size() == 0) room = Scratch<KeyedIndex>(context, std::ssize(candidates));
    const KeyedIndex cutoff = estimate_cutoff(candidates, static_cast<std::int64_t>(count));
    const std::span<KeyedIndex> best =
        filter_ranks(candidates, room.data(), [=](KeyedIndex rank) { return rank <= cutoff; });
    const std::span<KeyedIndex> kept = kept_among(selection, best, context);
    if (std::ssize(kept) >= selection.max_output) return kept;
    // Worse candidates are kept less often, so this aims well past the rate so far.
    count = 3 * std::max(count, static_cast<double>(best.size()) * wanted /
                                    static_cast<double>(kept.size()));
  }
  return {};
}

}  // namespace

template <class T, class B>
std::span<KeyedIndex> select_boxes(const Selection<T, B>& selection,
                                   std::span<KeyedIndex> candidates, const Context& context) {
  if (candidates.empty() || selection.max_output == 0) return {};
  Scratch<KeyedIndex> room;
  std::span<KeyedIndex> kept = kept_among_best(selection, candidates, room, context);
  if (kept.empty()) kept = kept_among(selection, candidates, context);
  const std::int64_t count = std::min<std::int64_t>(std::ssize(kept), selection.max_output);
  if (kept.data() != candidates.data()) std::copy_n(kept.begin(), count, candidates.begin());
  return candidates.first(static_cast<std::size_t>(count));
}

template std::span<KeyedIndex> select_boxes(const Selection<float>&, std::span<KeyedIndex>,
                                            const Context&);
template std::span<KeyedIndex> select_boxes(const Selection<double>&, std::span<KeyedIndex>,
                                            const Context&);
template std::span<KeyedIndex> select_boxes(const Selection<float, RotatedBox<float>>&,
                                            std::span<KeyedIndex>, const Context&);
template std::span<KeyedIndex> select_boxes(const Selection<double, RotatedBox<double>>&,
                                            std::span<KeyedIndex>, const Context&);

}  // namespace foveal::boxes
