#include "core/overlap.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "core/arithmetic.h"

namespace foveal {
namespace {

// The offsets 0, step, ..., last * step.
struct Term {
  std::int64_t step;
  std::int64_t last;
};

// Decides whether one offset from each term can add up to a number in a given range.
class OffsetSum {
 public:
  void add(Term term) {
    if (term.step == 0 || term.last == 0) return;
    Term* const end = terms_.data() + count_;
    Term* at = std::find_if(terms_.data(), end, [&](Term t) { return t.step <= term.step; });
    if (at != end && at->step == term.step) {
      at->last = saturating_add(at->last, term.last);
      return;
    }
    std::move_backward(at, end, end + 1);
    *at = term;
    ++count_;
  }

  bool may_reach(std::int64_t lo, std::int64_t hi) {
    for (std::size_t i = count_; i-- > 0;) {
      reach_[i] =
          saturating_add(reach_[i + 1], saturating_multiply(terms_[i].step, terms_[i].last));
      divisor_[i] = std::gcd(divisor_[i + 1], terms_[i].step);
    }
    return search(0, lo, hi);
  }

 private:
  static constexpr std::size_t kMaxTerms = 2 * std::size_t{kMaxRank};

  // Largest step first, so that the smaller ones leave few choices for it.
  bool search(std::size_t i, std::int64_t lo, std::int64_t hi) {
    lo = std::max<std::int64_t>(lo, 0);
    if (hi < lo || lo > reach_[i]) return false;
    if (lo == 0 || --budget_ < 0) return true;
    if (hi / divisor_[i] * divisor_[i] < lo) return false;
    const auto [step, last] = terms_[i];
    const std::int64_t first = lo > reach_[i + 1] ? divide_up(lo - reach_[i + 1], step) : 0;
    for (std::int64_t k = std::min(last, hi / step); k >= first; --k) {
      if (search(i + 1, lo - k * step, hi - k * step)) return true;
    }
    return false;
  }

  std::array<Term, kMaxTerms> terms_{};
  // Of the terms from i on: their largest sum, and the divisor of all their sums.
  std::array<std::int64_t, kMaxTerms + 1> reach_{};
  std::array<std::int64_t, kMaxTerms + 1> divisor_{};
  std::size_t count_ = 0;
  int budget_ = 1 << 16;
};

Term term_of(const TensorView& view, int axis) {
  if (view.size(axis) == 1) return {0, 0};
  return {std::abs(view.byte_strides()[axis]), view.size(axis) - 1};
}

// The addresses of a view's lowest and highest elements.
struct Extent {
  std::int64_t lowest;
  std::int64_t highest;
};

Extent extent_of(const TensorView& view) {
  const auto start = static_cast<std::int64_t>(reinterpret_cast<std::intptr_t>(view.data()));
  Extent extent{start, start};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t span = view.byte_strides()[axis] * (view.size(axis) - 1);
    (span < 0 ? extent.lowest : extent.highest) += span;
  }
  return extent;
}

}  // namespace

bool may_overlap(const TensorView& a, const TensorView& b) {
  if (a.byte_count() == 0 || b.byte_count() == 0 || a.device() != b.device()) return false;
  const Extent in_a = extent_of(a);
  const Extent in_b = extent_of(b);
  const std::int64_t a_bytes = size_of(a.dtype());
  const std::int64_t b_bytes = size_of(b.dtype());
  if (in_a.highest + a_bytes <= in_b.lowest || in_b.highest + b_bytes <= in_a.lowest) return false;

  // Walk up from a's lowest element and down from b's highest: do the two walks meet?
  OffsetSum walks;
  for (int axis = 0; axis < a.rank(); ++axis) walks.add(term_of(a, axis));
  for (int axis = 0; axis < b.rank(); ++axis) walks.add(term_of(b, axis));
  const std::int64_t distance = in_b.highest - in_a.lowest;
  return walks.may_reach(distance - a_bytes + 1, distance + b_bytes - 1);
}

bool may_overlap_itself(const TensorView& view) {
  if (view.byte_count() == 0 || view.is_contiguous()) return false;
  // Two elements first differ on some axis, by 1 to `last`, and on each later one by -last to last.
  const std::int64_t slack = size_of(view.dtype()) - 1;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Term first = term_of(view, axis);
    if (first.last == 0) continue;
    OffsetSum difference;
    difference.add({first.step, first.last - 1});
    std::int64_t zero = -first.step;
    for (int later = axis + 1; later < view.rank(); ++later) {
      const Term term = term_of(view, later);
      difference.add({term.step, 2 * term.last});
      zero += term.step * term.last;
    }
    if (difference.may_reach(zero - slack, zero + slack)) return true;
  }
  return false;
}

}  // namespace foveal
