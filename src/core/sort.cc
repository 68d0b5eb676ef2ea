#include "core/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "core/counting_sort.h"
#include "core/parallel.h"
#include "core/scratch.h"

namespace foveal {
namespace {

constexpr std::size_t kMostForInsertionSort = 32;
constexpr int kMostDigitBits = 11;
constexpr double kNanosecondsPerRank = 5;
// More ranks than this are first split by their leading bits, into pieces that suit the caches.
constexpr std::size_t kMostInOnePiece = 1 << 15;
constexpr std::size_t kLeastForThreads = 1 << 14;
constexpr std::uint32_t kLeastPerPiece = 1 << 11;
constexpr int kSplitBits = 9;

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
void radix_sort(std::span<Rank> ranks, Rank* spare, Rank least, int shift, int digit_bits) {
  const std::uint32_t radix = 1U << digit_bits;
  const auto digit = [=](Rank rank, int place) {
    return (rank - least) >> (shift + place * digit_bits) & (radix - 1);
  };
  std::array<std::array<std::uint32_t, 1U << kMostDigitBits>, kDigits> counts;
  for (auto& count : counts) std::fill_n(count.begin(), radix, 0);
  for (const Rank rank : ranks) {
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(rank, place)];
  }
  std::span<Rank> from = ranks;
  std::span<Rank> to(spare, ranks.size());
  for (int place = 0; place < kDigits; ++place) {
    std::uint32_t* next = counts[place].data();
    std::exclusive_scan(next, next + radix, next, 0U);
    for (const Rank rank : from) to[next[digit(rank, place)]++] = rank;
    std::swap(from, to);
  }
  if (from.data() != ranks.data()) std::copy(from.begin(), from.end(), ranks.begin());
}

// Every key is that of `least` plus a number of `bits` bits.
struct KeyRange {
  Rank least;
  int bits;

  explicit KeyRange(std::span<const Rank> ranks) {
    std::uint32_t low = key_of(ranks[0]);
    std::uint32_t high = low;
    for (const Rank rank : ranks) {
      low = std::min(low, key_of(rank));
      high = std::max(high, key_of(rank));
    }
    least = make_rank(low, 0);
    bits = static_cast<int>(std::bit_width(high - low));
  }
};

// `spare` has room for as many ranks.
void sort_piece(std::span<Rank> ranks, Rank* spare) {
  const KeyRange keys(ranks);
  if (keys.bits == 0) return;
  // The keys' leading bits nearly always tell them apart, and the few exceptions are quickly
  // mended.
  if (ranks.size() <= kMostInOnePiece) {
    const int digit_bits =
        std::min(static_cast<int>(std::bit_width(ranks.size())) / 2 + 4, kMostDigitBits);
    const int ignored_bits = std::max(keys.bits - 2 * digit_bits, 0);
    radix_sort<2>(ranks, spare, keys.least, kRankIndexBits + ignored_bits, digit_bits);
    if (ignored_bits == 0 || insertion_sort(ranks, 2 * std::ssize(ranks))) return;
  }
  radix_sort<3>(ranks, spare, keys.least, kRankIndexBits, (keys.bits + 2) / 3);
}

void sort_in_pieces(std::span<Rank> ranks, Rank* spare, const Context& context) {
  const KeyRange keys(ranks);
  const int shift = kRankIndexBits + std::max(keys.bits - kSplitBits, 0);
  const auto leading_bits = [=](Rank rank) { return (rank - keys.least) >> shift; };
  std::vector<std::uint32_t> bounds = {0};
  for (const std::uint32_t start :
       distribute(ranks, spare, 1 << kSplitBits, leading_bits, context)) {
    if (start - bounds.back() >= kLeastPerPiece) bounds.push_back(start);
  }
  bounds.back() = static_cast<std::uint32_t>(ranks.size());  // The last piece takes what is left.

  const std::int64_t pieces = std::ssize(bounds) - 1;
  parallel_tasks(context, pieces, kNanosecondsPerRank * static_cast<double>(ranks.size()) / pieces,
                 [&](TaskQueue& queue) {
                   while (const auto index = queue.next()) {
                     const std::span<Rank> piece(spare + bounds[*index],
                                                 spare + bounds[*index + 1]);
                     Rank* const place = &ranks[bounds[*index]];
                     sort_piece(piece, place);
                     std::copy(piece.begin(), piece.end(), place);
                   }
                 });
}

}  // namespace

void sort_ranks(std::span<Rank> ranks, const Context& context) {
  if (ranks.size() <= kMostForInsertionSort) {
    insertion_sort(ranks, std::ssize(ranks) * std::ssize(ranks));
    return;
  }
  const Scratch<Rank> spare(context, std::ssize(ranks));
  if (ranks.size() > kMostInOnePiece ||
      (ranks.size() >= kLeastForThreads && context.executor->concurrency() > 1)) {
    return sort_in_pieces(ranks, spare.data(), context);
  }
  sort_piece(ranks, spare.data());
}

}  // namespace foveal
