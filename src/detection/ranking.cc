#include "detection/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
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

constexpr std::size_t kMostForInsertionSort = 32;
constexpr int kMostDigitBits = 11;

// It gives up, with the order of equal keys intact, after `moves` moves.
bool insertion_sort(std::span<Rank> ranks, std::int64_t moves) {
  for (std::size_t i = 1; i < ranks.size(); ++i) {
    const Rank rank = ranks[i];
    if (ranks[i - 1] <= rank) continue;
    std::size_t place = i;
    for (; place > 0 && rank < ranks[place - 1]; --place) ranks[place] = ranks[place - 1];
    ranks[place] = rank;
    moves -= static_cast<std::int64_t>(i - place);
    if (moves < 0) return false;
  }
  return true;
}

// A stable sort on kDigits digits of (rank - least), the lowest of which starts at bit `shift`.
template <int kDigits>
void radix_sort(std::span<Rank> ranks, Rank least, int shift, int digit_bits,
                const Context& context) {
  const std::uint32_t radix = 1U << digit_bits;
  const auto digit = [=](Rank rank, int place) {
    return (rank - least) >> (shift + place * digit_bits) & (radix - 1);
  };
  std::array<std::array<std::uint32_t, 1U << kMostDigitBits>, kDigits> counts;
  for (auto& count : counts) std::fill_n(count.begin(), radix, 0);
  for (const Rank rank : ranks) {
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(rank, place)];
  }
  const Scratch<Rank> spare(context, std::ssize(ranks));
  std::span<Rank> from = ranks;
  std::span<Rank> to = spare.span();
  for (int place = 0; place < kDigits; ++place) {
    std::uint32_t* next = counts[place].data();
    std::exclusive_scan(next, next + radix, next, 0U);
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
  const std::int64_t count = std::ssize(ranks);
  if (ranks.size() <= kMostForInsertionSort) {
    insertion_sort(ranks, count * count);
    return;
  }
  std::uint32_t least = key_of(ranks[0]);
  std::uint32_t most = least;
  for (const Rank rank : ranks) {
    least = std::min(least, key_of(rank));
    most = std::max(most, key_of(rank));
  }
  const auto key_bits = static_cast<int>(std::bit_width(most - least));
  const auto count_bits = static_cast<int>(std::bit_width(ranks.size()));
  // The keys' leading bits nearly always tell them apart, and the few exceptions are quickly
  // mended.
  if (count_bits <= 15) {
    const int digit_bits = std::min(count_bits / 2 + 4, kMostDigitBits);
    const int ignored_bits = std::max(key_bits - 2 * digit_bits, 0);
    radix_sort<2>(ranks, make_rank(least, 0), kRankIndexBits + ignored_bits, digit_bits, context);
    if (insertion_sort(ranks, 2 * count)) return;
  }
  radix_sort<3>(ranks, make_rank(least, 0), kRankIndexBits, (key_bits + 2) / 3, context);
}

template std::span<Rank> find_above(std::span<const float>, float, Rank*);
template std::span<Rank> find_above(std::span<const double>, double, Rank*);
template std::span<Rank> rank_scores(std::span<const float>, ScoreFilter, Rank*, const Context&);
template std::span<Rank> rank_scores(std::span<const double>, ScoreFilter, Rank*, const Context&);

}  // namespace foveal
#endif
