#include "boxes/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "boxes/box.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "boxes/ranking.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
std::size_t write_indices_above(const T* values, std::size_t count, T threshold,
                                KeyedIndex* indices) {
  const hn::ScalableTag<T> d;
  constexpr std::size_t kStep = 2 * hn::MaxLanes(d);
  const auto least = hn::Set(d, threshold);
  std::size_t found = 0;
  std::size_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    const auto any = hn::Or(hn::Gt(hn::LoadU(d, values + i), least),
                            hn::Gt(hn::LoadU(d, values + i + kStep / 2), least));
    if (hn::AllFalse(d, any)) continue;
    for (std::size_t j = i; j < i + kStep; ++j) {
      indices[found] = j;
      found += values[j] > threshold ? 1 : 0;
    }
  }
  for (; i < count; ++i) {
    if (values[i] > threshold) indices[found++] = i;
  }
  return found;
}

}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::boxes {
namespace {

void add_keys(const float* scores, std::span<KeyedIndex> ranks, const Context& context) {
  constexpr double kNanosecondsPerKey = 2;
  parallel_for(context, std::ssize(ranks), kNanosecondsPerKey,
               [&](std::int64_t begin, std::int64_t end) {
                 for (KeyedIndex& rank : ranks.subspan(begin, end - begin))
                   rank = keyed_index(score_key(scores[rank]), rank);
               });
}

// A double's key is too long for a rank, so its place in sorted order stands in for it.
void add_keys(const double* scores, std::span<KeyedIndex> ranks, const Context& context) {
  const auto full_key = [&](KeyedIndex entry) { return score_key(scores[ranks[index_of(entry)]]); };
  const Scratch<KeyedIndex> order(context, std::ssize(ranks));
  for (std::int64_t i = 0; i < order.size(); ++i) order[i] = keyed_index(full_key(i) >> 32, i);
  sort_by_key(order.span(), context);
  for (KeyedIndex* run = order.begin(); run != order.end();) {
    KeyedIndex* end =
        std::find_if(run, order.end(), [&](KeyedIndex r) { return key_of(r) != key_of(*run); });
    if (end - run > 1) {
      std::stable_sort(run, end,
                       [&](KeyedIndex a, KeyedIndex b) { return full_key(a) < full_key(b); });
    }
    run = end;
  }
  for (std::uint32_t place = 0; place < ranks.size(); ++place) {
    ranks[index_of(order[place])] |= keyed_index(place, 0);
  }
}

}  // namespace

template <class T>
std::span<KeyedIndex> find_above(std::span<const T> values, T threshold, KeyedIndex* room) {
  return {room,
          FOVEAL_DISPATCH(write_indices_above<T>)(values.data(), values.size(), threshold, room)};
}

template <class T>
std::span<KeyedIndex> rank_scores(std::span<const T> scores, ScoreFilter filter, KeyedIndex* room,
                                  const Context& context) {
  std::span<KeyedIndex> ranks(room, scores.size());
  if (filter.threshold) {
    ranks = find_above(scores, static_cast<T>(*filter.threshold), room);
  } else {
    std::iota(ranks.begin(), ranks.end(), KeyedIndex{0});
    if (!filter.keeps_nan) {
      ranks = {ranks.begin(), std::remove_if(ranks.begin(), ranks.end(),
                                             [&](KeyedIndex i) { return std::isnan(scores[i]); })};
    }
  }
  add_keys(scores.data(), ranks, context);
  return ranks;
}

KeyedIndex estimate_cutoff(std::span<const KeyedIndex> ranks, std::int64_t count) {
  // Enough that a dozen samples or so are within the cutoff.
  const auto step = static_cast<std::size_t>(std::max<std::int64_t>(count / 12, 1));
  std::vector<KeyedIndex> sample;
  sample.reserve(ranks.size() / step + 1);
  for (std::size_t i = 0; i < ranks.size(); i += step) sample.push_back(ranks[i]);
  const auto place = sample.begin() + count / static_cast<std::int64_t>(step);
  std::partial_sort(sample.begin(), place + 1, sample.end());
  return *place;
}

template std::span<KeyedIndex> find_above(std::span<const float>, float, KeyedIndex*);
template std::span<KeyedIndex> find_above(std::span<const double>, double, KeyedIndex*);
template std::span<KeyedIndex> rank_scores(std::span<const float>, ScoreFilter, KeyedIndex*,
                                           const Context&);
template std::span<KeyedIndex> rank_scores(std::span<const double>, ScoreFilter, KeyedIndex*,
                                           const Context&);

}  // namespace foveal::boxes
#endif
