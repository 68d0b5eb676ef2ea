#include "detection/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/scratch.h"
#include "detection/box.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detection/ranking.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
std::size_t write_indices_above(const T* values, std::size_t count, T threshold, Rank* indices) {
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

}  // namespace foveal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal {
namespace {

constexpr std::size_t kMostForComparisonSort = 48;
constexpr std::size_t kMostForNarrowDigits = 1500;

// A stable radix sort on the key, least significant digit first.
template <int kDigitBits>
void radix_sort(std::span<Rank> ranks, const Context& context) {
  constexpr int kDigits = divide_up(32, kDigitBits);
  const auto digit = [](Rank rank, int place) {
    return (rank >> (kRankIndexBits + place * kDigitBits)) & ((1U << kDigitBits) - 1);
  };
  std::array<std::array<std::uint32_t, 1U << kDigitBits>, kDigits> counts{};
  for (const Rank rank : ranks) {
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(rank, place)];
  }
  const Scratch<Rank> spare(context, std::ssize(ranks));
  std::span<Rank> from = ranks;
  std::span<Rank> to = spare.span();
  for (int place = 0; place < kDigits; ++place) {
    auto& next = counts[place];
    if (next[digit(from[0], place)] == ranks.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const Rank rank : from) to[next[digit(rank, place)]++] = rank;
    std::swap(from, to);
  }
  if (from.data() != ranks.data()) std::copy(from.begin(), from.end(), ranks.begin());
}

void add_keys(const float* scores, std::span<Rank> ranks, const Context& /*context*/) {
  for (Rank& rank : ranks) rank = make_rank(score_key(scores[rank]), rank);
}

// A double's key is too long for a rank, so its place in sorted order stands in for it.
void add_keys(const double* scores, std::span<Rank> ranks, const Context& context) {
  const auto full_key = [&](Rank entry) { return score_key(scores[ranks[index_of(entry)]]); };
  const Scratch<Rank> order(context, std::ssize(ranks));
  for (std::int64_t i = 0; i < order.size(); ++i) order[i] = make_rank(full_key(i) >> 32, i);
  sort_ranks(order.span(), context);
  for (Rank* run = order.begin(); run != order.end();) {
    Rank* end = std::find_if(run, order.end(), [&](Rank r) { return key_of(r) != key_of(*run); });
    if (end - run > 1) {
      std::stable_sort(run, end, [&](Rank a, Rank b) { return full_key(a) < full_key(b); });
    }
    run = end;
  }
  for (std::uint32_t place = 0; place < ranks.size(); ++place) {
    ranks[index_of(order[place])] |= make_rank(place, 0);
  }
}

}  // namespace

template <class T>
std::span<Rank> find_above(std::span<const T> values, T threshold, Rank* room) {
  return {room,
          FOVEAL_DISPATCH(write_indices_above<T>)(values.data(), values.size(), threshold, room)};
}

template <class T>
std::span<Rank> rank_scores(std::span<const T> scores, ScoreFilter filter, Rank* room,
                            const Context& context) {
  std::span<Rank> ranks(room, scores.size());
  if (filter.threshold) {
    ranks = find_above(scores, static_cast<T>(*filter.threshold), room);
  } else {
    std::iota(ranks.begin(), ranks.end(), Rank{0});
    if (!filter.keeps_nan) {
      ranks = {ranks.begin(), std::remove_if(ranks.begin(), ranks.end(),
                                             [&](Rank i) { return std::isnan(scores[i]); })};
    }
  }
  add_keys(scores.data(), ranks, context);
  return ranks;
}

void sort_ranks(std::span<Rank> ranks, const Context& context) {
  if (ranks.size() <= kMostForComparisonSort) return std::sort(ranks.begin(), ranks.end());
  if (ranks.size() <= kMostForNarrowDigits) return radix_sort<8>(ranks, context);
  radix_sort<11>(ranks, context);
}

template std::span<Rank> find_above(std::span<const float>, float, Rank*);
template std::span<Rank> find_above(std::span<const double>, double, Rank*);
template std::span<Rank> rank_scores(std::span<const float>, ScoreFilter, Rank*, const Context&);
template std::span<Rank> rank_scores(std::span<const double>, ScoreFilter, Rank*, const Context&);

}  // namespace foveal
#endif
