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
constexpr double kNanosecondsPerItem = 5;
// More items than this are first split by their leading bits, into pieces that suit the caches.
constexpr std::size_t kMostInOnePiece = 1 << 15;
constexpr std::size_t kLeastForThreads = 1 << 14;
constexpr std::uint32_t kLeastPerPiece = 1 << 11;
constexpr int kSplitBits = 9;

// It gives up, with the order of equal keys intact, after `moves` moves.
bool insertion_sort(std::span<KeyedIndex> items, std::int64_t moves) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const KeyedIndex item = items[i];
    if (items[i - 1] <= item) continue;
    std::size_t place = i;
    for (; place > 0 && item < items[place - 1]; --place) items[place] = items[place - 1];
    items[place] = item;
    moves -= static_cast<std::int64_t>(i - place);
    if (moves < 0) return false;
  }
  return true;
}

// A stable sort on kDigits digits of (item - least), the lowest of which starts at bit `shift`.
template <int kDigits>
void radix_sort(std::span<KeyedIndex> items, KeyedIndex* spare, KeyedIndex least, int shift,
                int digit_bits) {
  const std::uint32_t radix = 1U << digit_bits;
  const auto digit = [=](KeyedIndex item, int place) {
    return (item - least) >> (shift + place * digit_bits) & (radix - 1);
  };
  std::array<std::array<std::uint32_t, 1U << kMostDigitBits>, kDigits> counts;
  for (auto& count : counts) std::fill_n(count.begin(), radix, 0);
  for (const KeyedIndex item : items) {
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(item, place)];
  }
  std::span<KeyedIndex> from = items;
  std::span<KeyedIndex> to(spare, items.size());
  for (int place = 0; place < kDigits; ++place) {
    std::uint32_t* next = counts[place].data();
    std::exclusive_scan(next, next + radix, next, 0U);
    for (const KeyedIndex item : from) to[next[digit(item, place)]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::copy(from.begin(), from.end(), items.begin());
}

// Every key is that of `least` plus a number of `bits` bits.
struct KeyRange {
  KeyedIndex least;
  int bits;

  explicit KeyRange(std::span<const KeyedIndex> items) {
    std::uint32_t low = key_of(items[0]);
    std::uint32_t high = low;
    for (const KeyedIndex item : items) {
      low = std::min(low, key_of(item));
      high = std::max(high, key_of(item));
    }
    least = keyed_index(low, 0);
    bits = static_cast<int>(std::bit_width(high - low));
  }
};

// `spare` has room for as many items.
void sort_piece(std::span<KeyedIndex> items, KeyedIndex* spare) {
  const KeyRange keys(items);
  if (keys.bits == 0) return;
  // The keys' leading bits nearly always tell them apart, and the few exceptions are quickly
  // mended.
  if (items.size() <= kMostInOnePiece) {
    const int digit_bits =
        std::min(static_cast<int>(std::bit_width(items.size())) / 2 + 4, kMostDigitBits);
    const int ignored_bits = std::max(keys.bits - 2 * digit_bits, 0);
    radix_sort<2>(items, spare, keys.least, kIndexBits + ignored_bits, digit_bits);
    if (ignored_bits == 0 || insertion_sort(items, 2 * std::ssize(items))) return;
  }
  radix_sort<3>(items, spare, keys.least, kIndexBits, (keys.bits + 2) / 3);
}

void sort_in_pieces(std::span<KeyedIndex> items, KeyedIndex* spare, const Context& context) {
  const KeyRange keys(items);
  const int shift = kIndexBits + std::max(keys.bits - kSplitBits, 0);
  const auto leading_bits = [=](KeyedIndex item) { return (item - keys.least) >> shift; };
  std::vector<std::uint32_t> bounds = {0};
  for (const std::uint32_t start :
       counting_sort(items, spare, 1 << kSplitBits, leading_bits, context)) {
    if (start - bounds.back() >= kLeastPerPiece) bounds.push_back(start);
  }
  bounds.back() = static_cast<std::uint32_t>(items.size());  // The last piece takes what is left.

  const std::int64_t pieces = std::ssize(bounds) - 1;
  parallel_tasks(context, pieces, kNanosecondsPerItem * static_cast<double>(items.size()) / pieces,
                 [&](TaskQueue& queue) {
                   while (const auto index = queue.next()) {
                     const std::span<KeyedIndex> piece(spare + bounds[*index],
                                                       spare + bounds[*index + 1]);
                     KeyedIndex* const place = &items[bounds[*index]];
                     sort_piece(piece, place);
                     std::copy(piece.begin(), piece.end(), place);
                   }
                 });
}

}  // namespace

void sort_by_key(std::span<KeyedIndex> items, const Context& context) {
  if (items.size() <= kMostForInsertionSort) {
    insertion_sort(items, std::ssize(items) * std::ssize(items));
    return;
  }
  const Scratch<KeyedIndex> spare(context, std::ssize(items));
  if (items.size() > kMostInOnePiece ||
      (items.size() >= kLeastForThreads && context.executor->concurrency() > 1)) {
    return sort_in_pieces(items, spare.data(), context);
  }
  sort_piece(items, spare.data());
}

}  // namespace foveal
