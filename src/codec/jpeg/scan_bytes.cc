#include "codec/jpeg/scan_bytes.h"

#include <algorithm>

#include "codec/jpeg/markers.h"
#include "simd/avx512.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/jpeg/scan_bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::codec::jpeg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Copies until a marker, the end of `from`, or `room` bytes or a few more. It drops what it has
// read from `from`, and returns how many bytes it has written. It overwrites a vector after them.
int unstuff(std::span<const std::uint8_t>& from, std::uint8_t* to, int room) {
  const hn::ScalableTag<std::uint8_t> d;
  constexpr std::ptrdiff_t kLanes = HWY_LANES(std::uint8_t);
  const std::uint8_t* next = from.data();
  const std::uint8_t* const end = next + from.size();
  std::ptrdiff_t written = 0;
#if HWY_TARGET == HWY_AVX3
  // Up to the vector that has a marker, with no branch for a stuffed byte.
  std::uint64_t starts_stuffed = 0;
  for (; written < room && end - next > kLanes; next += kLanes) {
    const auto bytes = hn::LoadU(d, next);
    const std::uint64_t special = hn::Eq(bytes, hn::Set(d, 0xFF)).raw;
    if ((special & hn::Ne(hn::LoadU(d, next + 1), hn::Zero(d)).raw) != 0) break;
    const std::uint64_t kept = ~(special << 1 | starts_stuffed);
    _mm512_storeu_si512(to + written, _mm512_mask_compress_epi8(bytes.raw, kept, bytes.raw));
    written += __builtin_popcountll(kept);
    starts_stuffed = special >> 63;
  }
  next += starts_stuffed;
#endif
  while (written < room && next < end) {
    if (end - next > kLanes) {
      const auto bytes = hn::LoadU(d, next);
      hn::StoreU(bytes, d, to + written);
      const auto is_special = hn::Eq(bytes, hn::Set(d, 0xFF));
      if (hn::AllFalse(d, is_special)) {
        next += kLanes;
        written += kLanes;
        continue;
      }
      const std::ptrdiff_t plain = hn::FindFirstTrue(d, is_special);
      next += plain;
      written += plain;
    } else {
      to[written] = *next;
      if (*next != 0xFF) {
        ++next;
        ++written;
        continue;
      }
    }
    if (end - next < 2 || next[1] != 0) break;
    next += 2;
    ++written;
  }
  from = {next, end};
  return static_cast<int>(written);
}

}  // namespace
}  // namespace foveal::codec::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::codec::jpeg {
namespace {

// How far a vector and then a gap may overshoot.
constexpr int kSlack = 128;

}  // namespace

ScanBytes::ScanBytes(std::span<const std::uint8_t> data, int capacity, const Context& context)
    : data_(data),
      unread_(data),
      capacity_(capacity),
      buffer_(context, capacity + kSlack + kPadding) {}

void ScanBytes::slide(int count, int size) {
  start_ += 8 * count;
  size_ -= count;
  std::memmove(buffer_.data(), buffer_.data() + count, size_);
  for (int& gap : gaps_) gap -= 8 * count;
  std::erase_if(gaps_, [](int gap) { return gap <= -kGapBits; });

  size = std::min(size, capacity_);
  while (size_ < size && !has_end_) {
    size_ += FOVEAL_DISPATCH_AVX512(unstuff)(unread_, buffer_.data() + size_, size - size_);
    if (size_ < size) take_marker();
  }
  if (has_end_) std::memset(buffer_.data() + size_, 0, kPadding);
}

// Any marker may have fill bytes before it (B.1.1.2). Restart markers count modulo 8 (E.1.4).
void ScanBytes::take_marker() {
  while (!unread_.empty() && unread_[0] == 0xFF) unread_ = unread_.subspan(1);
  has_end_ = unread_.empty() || unread_[0] != marker::kFirstRestart + next_restart_;
  if (!has_end_) {
    unread_ = unread_.subspan(1);
    next_restart_ = (next_restart_ + 1) % 8;
  }
  gaps_.push_back(8 * size_);
  std::memset(buffer_.data() + size_, 0xFF, kGapBits / 8);
  size_ += kGapBits / 8;
}

Remainder ScanBytes::remainder_after(std::int64_t end) {
  while (!has_end_) slide(size_, capacity_);
  const std::int64_t bits = start_ + 8 * size_ - kGapBits - end;
  if (!unread_.empty() || bits < 0) return Remainder::kOther;
  if (bits < 8) return Remainder::kNothing;

  const auto last = std::find_if(data_.rbegin(), data_.rend(), [](int b) { return b != 0xFF; });
  const auto nonzero = std::find_if(last, data_.rend(), [](int b) { return b != 0; });
  const bool is_one_stuffed = nonzero != data_.rend() && *nonzero == 0xFF;
  // If the image took many of the zeros, they may stand in place of its data.
  const std::int64_t taken = nonzero - last - (is_one_stuffed ? 1 : 0) - bits / 8;
  return taken >= 0 && taken <= 2 ? Remainder::kZeros : Remainder::kOther;
}

}  // namespace foveal::codec::jpeg
#endif
